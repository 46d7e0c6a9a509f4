import type { ConnectorAccess } from "../../core/scope.ts";
import { counted } from "../../lib/text.ts";
import { publish } from "../../state/events.ts";
import { agentIn, ownStrategyOf } from "../../state/own-strategy.ts";
import { forgetSnapshot, snapshotOf } from "../../state/snapshots.ts";
import { type TenantRef, tenantOf } from "../../state/tenant-stub.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import type { StrategyProblem } from "../../strategy/types.ts";
import { draftOf, isNoStrategy } from "./draft.ts";
import { readStored } from "./strategies.ts";

/** The tenant's strategy, or that of the key or grant with this id. `undefined` when there is no such key. */
export async function savedStrategy(scope: TenantRef, key?: string): Promise<string | undefined> {
  forgetSnapshot(scope);
  const { strategy = "", records = [] } = (await snapshotOf(scope)) ?? {};
  if (key === undefined) return readStored(strategy).text;
  const agent = agentIn(records, key);
  return agent && readStored(ownStrategyOf(agent)).text;
}

/** Replaces the tenant's strategy or a key's, unless there are problems: then the earlier one stays in force. */
export async function saveStrategy(scope: ConnectorAccess, text: string, key?: string): Promise<StrategyProblem[]> {
  const draft = await draftOf(scope, text, key === undefined ? "tenant" : "key");
  if (draft.problems.length > 0) return draft.problems;
  if (isNoStrategy(draft) && parseStrategy((await savedStrategy(scope, key)) ?? "").strategy.rules.length > 0) {
    const message = "This has no heading and no rule, and would remove every rule. To do that, save an empty strategy.";
    return [{ line: 1, message }];
  }
  await tenantOf(scope).setStrategy(draft.stored, key);
  forgetSnapshot(scope);
  // Rules decide which tools are offered.
  await publish(scope, { kind: "tools_list_changed" });
  return [];
}

/** A sentence that says how many rules a saved strategy has. */
export function rulesInForce(text: string): string {
  const { rules } = parseStrategy(text).strategy;
  const watched = rules.filter(({ watch }) => watch).length;
  const enforced = rules.length - watched;
  const more = watched > 0 ? `, and ${watched} ${watched === 1 ? "is" : "are"} only watched` : "";
  return `${counted(enforced, "rule")} ${enforced === 1 ? "is" : "are"} in force${more}.`;
}
