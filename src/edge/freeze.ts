// Setting and lifting freezes, for the APIs and the pages.

import { actorOf, OPERATOR } from "../core/actor.ts";
import { TASK_TOOL, UNDO_TOOL } from "../core/own-names.ts";
import type { Deployment, Runtime } from "../core/scope.ts";
import { didYouMean } from "../lib/nearest.ts";
import { clip } from "../lib/text.ts";
import { changeDeploymentFreeze } from "../state/deployment-freeze.ts";
import { checkLifted, type FreezeChange, type Freezes, frozenIn, isFrozen } from "../state/freeze.ts";
import { forgetSnapshot } from "../state/snapshots.ts";
import { type Acting, tenantOf } from "../state/tenant-stub.ts";
import { checkParameters } from "./filters.ts";
import { HttpError } from "./http/http-error.ts";

const MOST_NAMED = 100;

/** What a PUT or a DELETE on a freeze asks for. */
export function changeAskedBy(deployment: Deployment, method: string, query: URLSearchParams): FreezeChange {
  checkParameters(query, ["tools"]);
  return changeOf(deployment, method === "PUT" ? "frozen" : "lifted", query.get("tools") ?? undefined);
}

/** `names` is a list of tools or patterns. One that would freeze nothing is refused, since it is surely a slip. */
export function changeOf(deployment: Deployment, to: FreezeChange["to"], names: string | undefined): FreezeChange {
  if (names === undefined) return { to };
  const tools = names
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (tools.length === 0) throw new HttpError(400, "tools is empty. Name some, or leave it out to mean every write.");
  if (tools.length > MOST_NAMED || tools.some((tool) => !/^[\w*?./:-]{1,200}$/.test(tool)))
    throw new HttpError(400, `tools is a list of up to ${MOST_NAMED} names or patterns, with commas between them.`);
  if (to === "frozen") for (const tool of tools) checkNamesWrite(deployment, tool);
  return { to, tools };
}

/** A remote server is not asked for its tools, because a freeze must work while it is down. */
function checkNamesWrite({ catalog, config, connectors }: Deployment, pattern: string): void {
  if (config.registry || connectors.some(({ traits }) => traits.listsLive)) return;
  const all = catalog.connectors.flatMap(({ tools }) => tools);
  const writes = [...all.flatMap(({ name, effect }) => (effect === "read" ? [] : name)), UNDO_TOOL, TASK_TOOL];
  if (isFrozen([pattern], writes)) return;
  const name = clip(pattern, 100);
  const why = all.some((tool) => isFrozen([pattern], [tool.name]))
    ? `${name} only reads, and a freeze stops only writes.`
    : `No tool is named ${name}.${didYouMean(pattern, writes)}`;
  throw new HttpError(400, `Nothing was frozen. ${why}`);
}

/** Gives what is frozen in the tenant afterwards. */
export async function freezeTenant(ref: Acting, change: FreezeChange): Promise<Freezes> {
  const freezes = await tenantOf(ref).changeFreeze(change, actorOf(ref.caller));
  forgetSnapshot(ref);
  checkLifted(ref.caller.id === OPERATOR ? frozenIn(freezes) : (freezes.owner ?? []), change);
  return freezes;
}

export function freezeDeployment({ env }: Pick<Runtime, "env">, change: FreezeChange): Promise<string[]> {
  return changeDeploymentFreeze(env, change, { key: OPERATOR });
}
