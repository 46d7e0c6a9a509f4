import * as z from "zod";
import type { Reversal } from "../../core/config/code.ts";
import type { Budget } from "../../core/config/types.ts";
import { type Json, type JsonObject, objectOf } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";

// What a remote tool says of itself under `_meta`. It is the server's word, so it is checked like any input.

/** Every part of a tool's `_meta` that toolweir acts on. Nothing else in it is read. */
const ACTED_ON = {
  budget: ["mureo", "budget"],
  reversal: ["mureo", "reversal"],
  visibility: ["ui", "visibility"],
  flatVisibility: ["ui/visibility"],
  openAiVisibility: ["openai/visibility"],
};

const argument = z.string().trim().min(1).optional();

const BUDGET = z
  .strictObject({
    daily: argument,
    lifetime: argument,
    current: argument,
    unit: z.enum(["currency", "micros"]).optional(),
  })
  .refine(({ daily, lifetime }) => daily ?? lifetime, "it needs daily or lifetime");

const REVERSAL = z.object({
  operation: z.string().min(1),
  params: z.record(z.string(), z.unknown()),
  caveats: z.array(z.string().max(1000)).max(20).optional(),
});

/** The part of a listed tool's `_meta` that toolweir acts on, in the same shape. It is empty for most tools. */
export function metaActedOn({ _meta }: JsonObject): JsonObject {
  const kept: JsonObject = {};
  for (const path of Object.values(ACTED_ON)) {
    const [key = "", inner] = path;
    const value = valueAt(_meta, path);
    if (value !== undefined) kept[key] = inner === undefined ? value : { ...objectOf(kept[key]), [inner]: value };
  }
  return kept;
}

/**
 * Whether a tool is only for an app's widget. MCP Apps lists who may call it in `ui.visibility`, some servers write
 * that key flat, and OpenAI's Apps SDK has a key of its own. Any one of them is enough.
 */
export function isWidgetOnly({ _meta }: JsonObject): boolean {
  const lists = [valueAt(_meta, ACTED_ON.visibility), valueAt(_meta, ACTED_ON.flatVisibility)];
  const omitsModel = lists.some((list) => (Array.isArray(list) ? !list.includes("model") : list === "app"));
  return omitsModel || valueAt(_meta, ACTED_ON.openAiVisibility) === "private";
}

/**
 * The budget arguments that a tool declares. A malformed declaration is rejected whole, because enforcing half of it
 * would leave some spending uncapped unnoticed.
 */
export function declaredBudget({ _meta, inputSchema }: JsonObject): { budget?: Budget; problem?: string } {
  const declared = valueAt(_meta, ACTED_ON.budget);
  if (declared === undefined) return {};
  const { data: budget, error } = BUDGET.safeParse(declared);
  const [issue] = error?.issues ?? [];
  if (!budget) return { problem: [issue?.path.join("."), issue?.message].filter(Boolean).join(": ") };
  const missing = [budget.daily, budget.lifetime].find((path) => path !== undefined && !isArgument(inputSchema, path));
  return missing === undefined ? { budget } : { problem: `${missing} is not one of its arguments` };
}

/**
 * The call that a tool declares will undo it, under the server's own name for that tool. The pipeline vets the reversal
 * before it is kept, and before it is run.
 */
export function declaredReversal({ _meta }: JsonObject): Reversal | undefined {
  const { data } = REVERSAL.safeParse(valueAt(_meta, ACTED_ON.reversal));
  return data && { tool: data.operation, arguments: data.params as JsonObject, caveats: data.caveats };
}

function isArgument(schema: Json | undefined, path: string): boolean {
  const names = Object.keys(valueAt(schema, ["properties"]) ?? {});
  return names.length === 0 || names.includes(path.split(/[.[]/)[0] ?? "");
}
