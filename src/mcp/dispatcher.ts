import {
  type CallToolResult,
  isInputRequiredResult,
  SERVER_INFO_META_KEY,
  type ServerContext,
  specTypeSchemas,
} from "@modelcontextprotocol/server";
import type { CallReply } from "./call-reply.ts";
import { scopeWithClient } from "./client.ts";
import type { Inbound } from "./inbound.ts";
import type { PlainCall } from "./plain-call.ts";
import { type CallResult, runCall } from "./run-call.ts";

/** Gives the client's `tools/call` to the SDK, and resolves to the SDK's HTTP response. */
type SendToSdk = (inbound: Inbound) => Promise<Response>;

/**
 * Serves one `tools/call`, and writes all that comes of it to `reply`. A plain call runs here with no SDK server, because
 * making one and passing through its transport costs more than the rest of a read. Any other call goes to the SDK.
 *
 * A plain call that turns out to need more than a final result is handed over: it asks the client something, or it ends
 * in a JSON-RPC error. The SDK then gets the request, and its handler adopts the round that has already begun instead of
 * running it again. So the rules for questions and errors are the SDK's alone, and nothing is sent upstream twice.
 */
export async function dispatch(
  post: Inbound,
  call: PlainCall | undefined,
  reply: CallReply,
  sendToSdk: SendToSdk,
): Promise<void> {
  const inbound = { ...post, callId: reply.id, probe: () => reply.probe() };
  if (!call) return reply.relay(() => sendToSdk(inbound));

  let handedOver: Promise<ServerContext | undefined> | undefined;
  /** Resolves to the context of the SDK's handler, or to `undefined` if the call ended before that handler ran. */
  const handOver = (): Promise<ServerContext | undefined> => {
    handedOver ??= new Promise((resolve) => {
      const adopt = (context: ServerContext): Promise<CallResult> => {
        resolve(context);
        return firstRound;
      };
      void reply.relay(() => sendToSdk({ ...inbound, adopt })).then(() => resolve(undefined));
    });
    return handedOver;
  };

  const scope = scopeWithClient(inbound, {
    meta: call.meta,
    signal: reply.cancelled,
    notify: async (notification) => reply.sendAhead({ jsonrpc: "2.0", ...notification }),
    sdkContext: handOver,
  });
  const firstRound = runCall(scope, call, inbound);
  const result = await firstRound.then(finalResult, () => undefined);
  if (result && !handedOver) reply.respond({ result: forGeneration(inbound, result), jsonrpc: "2.0", id: reply.id });
  else await handOver();
}

/** The result, if it is final and valid. As in the SDK, the schema also drops unknown fields from content blocks. */
function finalResult(result: CallResult): CallToolResult | undefined {
  if (isInputRequiredResult(result)) return undefined;
  // Most results are plain text that we wrote ourselves, and the schema is slow.
  if (!("resultType" in result || "structuredContent" in result) && result.content.every(isPlainText)) return result;
  const checked = specTypeSchemas.CallToolResult["~standard"].validate(result);
  return checked.issues ? undefined : checked.value;
}

function isPlainText(block: CallToolResult["content"][number]): boolean {
  return block.type === "text" && typeof block.text === "string" && Object.keys(block).length === 2;
}

/** Since 2026-07-28, every result states its type and names the server. */
function forGeneration({ generation, scope }: Inbound, result: CallToolResult): CallToolResult {
  if (generation === "legacy") return result;
  const { name, version } = scope.deployment.catalog;
  const _meta = { [SERVER_INFO_META_KEY]: { name, version }, ...result._meta };
  return { ...result, resultType: result.resultType ?? "complete", _meta };
}
