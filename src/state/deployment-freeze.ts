import type { Actor } from "../core/actor.ts";
import type { Env } from "../core/env.ts";
import { SECOND } from "../lib/time.ts";
import { within } from "../lib/within.ts";
import { deploymentSettings } from "./directory-stubs.ts";
import { checkLifted, type FreezeChange } from "./freeze.ts";
import { MAX_AGE } from "./snapshots.ts";

/** From this age one write asks ahead for all, so that a busy isolate does not ask once for each write in flight. */
const ASK_AHEAD = MAX_AGE - SECOND;
const PATIENCE = 3 * SECOND;

let known: { frozen: string[]; askedAt: number } | undefined;
let lastAskedAt = 0;
/** Rises when this isolate changes the freeze, so that an answer already on its way is not kept. */
let changes = 0;

/** The tools that were frozen for every tenant at most five seconds ago. It rejects when that cannot be learnt. */
export async function frozenEverywhere(env: Env): Promise<string[]> {
  const askedAt = Date.now();
  const fresh = known && askedAt >= known.askedAt && askedAt - known.askedAt < MAX_AGE ? known : undefined;
  if (fresh && askedAt - lastAskedAt < ASK_AHEAD) return fresh.frozen;
  lastAskedAt = askedAt;
  const before = changes;
  const frozen = await ask(env);
  if (before === changes) known = { frozen, askedAt };
  return frozen;
}

/** Gives what is frozen afterwards. */
export async function changeDeploymentFreeze(env: Env, change: FreezeChange, by: Actor): Promise<string[]> {
  const frozen = await deploymentSettings(env).changeFreeze(change, by);
  known = undefined;
  changes++;
  checkLifted(frozen, change);
  return frozen;
}

/** An overloaded object queues its callers, and a write must be refused rather than wait in that queue. */
async function ask(env: Env): Promise<string[]> {
  const frozen = await within(PATIENCE, deploymentSettings(env).frozen());
  if (!frozen) throw new Error("The deployment's settings did not answer.");
  return frozen;
}
