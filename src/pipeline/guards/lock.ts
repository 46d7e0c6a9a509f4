import type { HeldField } from "../../core/catalog.ts";
import { Refusal } from "../../core/refusal.ts";
import { type Field, givenFields } from "../../lib/fields.ts";
import { type JsonObject, toText } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import type { RequestGuard } from "./guard.ts";

/** An undo is let through, because it only puts back what the upstream itself had. */
export const lock: RequestGuard = {
  check({ call: { tool, judged, via } }) {
    for (const held of via === "undo" ? [] : (tool.detail.heldFields ?? [])) {
      const field = givenFields(judged, held.keys).find((given) => isHeld(given, held, judged));
      if (!field) continue;
      const what = `${clip(field.keys.join("."), 200)}${held.kinds ? `, for this ${held.kinds.key},` : ""}`;
      throw new Refusal("policy", `${what} is new in the API, and the operator has not accepted it yet. Leave it out.`);
    }
    return undefined;
  },
};

function isHeld({ keys }: Field, { keys: wanted, isExact, kinds }: HeldField, args: JsonObject): boolean {
  if (isExact && keys.at(-1) !== wanted.at(-1)) return false;
  const tags = kinds && givenFields(args, [...keys.slice(0, -1), kinds.key]);
  return tags?.some(({ value }) => kinds?.values.includes(toText(value))) ?? true;
}
