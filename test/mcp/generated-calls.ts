import * as fc from "fast-check";
import { LEGACY, MODERN } from "../support/mcp.ts";
import { ARGUMENTS, TOOL } from "./sdk-alone.ts";

export type Route = "2026" | "older, in a session" | "older, with no session";

/** A part that is `undefined` is left out. */
export interface GeneratedCall {
  headers: Record<string, string | undefined>;
  message: Record<string, unknown>;
}

type Part = "headers" | "message" | "params" | "meta";
type Change = [part: Part, name: string, value: unknown];

const reserved = (name: string) => `io.modelcontextprotocol/${name}`;
const encoded = (name: string) => `=?base64?${btoa(name)}?=`;
const anything = fc.oneof(
  fc.constantFrom(undefined, null, true, 0, 1.5, "", "x", [], {}),
  fc.jsonValue({ maxDepth: 2 }),
);

const capabilities = fc.dictionary(
  fc.constantFrom("elicitation", "sampling", "roots", "experimental", "extensions", "tasks", "unheard"),
  fc.oneof(
    anything,
    fc.dictionary(fc.constantFrom("form", "url", "tools", "listChanged", "list", "x/y"), anything, { maxKeys: 2 }),
  ),
  { maxKeys: 2 },
);
const clientInfo = fc
  .dictionary(fc.constantFrom("name", "version", "title", "icons", "websiteUrl"), anything, { maxKeys: 1 })
  .map((changed) => ({ name: "test", version: "1", ...changed }));

const header = (name: string, ...values: string[]) =>
  fc.constantFrom(undefined, "", ...values).map((value): Change => ["headers", name, value]);
const field = (part: Part, name: string, likely: fc.Arbitrary<unknown>) =>
  fc.oneof(likely, anything).map((value): Change => [part, name, value]);
const oneOf = (...values: unknown[]) => fc.constantFrom(...values);
const VERSIONS = [MODERN, LEGACY, "2025-03-26", "2024-11-05", "2025-01-01", "2099-01-01", "latest"];

const change = fc.oneof(
  header("mcp-protocol-version", ...VERSIONS),
  header("mcp-method", "tools/call", "tools/list", "TOOLS/CALL"),
  header("mcp-name", TOOL, TOOL.toUpperCase(), "ping", encoded(TOOL), encoded("ping"), "=?base64?!?="),
  header("mcp-param-id", "1", "2"),
  field("message", "id", fc.oneof(fc.string(), fc.integer(), oneOf(-1, 2 ** 53 - 1, 2 ** 53))),
  field("message", "jsonrpc", oneOf("2.0", "1.0", 2)),
  field("message", "params", oneOf([TOOL])),
  field("message", "extra", oneOf(1)),
  field("params", "name", oneOf("no_such_tool", encoded(TOOL), ` ${TOOL}`)),
  field("params", "arguments", oneOf({}, [], { constructor: 1 }, JSON.parse('{"id":"1","__proto__":{"a":1}}'))),
  field("params", "_meta", oneOf({})),
  field("params", "task", oneOf({ ttl: 1000 }, { ttl: "long" })),
  field("params", "requestState", oneOf("forged")),
  field("params", "inputResponses", oneOf({ who: { action: "accept" } })),
  field("params", "extra", oneOf(1)),
  field("meta", reserved("protocolVersion"), oneOf(...VERSIONS)),
  field("meta", reserved("clientCapabilities"), capabilities),
  field("meta", reserved("clientInfo"), clientInfo),
  field("meta", reserved("logLevel"), oneOf("debug", "error", "loud")),
  field("meta", reserved("related-task"), oneOf({ taskId: "t" }, { taskId: 1 })),
  field("meta", "progressToken", oneOf("p", 7)),
  field("meta", "traceparent", oneOf(`00-${"1".repeat(32)}-${"2".repeat(16)}-01`)),
);

/** A correct call with up to three parts changed, so that most calls fall close to the line between valid and not. */
export function generatedCalls(route: Route): fc.Arbitrary<GeneratedCall> {
  return fc.array(change, { maxLength: 3 }).map((changes) => {
    const changed = (part: Part) =>
      Object.fromEntries(changes.flatMap(([where, name, value]) => (where === part ? [[name, value]] : [])));
    const isModern = route === "2026";
    const envelope = { [reserved("protocolVersion")]: MODERN, [reserved("clientCapabilities")]: {} };
    const _meta = { ...(isModern && envelope), ...changed("meta") };
    const params = { name: TOOL, arguments: ARGUMENTS, _meta, ...changed("params") };
    return {
      headers: {
        "mcp-protocol-version": isModern ? MODERN : LEGACY,
        ...(isModern && { "mcp-method": "tools/call", "mcp-name": TOOL }),
        ...changed("headers"),
      },
      message: { jsonrpc: "2.0", id: 1, method: "tools/call", params, ...changed("message") },
    };
  });
}
