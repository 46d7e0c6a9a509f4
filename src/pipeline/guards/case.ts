import { RUN_TOOL, TASK_TOOL, UNDO_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import { ownStrategyIn } from "../../state/own-strategy.ts";
import type { Identity } from "../../state/tenant/repeats.ts";
import type { Snapshot, TenantNow } from "../../state/tenant/tenant.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { type Cited, rulingsOn } from "../../strategy/judge.ts";
import type { Subject } from "../../strategy/types.ts";
import { offeredRecords } from "../confirm/accept.ts";
import { identify } from "../identity.ts";
import { strategiesOf } from "../policy/strategies.ts";
import { changesUpstream, subjectOf } from "../policy/subject.ts";
import type { Call } from "../types.ts";
import type { Case } from "./guard.ts";
import { suspension } from "./suspension.ts";

const PACING = ["write_hours", "max_writes_per_hour", "max_calls_per_hour"];

/** A snapshot knows of no earlier write and no confirmation. Admission finds the one, and a guard `asks` for the other. */
export async function caseOnSnapshot(call: Call, { suspended, freezes, strategy, records }: Snapshot): Promise<Case> {
  const mayWrite = changesUpstream(call.tool) || call.prepared.script?.isPlan === false;
  const identity = mayWrite && !call.steers ? await identify(call) : undefined;
  const own = ownStrategyIn(records, call.scope.caller.record);
  // A key that is newer than the snapshot may have rules of its own.
  if (own === undefined) return caseNow({ call, identity });
  return { ...caseOf(call, identity, { suspended, freezes, strategy, own, offered: [] }), isOnSnapshot: true };
}

export async function caseNow({ call, identity }: Pick<Case, "call" | "identity">): Promise<Case> {
  const tenant = await tenantOf(call.scope).now(identity, await offeredRecords(call), call.scope.caller.record);
  suspension(call, tenant);
  if (tenant.own === undefined) throw new Refusal("policy", "This key has been revoked.");
  return caseOf(call, identity, tenant);
}

function caseOf(call: Call, identity: Identity | undefined, tenant: TenantNow): Case {
  const strategies = strategiesOf(call.scope, tenant);
  const said = strategies.length === 0 ? [] : rulingsOn(subjectOfCall(call), strategies);
  const all = call.isOwnersUndo ? said.filter((ruling) => bindsOwnersUndo(ruling, call)) : said;
  const [rulings, watched] = [all.filter(({ rule }) => !rule.watch), all.filter(({ rule }) => rule.watch)];
  return { call, identity, tenant, strategies, rulings, watched };
}

/** Rules on when and how often are there to slow agents down. Only the operator's `read_only` is above the owner. */
function bindsOwnersUndo(ruling: Cited, { previewOnly }: Call): boolean {
  const { key } = ruling.rule;
  // A plan cannot ask the upstream for a value as the undos before this one will leave it.
  if (previewOnly && "compare" in ruling) return false;
  return key === "read_only" ? ruling.strategy.whose === "operator" : !PACING.includes(key);
}

function subjectOfCall({ scope, tool, judged, prepared, via, undoes, undoesOthers, steers }: Call): Subject {
  const subject = subjectOf(tool, steers?.actsOnArguments === false ? undefined : judged, prepared.plan);
  subject.onBehalfOf = steers ? TASK_TOOL : undoes === undefined ? undefined : UNDO_TOOL;
  // A tool's code is not asked about on a script's behalf, since a yes would cover its steps, which are the writes.
  if (scope.isInScript && subject.changesUpstream && !tool.code?.run) subject.onBehalfOf = RUN_TOOL;
  subject.isIndirect ||= via === "lookup";
  subject.unread = prepared.unread;
  subject.undoesOthers = undoesOthers;
  subject.at = Date.now();
  return subject;
}
