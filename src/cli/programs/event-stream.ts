import type { ServerResponse } from "node:http";

/** A reply of server-sent events, each of which is one line of JSON. */
export class EventStream {
  readonly #response: ServerResponse;

  constructor(response: ServerResponse) {
    this.#response = response;
    response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" }).flushHeaders();
  }

  /** In JSON a carriage return can only be white space, while in an event it would end the line. */
  send(line: string): void {
    if (!this.#response.writableEnded) this.#response.write(`data: ${line.replaceAll("\r", " ")}\n\n`);
  }

  end(line?: string): void {
    if (line !== undefined) this.send(line);
    this.#response.end();
  }

  /** Calls `listener` when the stream ends, from either side. */
  onClose(listener: () => void): void {
    this.#response.once("close", listener);
  }
}
