import { createMcpHandler, type JSONRPCRequest } from "@modelcontextprotocol/server";
import type { Scope } from "../core/scope.ts";
import { isObject, type Json } from "../lib/json.ts";
import { SECOND } from "../lib/time.ts";
import { type Accepts, answerOf, requestForTransport, responseOf } from "./answer.ts";
import { headerRefusal } from "./call-headers.ts";
import { runCall } from "./call-servers.ts";
import { authInfoOf } from "./client.ts";
import { createServer } from "./server.ts";

/** Serves a 2026-07-28 request, which needs no session. */
export async function serveModern(scope: Scope, request: Request, body: Json, accepts: Accepts): Promise<Response> {
  const inbound = { scope, streams: accepts.stream };
  if (isObject(body) && body.method === "tools/call") {
    const refusal = await headerRefusal(scope, request, body);
    return refusal ?? responseOf(await runCall(inbound, body as JSONRPCRequest, request.signal), accepts);
  }
  const handler = createMcpHandler(() => createServer(scope), { legacy: "reject", keepAliveMs: SECOND });
  const response = await handler.fetch(request, { parsedBody: body, authInfo: authInfoOf(inbound) });
  return responseOf(await answerOf(response, accepts, false), accepts);
}

/** Serves an older request that has no session, as from curl or a script. */
export async function serveSessionless(
  scope: Scope,
  request: Request,
  body: Json,
  accepts: Accepts,
): Promise<Response> {
  const protocolVersion = request.headers.get("mcp-protocol-version") ?? undefined;
  const response = await createMcpHandler(() => createServer(scope)).fetch(
    requestForTransport({ protocolVersion }, request.signal),
    { parsedBody: body, authInfo: authInfoOf({ scope, streams: false }) },
  );
  return responseOf(await answerOf(response, accepts, Array.isArray(body)), accepts);
}
