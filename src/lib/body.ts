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
