import type { Attributes } from "../../core/spans/otlp.ts";
import { type Span, serverAttributes, toolAttributes } from "../../core/spans/span.ts";
import { toText } from "../../lib/json.ts";
import { type Answer, rpcErrorOf } from "./answer.ts";
import type { Message } from "./exchange.ts";
import type { Link } from "./handshake.ts";

/** Starts the CLIENT span of one request to a remote server, by the conventions for MCP. */
export function requestSpan(parent: Span, link: Link, { method, params }: Message, id: number): Span {
  return parent.child({
    "mcp.method.name": method,
    "mcp.protocol.version": link.version,
    "jsonrpc.request.id": `${id}`,
    "network.protocol.name": "http",
    ...(method === "tools/call" && {
      "gen_ai.operation.name": "execute_tool",
      ...toolAttributes(toText(params?.name)),
    }),
    ...serverAttributes(link.url),
  });
}

/** How a request ended, in codes alone. */
export function answerAttributes(answer: Answer): Attributes {
  if (answer.kind === "result") return { "error.type": answer.result.isError === true ? "tool_error" : undefined };
  if (answer.kind === "lost") return { "error.type": answer.why };
  const code = rpcErrorOf(answer)?.code.toString();
  return {
    "rpc.response.status_code": code,
    "error.type": answer.kind === "http" ? (code ?? `${answer.status}`) : code,
  };
}
