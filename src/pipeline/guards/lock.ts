import { Refusal } from "../../core/refusal.ts";
import { givenFields } from "../../lib/fields.ts";
import { clip } from "../../lib/text.ts";
import type { RequestGuard } from "./guard.ts";

/** An object takes fields that its schema does not list, so leaving a new field out of the schema does not stop it. */
export const lock: RequestGuard = {
  check({ call: { tool, judged } }) {
    const [field] = tool.detail.heldFields?.flatMap((keys) => givenFields(judged, keys)) ?? [];
    if (!field) return undefined;
    const name = clip(field.keys.join("."), 200);
    throw new Refusal("policy", `${name} is new in the API, and the operator has not accepted it yet. Leave it out.`);
  },
};
