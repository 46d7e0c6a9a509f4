// `toolweir lock` and `toolweir diff`.

import { renameSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { CHANGE_KINDS, type Change, changesBetween, isHeldBack } from "../../compile/lock/changes.ts";
import { LOCK_FILE, type Lock, lockText, readLock } from "../../compile/lock/file.ts";
import { UserError } from "../../compile/user-error.ts";
import { createDeployment } from "../../deployment.ts";
import { counted, oneLine } from "../../lib/text.ts";
import { knownAmong } from "../../pipeline/policy/known.ts";
import type { KnownTools } from "../../strategy/check.ts";
import { AdminClient } from "../admin-client.ts";
import { fixedToolsOf } from "../listing.ts";
import type { SourceOptions } from "../options.ts";
import { type ListedServer, listServers } from "../remote-servers.ts";
import {
  CONFIG_FILE,
  compileSource,
  isGuest,
  lockPathOf,
  type Project,
  resolveSource,
  type Source,
} from "../source.ts";
import { type StaleRule, staleRulesAt } from "./stale-rules.ts";
import { todaysLock } from "./today.ts";

const HEADINGS: Record<Change["kind"], string> = {
  breaking: "Breaking",
  exposed: "Newly exposed",
  harmless: "Harmless",
};

interface Survey {
  path: string;
  project: Project;
  servers: Map<string, ListedServer>;
  today: Lock;
  /** The warnings that came from listing the remote servers. */
  warnings: string[];
}

export async function lock(options: SourceOptions): Promise<void> {
  const { path, project, today, warnings } = await survey(options, "are locked as they were");
  for (const warning of warnings) console.error(`Warning: ${warning}`);
  if (today.size === 0) throw new UserError("No tools could be listed, so nothing was written.");
  const changes = project.lock ? changesBetween(project.lock, today) : [];
  // A `dev` that watches the file must never read half of it.
  writeFileSync(`${path}.${process.pid}`, lockText(today));
  renameSync(`${path}.${process.pid}`, path);
  const count = [...today.values()].reduce((sum, { tools }) => sum + Object.keys(tools).length, 0);
  console.log([...sections(changes), `Locked ${counted(count, "tool")} in ${relative(".", path)}.`].join("\n\n"));
}

export async function diff(options: SourceOptions & { json?: boolean; url?: string }): Promise<void> {
  const admin = options.url === undefined ? undefined : new AdminClient(options.url);
  const { path, project, servers, today, warnings } = await survey(options, "are not compared");
  if (!project.lock) throw new UserError(`There is no ${relative(".", path)}. Run toolweir lock to write it.`);
  const changes = changesBetween(project.lock, today);
  const stale = admin && (await staleRulesAt(admin, { known: knownToday(project, servers), changes }));
  if (changes.length > 0 || stale?.length) process.exitCode = 1;
  if (options.json) {
    const ofKind = (kind: Change["kind"]): object[] =>
      changes.flatMap(({ kind: its, lost: _ours, ...change }) => (its === kind ? change : []));
    const [breaking, exposed, harmless] = CHANGE_KINDS.map(ofKind);
    return console.log(
      JSON.stringify({ breaking, newly_exposed: exposed, harmless, tenants: stale, warnings }, null, 2),
    );
  }
  for (const warning of warnings) console.error(`Warning: ${warning}`);
  const unlisted = unlistedIn(project.config, servers);
  const except = unlisted.length > 0 ? `, leaving aside ${unlisted.join(" and ")}, which could not be checked` : "";
  const next = changes.some(isHeldBack)
    ? "New tools and arguments are held back until toolweir lock accepts them."
    : "Run toolweir lock to bring the lock up to date.";
  const verdict =
    changes.length === 0
      ? `Nothing differs from ${relative(".", path)}${except}.`
      : `${counted(changes.length, "change")}. ${next}`;
  console.log([...sections(changes), ...(stale ? [staleSection(stale, except)] : []), verdict].join("\n\n"));
}

/** The lock of a new project. A server that cannot be listed is left out, with a warning in the project's report. */
export async function firstLock(project: Project): Promise<string> {
  const consequence = "are not pinned until you run toolweir lock";
  return lockText(todaysLock(project, await listServers(project, { required: false, consequence })));
}

async function survey(options: SourceOptions, consequence: string): Promise<Survey> {
  const given = resolveSource(options);
  if (isGuest(given)) {
    throw new UserError(`The ${LOCK_FILE} of this folder is that of its ${CONFIG_FILE}, so name no other source.`);
  }
  const path = lockPathOf(given);
  const project = await compileSource(await underLockedId(given, path), { acceptsAll: true, lockFile: path });
  const earlier = project.report.warnings.length;
  const servers = await listServers(project, { required: options.mcp !== undefined, consequence });
  return {
    path,
    project,
    servers,
    today: todaysLock(project, servers),
    warnings: project.report.warnings.slice(earlier),
  };
}

/** A description's id comes from its file's name, and the next version's file may have another. */
async function underLockedId(source: Source, path: string): Promise<Source> {
  const [id, other] = (source.plan?.openapi && !source.plan.api && (await readLock(path))?.keys()) || [];
  return source.plan && id !== undefined && other === undefined ? { ...source, plan: { ...source.plan, id } } : source;
}

function knownToday({ config, catalog }: Project, servers: Survey["servers"]): KnownTools {
  const { connectors } = createDeployment(config, catalog);
  const tools = connectors.flatMap((connector) => fixedToolsOf(servers.get(connector.id)?.connector ?? connector));
  return knownAmong(tools, unlistedIn(config, servers).length > 0 || config.registry !== undefined);
}

function unlistedIn({ connectors }: Project["config"], servers: Survey["servers"]): string[] {
  return connectors.flatMap(({ id, mcp }) => (mcp !== undefined && !servers.has(id) ? id : []));
}

/** Names come from descriptions and servers, so none may start a line of its own or move the cursor. */
const line = (text: string): string => `  ${oneLine(text, 400)}`;

function sections(changes: Change[]): string[] {
  return CHANGE_KINDS.flatMap((kind) => {
    const lines = changes.filter((each) => each.kind === kind).map(({ tool, change }) => line(`${tool}: ${change}`));
    return lines.length > 0 ? [`${HEADINGS[kind]} (${lines.length})`, ...lines].join("\n") : [];
  });
}

function staleSection(stale: StaleRule[], except: string): string {
  if (stale.length === 0) return `Every tenant's rules still apply${except}.`;
  return [
    "Rules that would stop applying. One that names what is gone refuses every write until it is corrected.",
    ...stale.map(({ tenant, key, line: at, problem }) =>
      line(`${tenant}${key ? `, key ${key}` : ""}, line ${at}: ${problem}`),
    ),
  ].join("\n");
}
