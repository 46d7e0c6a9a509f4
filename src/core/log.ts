import type { Json } from "../lib/json.ts";

/** One structured line. Callers pass no argument values, and nothing that has not been redacted. */
export function log(event: string, fields: Record<string, Json | undefined> = {}): void {
  console.log(JSON.stringify({ event, ...fields }));
}

/** A fault of ours. Its message may quote anything, so the log gets only its kind and where it was thrown. */
export function logFault(where: string, error: unknown, requestId?: string): void {
  const kind = error instanceof Error ? error.name : typeof error;
  const frames = error instanceof Error ? (error.stack ?? "").slice(String(error).length) : "";
  const at = [...frames.matchAll(/^\s+at (?:async )?([\w$.#<>]+) \(/gm)].slice(0, 4).map(([, name]) => name ?? "");
  console.error(JSON.stringify({ event: "fault", where, kind, at, request_id: requestId }));
}
