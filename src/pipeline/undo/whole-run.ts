// `toolweir_undo` with the id of a script's run: the undos of its writes, newest first, under one confirmation.

import { type Confirmer, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import type { Json } from "../../lib/json.ts";
import { counted } from "../../lib/text.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import type { Attempt } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { callTool } from "../call.ts";
import { standsFor } from "../confirm/accept.ts";
import { alone } from "../context.ts";
import { unlessRefused } from "../find.ts";
import { digestOf } from "../identity.ts";
import { describeRequest, requestLine } from "../preview.ts";
import { BOUNDS } from "../scripts/bounds.ts";
import { verdictFor } from "../scripts/planner.ts";
import type { Readied } from "../tools/connector.ts";
import type { CallRequest, OurPrepared } from "../types.ts";
import { reversalRequest } from "./apply.ts";
import { changeIn } from "./change.ts";
import { checkMayUndo, isAnothers, notTheirs, planUndo } from "./plan.ts";
import { Rollback, type RollbackLine } from "./rollback.ts";

const MOST_EXPLAINED = 30;

export async function prepareRunUndo(caller: Scope, run: Attempt, apply: boolean, token?: string): Promise<Readied> {
  await checkMayUndo(caller, run);
  const forbidden = await notTheirs({ scope: caller, isOthers: isAnothers(caller, run) });
  if (forbidden) throw forbidden;
  if (run.status === "sending") throw new Refusal("conflict", `${run.id} is still running.`, { retryAfter: 5 });
  if (run.undo) throw new Refusal("conflict", `${run.id} has already been undone.`);
  const writes = (await tenantOf(caller).writesOf(run.id)).filter(({ undo }) => undo?.status !== "ok").reverse();
  if (writes.length === 0) throw new Refusal("invalid_arguments", `action: ${run.id} changed nothing.`);
  // The client is asked once, about all of them, so no single undo may ask it anything.
  const scope = alone(caller);
  return {
    ...(apply && (await confirmationOf(scope, writes))),
    async run({ confirmedBy }) {
      const rollback = new Rollback(apply, { token, confirmedBy });
      const deadline = Date.now() + BOUNDS.requestMs;
      const lines: RollbackLine[] = [];
      for (const { id } of writes) {
        if (Date.now() >= deadline || scope.client?.signal.aborted) break;
        lines.push(await rollback.take(scope, id));
      }
      const left = writes.length - lines.length;
      return apply ? applied(run.id, lines, left) : planned(run.id, lines, left);
    },
  };
}

/** Takes each undo as far as the guards. If any needs agreeing to, the one question shows them all. */
async function confirmationOf(scope: Scope, writes: Attempt[]): Promise<Pick<OurPrepared, "plan" | "planned">> {
  const [shown, digests]: [ShownWrite[], string[]] = [[], []];
  let by: Confirmer | undefined;
  for (const { id, undo } of writes) {
    const plan = await unlessRefused(() => planUndo(scope, id, { hasKey: undo !== undefined }));
    if (plan instanceof Refusal) continue;
    const foresee: CallRequest["foresee"] = async ({ call }, _terms, need) => {
      const request = await describeRequest(call);
      const { before: after, after: before } = changeIn(plan) ?? {};
      const rules = need ? verdictFor(need.by) : "allowed";
      shown.push({
        tool: call.tool.name,
        request: requestLine(request),
        arguments: request.arguments,
        before,
        after,
        rules,
      });
      digests.push(await digestOf(call));
      if (need && !standsFor(by, need.by)) by = need.by;
      return { status: "ok" };
    };
    await callTool({ ...reversalRequest(plan), previewOnly: true, foresee });
  }
  return by ? { plan: digests, planned: { by, writes: async () => shown } } : {};
}

function planned(run: string, lines: RollbackLine[], left: number): Outcome {
  const undos = lines.map(({ action, tool, status, reason, reversal, change }) => ({
    action,
    tool,
    status,
    reason,
    reversal,
    ...change,
  }));
  return withNotes(
    { status: "ok", data: { run, undos: undos as Json } },
    left > 0 ? `There was no time to check the ${counted(left, "oldest write")}.` : undefined,
    "Nothing has changed. To run this plan, call again with apply: true.",
  );
}

function applied(run: string, lines: RollbackLine[], left: number): Outcome {
  const undone = lines.filter(({ status }) => status === "undone");
  const others = lines.filter(({ status }) => status !== "undone");
  const explained = (some: RollbackLine[]): string[] => [
    ...some
      .slice(0, MOST_EXPLAINED)
      .map(({ action, tool, status, reason }) => `${action} ${tool}: ${status}. ${reason ?? ""}`.trim()),
    ...(some.length > MOST_EXPLAINED ? [`and ${some.length - MOST_EXPLAINED} more`] : []),
  ];
  const caveats = explained(undone.filter(({ reason }) => reason !== undefined)).join("\n") || undefined;
  if (others.length + left === 0)
    return withNotes({ status: "ok", data: { run, undone: undone.length } }, `${run} is undone.`, caveats);

  const text = [
    `${undone.length} of the ${counted(lines.length + left, "write")} of ${run} could be undone.`,
    ...explained(others),
    ...(left > 0 ? [`${left} were not tried, for lack of time. Call again to go on.`] : []),
  ].join("\n");
  if (undone.length > 0) return withNotes({ status: "partial", cause: "tool", text }, caveats);
  const statuses = new Set(others.map(({ status }) => status));
  if (statuses.has("unknown")) return { status: "partial", cause: "tool", text };
  if (statuses.has("failed")) return { status: "failed", cause: "tool", text };
  return refused(new Refusal(statuses.has("conflict") ? "conflict" : "policy", text));
}
