import { namesOf } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { TASK_TOOL, UNDO_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import { frozenEverywhere } from "../../state/deployment-freeze.ts";
import { EVERY_TOOL, type Freezes, isFrozen } from "../../state/freeze.ts";
import { changesUpstream } from "../policy/subject.ts";
import type { Call } from "../types.ts";
import type { RequestGuard } from "./guard.ts";

/** This comes after the guard on repeats, so that the retry of a write that was made before the freeze learns that it was. */
export const freeze: RequestGuard = {
  async check({ call, tenant: { freezes } }) {
    checkFreezes(call, freezes);
    await checkDeploymentFreeze(call);
    return undefined;
  },
};

/** The names under which a call can be frozen. A read, an owner's undo and the cancelling of a task have none. */
export function freezableAs({ tool, step, steers, undoes, isOwnersUndo }: Call): string[] | undefined {
  if (!changesUpstream(tool) || isOwnersUndo || steers?.actsOnArguments === false) return undefined;
  return [
    ...namesOf(tool),
    ...(step?.within ?? []),
    ...(steers ? [TASK_TOOL] : []),
    ...(undoes === undefined ? [] : [UNDO_TOOL]),
  ];
}

export function checkFreezes(call: Call, { operator, owner }: Freezes = {}): void {
  check(call, operator, "operator");
  check(call, owner, "account's owner");
}

export async function checkDeploymentFreeze(call: Call): Promise<void> {
  if (!freezableAs(call)) return;
  const { env, requestId } = call.scope;
  const frozen = await frozenEverywhere(env).catch((error: unknown) => {
    logFault("freeze", error, requestId);
    throw new Refusal("unavailable", "Whether writes are frozen could not be checked.", { retryAfter: 5 });
  });
  check(call, frozen, "operator");
}

function check(call: Call, frozen: string[] | undefined, who: string): void {
  if (!frozen?.length || !isFrozen(frozen, freezableAs(call) ?? [])) return;
  const what = frozen.includes(EVERY_TOOL) ? "Writes are" : `${call.tool.name} is`;
  const advice = "Reads still work. Tell the user, and do not try another way.";
  throw new Refusal("policy", `${what} frozen by the ${who}.`, { notes: [advice] });
}
