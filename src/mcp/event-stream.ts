const encoder = new TextEncoder();
const KEEP_ALIVE = ": keep-alive\n\n";

export const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

export function isEventStream({ headers }: Response): boolean {
  return headers.get("content-type")?.includes("event-stream") === true;
}

/** One JSON-RPC message as a server-sent event. */
export function frame(json: string): string {
  return `event: message\ndata: ${json}\n\n`;
}

export interface EventStream {
  body: ReadableStream<Uint8Array>;
  write(chunk: string | Uint8Array): void;
  /** Writes something that the reader ignores. */
  pad(): void;
  close(): void;
}

/**
 * Opens an event stream that writes a comment every `keepAliveMs`. That stops proxies from closing it, and it is how the
 * runtime finds out that the client has gone. `onEnd` runs once, whichever side ends the stream.
 */
export function openEventStream(keepAliveMs: number, onEnd: () => void, padding = KEEP_ALIVE): EventStream {
  let controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  const write = (chunk: string | Uint8Array): void =>
    controller?.enqueue(typeof chunk === "string" ? encoder.encode(chunk) : chunk);
  const pad = (): void => write(padding);
  const timer = setInterval(pad, keepAliveMs);
  const end = (): void => {
    if (!controller) return;
    controller = undefined;
    clearInterval(timer);
    onEnd();
  };
  const body = new ReadableStream<Uint8Array>({
    start(opened): void {
      controller = opened;
      pad();
    },
    cancel: end,
  });
  return {
    body,
    write,
    pad,
    close(): void {
      controller?.close();
      end();
    },
  };
}

/** Copies `source` into `stream`, and closes `stream` when `source` ends or fails. */
export async function pour(source: ReadableStreamDefaultReader<Uint8Array>, stream: EventStream): Promise<void> {
  try {
    for (let next = await source.read(); !next.done; next = await source.read()) stream.write(next.value);
  } finally {
    stream.close();
  }
}
