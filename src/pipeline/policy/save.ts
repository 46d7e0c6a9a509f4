import { actorOf } from "../../core/actor.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { counted } from "../../lib/text.ts";
import { agentNamed } from "../../state/agents.ts";
import { publish } from "../../state/events.ts";
import { agentIn, ownStrategyOf } from "../../state/own-strategy.ts";
import type { SettingsEvent } from "../../state/settings-log.ts";
import { forgetSnapshot, snapshotOf } from "../../state/snapshots.ts";
import { type TenantRef, tenantOf } from "../../state/tenant-stub.ts";
import { textOf } from "../../strategy/judge.ts";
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
  const earlier = (await savedStrategy(scope, key)) ?? "";
  const [before, after] = [rulesIn(earlier), rulesIn(text)];
  if (isNoStrategy(draft) && before.size > 0) {
    const message = "This has no heading and no rule, and would remove every rule. To do that, save an empty strategy.";
    return [{ line: 1, message }];
  }
  const event: SettingsEvent = {
    type: "strategy.saved",
    by: actorOf(scope.caller),
    agent: key === undefined ? undefined : await agentNamed(scope, key),
    added: [...after.difference(before)],
    removed: [...before.difference(after)],
  };
  await tenantOf(scope).setStrategy(draft.stored, key, readStored(draft.stored).text === earlier ? undefined : event);
  forgetSnapshot(scope);
  // Rules decide which tools are offered.
  await publish(scope, { kind: "tools_list_changed" });
  return [];
}

function rulesIn(text: string): Set<string> {
  return new Set(parseStrategy(text).strategy.rules.map((rule) => textOf(rule) + (rule.watch ? " (watch)" : "")));
}

/** A sentence that says how many rules a saved strategy has. */
export function rulesInForce(text: string): string {
  const { rules } = parseStrategy(text).strategy;
  const watched = rules.filter(({ watch }) => watch).length;
  const enforced = rules.length - watched;
  const more = watched > 0 ? `, and ${watched} ${watched === 1 ? "is" : "are"} only watched` : "";
  return `${counted(enforced, "rule")} ${enforced === 1 ? "is" : "are"} in force${more}.`;
}
