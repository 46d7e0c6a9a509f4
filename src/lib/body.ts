/** Is told how many bytes a body has come to, and whether that is all of it. It gives a promise if the reader must wait. */
export type BodyRoom = (bytes: number, isAll: boolean) => Promise<void> | undefined;

/**
 * Reads a whole body, or gives `undefined` when it is over `limit` bytes. An uncompressed body cannot exceed its
 * Content-Length, so the runtime reads that kind in one step, which is cheaper than streaming it. Of any other kind,
 * `chunks` is left holding what arrived, however the reading ends.
 */
export async function readBody(
  message: Request | Response,
  limit: number,
  chunks: Uint8Array[] = [],
  room?: BodyRoom,
): Promise<Uint8Array | undefined> {
  const stated = message.headers.get("content-length");
  const isBinding = stated !== null && Number(stated) <= limit && !message.headers.has("content-encoding");
  // The rest of a request is not cancelled: the edge reads and drops it, so that a client that is still sending gets
  // our 413.
  if (!isBinding)
    return readAtMost(message.body, limit, message instanceof Request ? "release" : "cancel", chunks, room);
  const waiting = room?.(Number(stated), true);
  if (waiting) await waiting;
  const bytes = await message.bytes();
  return bytes.length > limit ? undefined : bytes;
}

/** Reads a whole body, or gives up with `undefined` as soon as it passes `limit` bytes. */
export async function readAtMost(
  body: ReadableStream<Uint8Array> | null,
  limit: number,
  rest: "cancel" | "release" = "cancel",
  chunks: Uint8Array[] = [],
  room?: BodyRoom,
): Promise<Uint8Array | undefined> {
  if (body === null) return new Uint8Array();
  const reader = body.getReader();
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > limit) {
      if (rest === "release") reader.releaseLock();
      else await reader.cancel().catch(() => {});
      return undefined;
    }
    chunks.push(next.value);
    await room?.(size, false);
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
