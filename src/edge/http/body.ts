import { readBody } from "../../lib/body.ts";
import { strictText } from "../../lib/decode-text.ts";
import { SECOND } from "../../lib/time.ts";
import type { Arrival } from "./arrival.ts";
import { HttpError } from "./http-error.ts";

/** A request's bytes, within a limit. The stated length is checked first, and not trusted. */
async function readBytes(
  { request, deployment }: Arrival,
  limit: number = deployment.limits.requestBytes,
): Promise<Uint8Array> {
  const stated = Number(request.headers.get("content-length") ?? 0);
  const unreadable = (): never => {
    throw new HttpError(400, "The request's body could not be read.");
  };
  const bytes = stated > limit ? undefined : await readBody(request, limit).catch(unreadable);
  if (!bytes) throw new HttpError(413, `The request is over the limit of ${limit} bytes.`);
  return bytes;
}

/** A request's body as text: UTF-8, or UTF-16 with a byte order mark, as Windows tools save it. */
export async function readText(arrival: Arrival, limit?: number): Promise<string> {
  const text = strictText(await readBytes(arrival, limit));
  if (text === undefined) throw new HttpError(400, "The request's body is not UTF-8 text.");
  return text;
}

const DISCARD_FOR = SECOND;
const DISCARD_LIMITS = 4;

/**
 * The runtime closes a connection whose request was not read, and a client that is still sending then sees a broken
 * pipe in place of our answer. So what is left is read and dropped, within bounds.
 */
export async function discardBody({ request: { body }, deployment }: Arrival): Promise<void> {
  if (body === null || body.locked) return;
  const reader = body.getReader();
  const giveUp = (): Promise<void> => reader.cancel().catch(() => {});
  const timer = setTimeout(giveUp, DISCARD_FOR);
  try {
    let left = DISCARD_LIMITS * deployment.limits.requestBytes;
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      left -= next.value.length;
      if (left < 0) return await giveUp();
    }
  } catch {
    // The client has gone, or the time is up.
  } finally {
    clearTimeout(timer);
  }
}
