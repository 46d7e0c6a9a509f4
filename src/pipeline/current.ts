import type { Tool } from "../core/connector.ts";
import type { Outcome } from "../core/outcome.ts";
import type { JsonObject } from "../lib/json.ts";
import { alone } from "./context.ts";
import type { ReadyCall } from "./types.ts";

/** A related tool's arguments, taken from this call's. */
export function linkedArguments({ args }: ReadyCall, link: { arguments: Record<string, string> }): JsonObject {
  const pairs = Object.entries(link.arguments).map(([theirs, ours]) => [theirs, args[ours]]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

export async function linkedTool({ scope, tool }: ReadyCall, link: { tool: string }): Promise<Tool> {
  return (await tool.connector.tools(scope)).get(link.tool) as Tool;
}

/** What the GET on the same path says before the write, or `undefined` when there is no such GET. */
export function currentState(call: ReadyCall): Promise<Outcome> | undefined {
  const { reader } = call.tool.detail;
  if (!reader) return undefined;
  call.current ??= linkedTool(call, reader).then((tool) =>
    call.reenter({ scope: alone(call.scope), tool, arguments: linkedArguments(call, reader), via: "lookup" }),
  );
  return call.current;
}
