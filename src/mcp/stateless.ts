import { createMcpHandler, type McpServer } from "@modelcontextprotocol/server";
import { SECOND } from "../config/limits.ts";
import type { Scope } from "../core/scope.ts";
import { isObject, type Json } from "../support/json.ts";
import { type Accepts, answerOf, requestForTransport, responseOf } from "./answer.ts";
import { EVENT_STREAM_HEADERS, frame, openEventStream, pour } from "./event-stream.ts";
import { checkParamHeaders } from "./relay/param-check.ts";
import { createServer } from "./server.ts";

/** A 2026 client cancels by hanging up, which is surely noticed only on a write. So a slow call becomes a stream. */
const STREAM_AFTER = SECOND / 2;
const KEEP_ALIVE = SECOND;

/** Serves a 2026-07-28 request, which needs no session. */
export async function serveModern(scope: Scope, request: Request, body: Json, accepts: Accepts): Promise<Response> {
  let server: McpServer | undefined;
  const factory = async (): Promise<McpServer> => {
    server = createServer(scope, () => ({ scope, streams: accepts.stream }));
    await checkParamHeaders(scope, server, body);
    return server;
  };
  const handler = createMcpHandler(factory, { legacy: "reject" });
  const answering = handler.fetch(request, { parsedBody: body });
  const isCall = isObject(body) && body.method === "tools/call";
  const response = isCall && accepts.stream ? await within(STREAM_AFTER, answering) : await answering;
  if (!response) return streamed(answering, () => void server?.close());
  const isStream = response.headers.get("content-type")?.includes("event-stream");
  if (isStream && accepts.stream) return streamed(answering, () => void server?.close());
  return !isStream && accepts.json ? response : responseOf(await answerOf(response, accepts, false), accepts);
}

/** Serves an older request that has no session, as from curl or a script. */
export async function serveSessionless(
  scope: Scope,
  request: Request,
  body: Json,
  accepts: Accepts,
): Promise<Response> {
  const handler = createMcpHandler(() => createServer(scope, () => ({ scope, streams: false })));
  const protocolVersion = request.headers.get("mcp-protocol-version") ?? undefined;
  const response = await handler.fetch(requestForTransport({ protocolVersion }, request.signal), { parsedBody: body });
  return responseOf(await answerOf(response, accepts, Array.isArray(body)), accepts);
}

function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function streamed(answering: Promise<Response>, onEnd: () => void): Response {
  const stream = openEventStream(KEEP_ALIVE, onEnd);
  const finish = async (response: Response): Promise<void> => {
    if (response.body && response.headers.get("content-type")?.includes("event-stream"))
      return pour(response.body.getReader(), stream);
    if (response.body) stream.write(frame(await response.text()));
  };
  void answering
    .then(finish)
    .catch(() => {})
    .finally(stream.close);
  return new Response(stream.body, { headers: EVENT_STREAM_HEADERS });
}
