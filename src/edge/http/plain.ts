import { HttpError } from "./http-error.ts";

const PRIVATE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export function plain(text: string, init: { status?: number; headers?: Record<string, string> } = {}): Response {
  const headers = { ...PRIVATE, ...init.headers, "content-type": "text/plain; charset=utf-8" };
  return new Response(text, { status: init.status, headers });
}

export function json(body: unknown, status = 200): Response {
  return Response.json(body, { status, headers: PRIVATE });
}

export function jsonLines(body: BodyInit): Response {
  return new Response(body, { headers: { ...PRIVATE, "content-type": "application/x-ndjson; charset=utf-8" } });
}

export function decodeSegment(segment: string | undefined): string {
  try {
    return decodeURIComponent(segment ?? "");
  } catch {
    throw new HttpError(400, "The path is not properly percent-encoded.");
  }
}
