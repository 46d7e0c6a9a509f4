import { createMcpHandler } from "agents/mcp/server";
import type { Json } from "../lib/json.ts";
import { SECOND } from "../lib/time.ts";
import { isFixedRead } from "../pipeline/find.ts";
import { type MirroringTool, mirroringTool } from "./call-headers.ts";
import { CallReply } from "./call-reply.ts";
import { dispatch } from "./dispatcher.ts";
import { type Accepts, type HttpReply, httpReplyOf } from "./http-reply.ts";
import { authInfoOf, type Inbound } from "./inbound.ts";
import { isCallRequest, plainLegacyCall, plainModernCall } from "./plain-call.ts";
import { requestForSdk } from "./sdk-request.ts";
import { createServer } from "./server.ts";

/** Serves a request that has no session: any 2026 request, or an older one as from curl or a script. */
export async function serveStateless(
  post: Inbound,
  request: Pick<Request, "headers" | "signal">,
  body: Json,
  accepts: Accepts,
): Promise<HttpReply> {
  const { headers } = request;
  const protocolVersion = headers.get("mcp-protocol-version") ?? undefined;
  const inbound = { ...post, protocolVersion };
  if (!isCallRequest(body)) {
    const response = await serveWithSdk(inbound, requestForSdk(headers, request.signal), body);
    return httpReplyOf(response, accepts, Array.isArray(body));
  }
  const isModern = inbound.generation === "modern";
  const mirroring = isModern ? await mirroringTool(inbound.scope, body) : undefined;
  const call = isModern ? plainModernCall(body, headers) : plainLegacyCall(body, protocolVersion);
  // Listening is slow. A read that takes long enough to be worth cancelling has a stream, which notices a hang-up.
  const signal =
    isModern && accepts.stream && isFixedRead(inbound.scope.deployment, call?.name) ? undefined : request.signal;
  const cancel = (): void => reply.cancel();
  // A listener that stayed would keep all of the call in memory until a full collection.
  const reply = new CallReply(body.id, inbound, accepts, () => signal?.removeEventListener("abort", cancel));
  if (signal?.aborted) reply.cancel();
  else {
    signal?.addEventListener("abort", cancel);
    dispatch(inbound, mirroring ? undefined : call, reply, (handed) =>
      serveWithSdk(handed, requestForSdk(headers, reply.cancelled), body, mirroring),
    ).catch((error: unknown) => reply.fail(error));
  }
  return reply.http;
}

/** Serves one request on a server of its own, through the handler of the `agents` package. */
function serveWithSdk(inbound: Inbound, request: Request, body: Json, mirroring?: MirroringTool): Promise<Response> {
  const handler = createMcpHandler(() => createServer(inbound.scope, mirroring), {
    ...(inbound.generation === "modern" && { legacy: "reject", keepAliveMs: SECOND }),
    // The edge has checked Host and Origin against the operator's config, and it adds the CORS headers. This handler
    // sees neither header, and by default it would allow every origin to read the reply.
    corsOptions: false,
  });
  return handler.fetch(request, { parsedBody: body, authInfo: authInfoOf(inbound) });
}
