import { activeDeployment } from "../../core/active.ts";
import { aliasOf, isSafeName } from "../../lib/tool-alias.ts";
import type { AttemptRow, Attempts } from "./attempts.ts";

const LATEST_OF_EACH_TOOL = `seq IN (SELECT max(seq) FROM attempts WHERE instr(entry, '"request":') GROUP BY tool)`;

/**
 * The names of each tool in the history, by the name in its rows. A remote tool with an alias has older rows under its
 * former name, and a search by either name must find both.
 */
export function spellingsIn(attempts: Attempts): Map<string, string[]> {
  const spellings = new Map(attempts.tools().map((tool) => [tool, [tool]]));
  for (const [tool, names] of spellings) if (!spellings.has(aliasOf(tool))) names.push(aliasOf(tool));
  for (const row of attempts.each(LATEST_OF_EACH_TOOL)) {
    const former = formerNameIn(row);
    if (former === undefined) continue;
    for (const name of [row.tool, former]) if (spellings.has(name)) spellings.set(name, [row.tool, former]);
  }
  return spellings;
}

/** A remote call's request is "connector: name", with the server's own name for the tool. */
function formerNameIn({ tool, entry }: AttemptRow): string | undefined {
  const { connector, request = "" } = JSON.parse(entry) as { connector: string; request?: string };
  const own = /^\S+: (?:.* )?(\S+)$/.exec(request)?.[1];
  const { prefix = "" } = activeDeployment().config.connectors.find(({ id }) => id === connector) ?? {};
  return own !== undefined && isSafeName(tool) && !isSafeName(prefix + own) ? prefix + own : undefined;
}
