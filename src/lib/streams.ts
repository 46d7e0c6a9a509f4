import { createParser } from "eventsource-parser";

/** Text as a stream of bytes. Each piece is made only when the reader wants it, and none after the reader has left. */
export function streamOf(pieces: AsyncIterable<string>): ReadableStream<Uint8Array> {
  const iterator = pieces[Symbol.asyncIterator]();
  const encoder = new TextEncoder();
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const { done, value } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    async cancel(): Promise<void> {
      await iterator.return?.();
    },
  });
}

/** Batches of objects as JSON Lines. */
export function linesOf(batches: AsyncIterable<object[]>): ReadableStream<Uint8Array> {
  async function* texts(): AsyncGenerator<string> {
    for await (const batch of batches) yield batch.map((item) => `${JSON.stringify(item)}\n`).join("");
  }
  return streamOf(texts());
}

/** The data of each complete event in the text of an event stream. */
export function dataOfEvents(stream: string): string[] {
  const found: string[] = [];
  createParser({ onEvent: ({ data }) => found.push(data) }).feed(stream);
  return found;
}
