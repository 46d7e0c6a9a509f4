import type { Connector } from "../../core/connector.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { RecordSet } from "../../state/record-set.ts";
import { logUpstream } from "./listener.ts";
import type { ServerList } from "./lists.ts";
import { configuredName, nameApart, OURS } from "./names.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { localNameOf, operationOf, type RemoteTool, remoteTool } from "./tool.ts";

export interface Table {
  tools: ReadonlyMap<string, RemoteTool>;
  warnings: string[];
  /** The tables of the connectors that had first pick of names. One that could not be listed is `undefined`. */
  rivals: (ReadonlyMap<string, unknown> | undefined)[];
}

const tables = new WeakMap<ServerList, Table>();
/**
 * The tool names that each connector has given up to another. They are stored so that, while the other is down and
 * cannot be listed, calls meant for it do not reach this connector.
 */
const yielded = new RecordSet<string[]>("yielded_names");

/**
 * The server's tools under the names that callers use. The table is rebuilt only when the server's list changes, or the
 * tools of a connector that has first pick of names do.
 */
export async function tableOf(peer: Peer, list: ServerList): Promise<Table> {
  const { scope, connector } = peer;
  const { connectors } = scope.deployment;
  const position = connectors.indexOf(connector);
  const goesFirst = (other: Connector, index: number): boolean => !other.traits.listsLive || index < position;
  const rivals = await Promise.all(
    connectors.filter(goesFirst).map((other) => Promise.resolve(other.tools(scope)).catch(() => undefined)),
  );
  const known = tables.get(list);
  const isSame = (rival: Table["rivals"][number], index: number): boolean =>
    rival === rivals[index] || (rival?.size === 0 && rivals[index]?.size === 0);
  if (known?.rivals.every(isSame)) return known;

  const isBlind = rivals.includes(undefined);
  const before = new Set(isBlind ? (await yielded.get(scope, connector.id))?.meta : []);
  const isTaken = (name: string): boolean =>
    OURS.test(name) || before.has(name) || rivals.some((rival) => rival?.has(name));
  const { tools, warnings, givenUp } = build(peer, list, isTaken);
  if (givenUp.length > 0 && !isBlind) await yielded.put(scope, connector.id, { meta: givenUp.slice(0, 1000) });
  for (const message of warnings) await logUpstream(peer, "warning", { message });
  const table = { tools, warnings: [...list.warnings, ...warnings], rivals };
  tables.set(list, table);
  return table;
}

function build(
  peer: Peer,
  { items, tasks }: ServerList,
  isTaken: (name: string) => boolean,
): Omit<Table, "rivals"> & { givenUp: string[] } {
  const { connector } = peer;
  const { config, id } = connector;
  const redactor = redactorOf(peer);
  const upstreamNames = items.map(({ name }) => String(name));
  const wantedName = (name: string): string => configuredName(config, name);
  const offered = items.filter(({ name }) => operationOf(config, String(name)));
  const wanted = new Set(offered.map(({ name }) => wantedName(String(name))));
  // A name that the operator chose outranks the same name from the server.
  const chosen = new Set(upstreamNames.filter((name) => localNameOf(config, name) !== name).map(wantedName));
  const tools = new Map<string, RemoteTool>();
  const givenUp: string[] = [];
  const warnings = Object.keys(config.operations ?? {})
    .filter((name) => !upstreamNames.includes(name))
    .map(
      (name) => `The config of ${id} names ${name}, which the server does not list.${didYouMean(name, upstreamNames)}`,
    );
  for (const item of offered) {
    const own = String(item.name);
    let name = wantedName(own);
    if (isTaken(name) || tools.has(name) || (chosen.has(name) && localNameOf(config, own) === own)) {
      givenUp.push(name);
      name = nameApart(id, name, (other) => isTaken(other) || tools.has(other) || wanted.has(other));
    }
    try {
      tools.set(name, remoteTool(connector, item, { name, tasks, redactor }));
    } catch {
      warnings.push(`Of the tools of ${id}, ${JSON.stringify(own)} is skipped: a reference in its schema is broken.`);
    }
  }
  return { tools, warnings, givenUp };
}
