import { Buffer } from "node:buffer";

export function byteLength(text: string): number {
  return Buffer.byteLength(text);
}

/** No UTF-16 unit takes more than three bytes, so short text need not be counted. */
export function fitsIn(text: string, maxBytes: number): boolean {
  return text.length * 3 <= maxBytes || byteLength(text) <= maxBytes;
}

export function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}

/** A stated length is binding unless the body is compressed, and then the runtime can read it whole, which is cheaper. */
export async function readBody(message: Request | Response, limit: number): Promise<Uint8Array | undefined> {
  const stated = message.headers.get("content-length");
  const isBinding = stated !== null && Number(stated) <= limit && !message.headers.has("content-encoding");
  // What is left of a request is for the edge to discard, so that its sender still hears the refusal.
  if (!isBinding) return readAtMost(message.body, limit, message instanceof Request ? "release" : "cancel");
  const bytes = await message.bytes();
  return bytes.length > limit ? undefined : bytes;
}

/** Reads a whole body, or gives up with `undefined` as soon as it passes `limit` bytes. */
export async function readAtMost(
  body: ReadableStream<Uint8Array> | null,
  limit: number,
  rest: "cancel" | "release" = "cancel",
): Promise<Uint8Array | undefined> {
  if (body === null) return new Uint8Array();
  const reader = body.getReader();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > limit) {
      if (rest === "release") reader.releaseLock();
      else await reader.cancel().catch(() => {});
      return undefined;
    }
    chunks.push(next.value);
  }
  if (chunks.length === 1) return chunks[0];
  const whole = new Uint8Array(size);
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}

/** Cuts text for a message or a log line. Redact first: half a secret is no longer recognised. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).toWellFormed()}…`;
}
