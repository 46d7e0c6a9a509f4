import type { Tool } from "../../core/connector.ts";
import { TASK_TOOL, UNDO_TOOL } from "../../core/own-names.ts";
import type { Identity } from "../../state/tenant/repeats.ts";
import type { Snapshot, TenantNow } from "../../state/tenant/tenant.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { rulingsOn } from "../../strategy/judge.ts";
import type { Subject } from "../../strategy/types.ts";
import { offeredRecords } from "../confirm/accept.ts";
import { identify } from "../identity.ts";
import { strategiesOf } from "../policy/strategies.ts";
import type { Call } from "../types.ts";
import type { Case } from "./guard.ts";
import { suspension } from "./suspension.ts";

/** A snapshot knows of no earlier write and no confirmation. Admission finds the one, and a guard `asks` for the other. */
export async function caseOnSnapshot(call: Call, { suspended, strategy }: Snapshot): Promise<Case> {
  const isWrite = changesUpstream(call.tool) && !call.steers;
  return caseOf(call, isWrite ? await identify(call) : undefined, { suspended, strategy, offered: [] });
}

export async function caseNow({ call, identity }: Case): Promise<Case> {
  const tenant = await tenantOf(call.scope).now(identity, await offeredRecords(call));
  suspension(call, tenant);
  return caseOf(call, identity, tenant);
}

function caseOf(call: Call, identity: Identity | undefined, tenant: TenantNow): Case {
  const strategies = strategiesOf(call.scope, tenant.strategy);
  return { call, identity, tenant, strategies, rulings: rulingsOn(subjectOf(call), strategies) };
}

function subjectOf({ tool, judged, undoes, steers }: Call): Subject {
  return {
    tool: tool.name,
    onBehalfOf: steers ? TASK_TOOL : undoes === undefined ? undefined : UNDO_TOOL,
    changesUpstream: changesUpstream(tool),
    args: steers?.actsOnArguments === false ? undefined : judged,
    budget: tool.rules.budget,
    budgetProblem: tool.budgetProblem,
  };
}

function changesUpstream({ effect, connector }: Tool): boolean {
  return effect !== "read" && connector.traits.hasUpstream;
}
