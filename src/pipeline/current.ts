import type { Tool } from "../core/connector.ts";
import type { Confirmer, Outcome } from "../core/outcome.ts";
import type { JsonObject } from "../lib/json.ts";
import { lookUp } from "./context.ts";
import type { Call } from "./types.ts";

/** Each call's read of its record, kept so that a rule on a percentage and the undo share one request. */
const readings = new WeakMap<Call, Promise<Outcome>>();

/** A related tool's arguments, taken from this call's. */
export function linkedArguments({ args }: Call, link: { arguments: Record<string, string> }): JsonObject {
  const pairs = Object.entries(link.arguments).map(([theirs, ours]) => [theirs, args[ours]]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

export async function linkedTool({ scope, tool }: Call, link: { tool: string }): Promise<Tool> {
  return (await tool.connector.tools(scope)).get(link.tool) as Tool;
}

/** What the GET on the same path says before the write, or `undefined` when there is no such GET. */
export function currentState(call: Call, confirmedBy?: Confirmer): Promise<Outcome> | undefined {
  const { reader } = call.tool.detail;
  if (!reader) return undefined;
  const reading =
    readings.get(call) ??
    linkedTool(call, reader).then((tool) => lookUp(call, tool, linkedArguments(call, reader), { confirmedBy }));
  readings.set(call, reading);
  return reading;
}
