import { type McpServer, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { isObject, listOf, tryParseJson } from "../lib/json.ts";
import { clip } from "../lib/text.ts";

type Handler = (request: unknown, context: unknown) => unknown;

/**
 * For every method but `tools/call`, the SDK answers params that fail its schema with an internal error and a dump of
 * zod's issues. This makes that Invalid params, for handlers set after it. It uses the SDK's hook for subclasses,
 * because `McpServer` makes its own `Server`.
 */
export function explainBadParams({ server }: McpServer): void {
  const hooks = server as unknown as { _wrapHandler(method: string, handler: Handler): Handler };
  const wrap = hooks._wrapHandler.bind(server);
  hooks._wrapHandler = (method, handler) =>
    wrap(method, (request, context) => {
      try {
        return handler(request, context);
      } catch (error) {
        throw invalidParams(method, error) ?? error;
      }
    });
}

function invalidParams(method: string, error: unknown): ProtocolError | undefined {
  const issues = error instanceof Error && !(error instanceof ProtocolError) ? tryParseJson(error.message) : undefined;
  const [first] = listOf(issues);
  if (!isObject(first) || !Array.isArray(first.path)) return undefined;
  const problem = clip(`${first.path.join(".")}: ${first.message}`, 300);
  return new ProtocolError(ProtocolErrorCode.InvalidParams, `Invalid ${method} request. ${problem}`);
}
