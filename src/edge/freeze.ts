// Setting and lifting freezes, for the APIs and the pages.

import { actorOf, OPERATOR } from "../core/actor.ts";
import { RUN_TOOL, TASK_TOOL, UNDO_TOOL } from "../core/own-names.ts";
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
function checkNamesWrite(deployment: Deployment, pattern: string): void {
  const { config, connectors, catalog } = deployment;
  const writes = knownWrites(deployment);
  if (isFrozen([pattern], writes)) return;
  const isRead = catalog.connectors.some(({ tools }) => tools.some(({ name }) => name === pattern));
  if (!isRead && (config.registry || connectors.some(({ traits }) => traits.listsLive))) return;
  const why = isRead
    ? `${pattern} only reads.`
    : `No write is named ${clip(pattern, 100)}.${didYouMean(pattern, writes)}`;
  throw new HttpError(400, `Nothing was frozen. ${why}`);
}

/** A warning of the frozen names that could not be checked, and so may stop nothing. */
export function doubtAbout(deployment: Deployment, frozen: string[]): string | undefined {
  const writes = frozen.length > 0 ? knownWrites(deployment) : [];
  const unknown = frozen.filter((pattern) => !isFrozen([pattern], writes));
  if (unknown.length === 0) return undefined;
  return `Check the spelling of ${unknown.join(", ")}: it stops a tool only if a remote server has one of that name.${didYouMean(unknown[0] ?? "", writes)}`;
}

function knownWrites({ catalog, config }: Deployment): string[] {
  const all = catalog.connectors.flatMap(({ tools }) => tools);
  return [
    ...all.flatMap(({ name, effect }) => (effect === "read" ? [] : name)),
    UNDO_TOOL,
    TASK_TOOL,
    ...(config.scripts ? [RUN_TOOL] : []),
  ];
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
