import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

/** A request as it arrived on the wire. */
export interface Seen {
  method: string;
  /** Raw, with its query. */
  url: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
  json: any;
  /** Resolves when the connection closes before a reply was finished. */
  aborted: Promise<void>;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  body?: string | Uint8Array;
}

/** Returning nothing leaves `response` to the handler, to hang, drip or reset. */
export type Handler = (seen: Seen, response: ServerResponse) => Answer | undefined | Promise<Answer | undefined>;

export interface Upstream {
  url: string;
  seen: Seen[];
  /** Everything seen but GETs. */
  readonly writes: Seen[];
  readonly last: Seen;
  /** Replaces the handler. */
  answer(handler: Handler): void;
  /** Forgets what was seen, and goes back to the first handler. */
  reset(): void;
  close(): Promise<void>;
}

export async function startUpstream(first: Handler = () => ({ json: { ok: true } }), port = 0): Promise<Upstream> {
  let handler = first;
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray().catch(() => []));
    const text = bytes.toString();
    const entry: Seen = {
      method: request.method!,
      url: request.url!,
      headers: request.headers,
      bytes,
      text,
      get json() {
        return text === "" ? undefined : JSON.parse(text);
      },
      aborted: new Promise((resolve) => response.on("close", () => response.writableFinished || resolve())),
    };
    seen.push(entry);
    const answer = await handler(entry, response);
    if (!answer) return;
    const type = "json" in answer ? { "content-type": "application/json" } : {};
    response.writeHead(answer.status ?? 200, { ...type, ...answer.headers });
    response.end("json" in answer ? JSON.stringify(answer.json) : answer.body);
  });
  server.keepAliveTimeout = 120_000;
  await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    seen,
    get writes() {
      return seen.filter(({ method }) => method !== "GET");
    },
    get last() {
      return seen.at(-1)!;
    },
    answer(next) {
      handler = next;
    },
    reset() {
      seen.length = 0;
      handler = first;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
