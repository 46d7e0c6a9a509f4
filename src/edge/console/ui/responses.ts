import { SCRIPT } from "./script.ts";
import { STYLES } from "./styles.ts";

/**
 * Headers for everything that the console sends. The referrer policy is not `no-referrer`, under which browsers would
 * post our own forms with a null Origin.
 */
export const PRIVATE = {
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

let hashes: string[] | undefined;

async function hashSource(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return `'sha256-${btoa(String.fromCharCode(...new Uint8Array(digest)))}'`;
}

/**
 * A page's headers. They let only our own stylesheet and script run, nothing be fetched, and no other page frame this
 * one.
 */
export async function pageHeaders(formTargets: string[]): Promise<Record<string, string>> {
  hashes ??= await Promise.all([STYLES, SCRIPT].map(hashSource));
  const policy = [
    "default-src 'none'",
    `style-src ${hashes[0]}`,
    `script-src ${hashes[1]}`,
    "img-src data:",
    ["form-action 'self'", ...formTargets.flatMap(sourceOf)].join(" "),
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ];
  return {
    ...PRIVATE,
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policy.join("; "),
    "x-frame-options": "DENY",
  };
}

/** A URL's origin, or its scheme where a policy cannot spell the host, as with IPv6 or an app's own scheme. */
function sourceOf(target: string): string[] {
  const url = URL.parse(target);
  return url ? [/^https?:\/\/[a-z\d.-]+(:\d+)?$/.test(url.origin) ? url.origin : url.protocol] : [];
}

export function redirect(location: string, cookies: string[] = []): Response {
  return withCookies(new Response(null, { status: 303, headers: { ...PRIVATE, location } }), cookies);
}

export function withCookies(response: Response, cookies: string[]): Response {
  for (const cookie of cookies) response.headers.append("set-cookie", cookie);
  return response;
}
