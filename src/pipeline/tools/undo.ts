import type { Draft } from "../../core/connector.ts";
import type { Outcome } from "../../core/outcome.ts";
import { RUN_TOOL, UNDO_TOOL } from "../../core/own-names.ts";
import { toText } from "../../lib/json.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { applyUndo } from "../undo/apply.ts";
import { describePlan, notTheirs, planUndo } from "../undo/plan.ts";
import { prepareRunUndo } from "../undo/whole-run.ts";
import type { BuiltinTool } from "./connector.ts";

export const undo: BuiltinTool = {
  name: UNDO_TOOL,
  title: "Undo a write",
  description:
    "Show how an earlier write would be reversed. With apply: true, reverse it, under the same rules as any write.",
  effect: "write",
  properties: {
    action: { type: "string", description: "The action's id, from the write's result or toolweir_history." },
    apply: { type: "boolean", description: "Run the plan. Without it, nothing changes." },
  },
  required: ["action"],
  async prepare(draft) {
    const { scope, args, confirm } = draft;
    const action = await tenantOf(scope).attempt(toText(args.action).trim());
    if (action?.tool === RUN_TOOL) return prepareRunUndo(scope, action, args.apply === true, confirm);
    return { run: () => undoOne(draft) };
  },
};

async function undoOne({ scope, args, confirm, idempotencyKey }: Draft): Promise<Outcome> {
  const hasKey = args.apply === true && idempotencyKey !== undefined;
  const plan = await planUndo(scope, toText(args.action).trim(), { hasKey });
  if (args.apply === true) return applyUndo(plan, { token: confirm, idempotencyKey });
  const forbidden = await notTheirs(plan);
  if (forbidden) throw forbidden;
  return {
    status: "ok",
    data: describePlan(plan),
    notes: ["Nothing has changed. To run this plan, call again with apply: true."],
  };
}
