import type { ArgumentSchema } from "../../core/argument-schema.ts";
import type { Tool } from "../../core/connector.ts";
import { type Outcome, withNotes } from "../../core/outcome.ts";
import { OUR_ARGUMENTS } from "../../core/own-names.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import type { Scope, TenantAccess } from "../../core/scope.ts";
import { isObject, type JsonObject, sameJson, toText, tryParseJson } from "../../lib/json.ts";
import { callTool } from "../../pipeline/call.ts";
import { checkRate } from "../../state/rate.ts";
import { resolveTool } from "./resolve.ts";
import { schemaText } from "./schema-text.ts";
import { invocation, signature } from "./signature.ts";

const SHORT_SCHEMA = 1500;
const LONGEST_SCHEMA = 8000;

/**
 * The lean `call` tool. The pipeline counts a call against the rate limit, so one that fails before it gets there is
 * counted here.
 */
export async function call(scope: Scope, given: JsonObject, schema: ArgumentSchema): Promise<Outcome> {
  const { tool, args } = await read(scope, given, schema).catch((error: unknown) => {
    checkRate(scope);
    throw error;
  });
  const outcome = await callTool({ scope, tool, arguments: args, via: "lean" });
  if (outcome.status !== "refused" || outcome.code !== "invalid_arguments") return outcome;
  return withNotes(outcome, await howToCall(scope, tool, outcome.notes?.length ? SHORT_SCHEMA : LONGEST_SCHEMA));
}

async function read(
  scope: Scope,
  given: JsonObject,
  schema: ArgumentSchema,
): Promise<{ tool: Tool; args: JsonObject }> {
  const aliases = scope.deployment.config.connectors.flatMap(({ confirmAlias }) => confirmAlias ?? []);
  const { arguments: inner, ...outer } = given;
  const entries = Object.entries(outer);
  const controls = [...OUR_ARGUMENTS, "_next"];
  const beside = entries.filter(([name]) => controls.includes(name) || aliases.includes(name));
  const own = schema.accept(Object.fromEntries(entries.filter((entry) => !beside.includes(entry))));
  // Only `arguments` itself is parsed here, if it came as a string. The tool's own schema repairs what is inside it.
  const inside = typeof inner === "string" ? tryParseJson(inner.trim() || "{}") : (inner ?? {});
  if (!isObject(inside)) throw new InvalidArguments("arguments must be an object.");
  const args = { ...inside };
  for (const [name, value] of beside) {
    if (value === null || value === "") continue;
    const control = controls.includes(name) ? name : "_confirm";
    if (!sameJson(args[control] ?? value, value))
      throw new InvalidArguments(`${control} is both inside arguments and beside it, with different values.`);
    args[control] = value;
  }
  return { tool: await resolveTool(scope, toText(own.tool).trim(), own.server as string | undefined), args };
}

/**
 * A note on how to call a tool, for a model that has seen no schema on this surface. A long schema is replaced by a
 * signature, since the refusal already quotes the parts at fault.
 */
async function howToCall(scope: TenantAccess, tool: Tool, longest: number): Promise<string> {
  const schema = await schemaText(scope, tool);
  if (schema.length <= longest) return `${tool.name} takes: ${schema}`;
  const whole = invocation("search", { query: tool.name });
  return `${signature(tool, { optional: 30, types: true })}. For the whole schema: ${whole}`;
}
