import { type Connector, namesOf, type Tool, type ToolTable, toolNamed } from "../../core/connector.ts";
import { fitsGlob } from "../../lib/glob.ts";
import { type JsonObject, toText } from "../../lib/json.ts";
import { didYouMean } from "../../lib/nearest.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { isSafeName } from "../../lib/tool-alias.ts";
import { RecordSet } from "../../state/record-set.ts";
import { isWidgetOnly } from "./declarations.ts";
import { logUpstream } from "./listener.ts";
import { keptListOf, type ServerList, serverListOf } from "./lists.ts";
import { firstNames, keysAmong, type Naming, nameApart, OURS, withAliases } from "./names.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { alertOfDrift, type Drift, driftIn, driftWarning, heldBackNote } from "./pins.ts";
import { rivalsOf } from "./rivals.ts";
import { operationOf, type RemoteTool, remoteTool } from "./tool.ts";

export interface Table {
  tools: ReadonlyMap<string, RemoteTool>;
  warnings: string[];
  /** The tables of the connectors that had first pick of names. One that could not be listed is `undefined`. */
  rivals: (ToolTable | undefined)[];
  /** The lists of the servers after this one, if it has aliases, which must leave those servers their names. */
  later?: (ServerList | undefined)[];
}

/** The servers after this one in the config. One for which the caller has no credential is `undefined`. */
type LaterPeers = () => Promise<(Peer | undefined)[]>;

interface Neighbours {
  /** The tools of a connector that has first pick of names. */
  toolsOf(rival: Connector): ToolTable | Promise<ToolTable>;
  laterPeers: LaterPeers;
}

const MOST_TOLD = 20;

const tables = new WeakMap<ServerList, Table>();
/**
 * The tool names that each connector has given up to another. They are stored so that, while the other is down and
 * cannot be listed, calls meant for it do not reach this connector.
 */
const yielded = new RecordSet<string[]>("yielded_names");

/**
 * The server's tools under the names that callers use. The table is rebuilt only when the server's list changes, or the
 * tools of a connector whose names it must avoid do.
 */
export async function tableOf(peer: Peer, list: ServerList, neighbours: Neighbours): Promise<Table> {
  const { laterPeers } = neighbours;
  const { scope, connector } = peer;
  const { config } = connector;
  const rivals = await Promise.all(
    rivalsOf(scope.deployment, connector).map((other) =>
      Promise.resolve(neighbours.toolsOf(other)).catch(() => undefined),
    ),
  );
  const known = tables.get(list);
  const isSame = (rival: Table["rivals"][number], index: number): boolean =>
    rival === rivals[index] || (rival?.size === 0 && rivals[index]?.size === 0);
  if (known?.rivals.every(isSame) && !(await hasLaterChanged(known, laterPeers))) return known;

  const drifts = driftIn(scope.deployment.catalog, connector.id, list.items);
  // A new tool gets no name, so that it cannot take the alias of one that the lock has.
  const named = list.items.filter((item) => !drifts.get(toText(item.name))?.isNew || isWidgetOnly(item));
  const upstreamNames = namesIn({ items: named });
  const isBlind = rivals.includes(undefined);
  const before = new Set(isBlind ? (await yielded.get(scope, connector.id))?.meta : []);
  const isTaken = (name: string): boolean =>
    OURS.test(name) || before.has(name) || rivals.some((rival) => rival && toolNamed(rival, name));
  let namings = firstNames(config, upstreamNames, isTaken);
  if (!isBlind) await recordYielded(peer, connector.id, [...namings.values()]);

  let later: Table["later"];
  if (namings.values().some(({ name }) => !isSafeName(name))) {
    const peers = await laterPeers();
    later = await Promise.all(peers.map((each) => each && serverListOf(each, "tools", "aside").catch(() => undefined)));
    const record = `${connector.id} aliases`;
    const isPartial = isBlind || later.includes(undefined);
    namings = withAliases(config, upstreamNames, namings, [
      ...rivals.flatMap((rival) => [...(rival?.values() ?? [])].flatMap(namesOf)),
      ...peers.flatMap((each, index) => namesWantedBy(each, later?.[index])),
      ...((isPartial && (await yielded.get(scope, record))?.meta) || []),
    ]);
    const aliased = [...namings.values()].filter(({ formerName }) => formerName !== undefined);
    await recordYielded(peer, record, aliased);
  }
  const { tools, warnings } = toolsOf(connector, list, namings, redactorOf(peer), drifts);
  const told = worthTelling(connector, list, drifts);
  for (const message of [...told.slice(0, MOST_TOLD).map((drift) => driftWarning(connector.id, drift)), ...warnings])
    await logUpstream(peer, "warning", { message });
  alertOfDrift(peer, told);
  const held = told.length > 0 ? [heldBackNote(connector.id, told.length)] : [];
  const table = { tools, warnings: [...held, ...list.warnings, ...warnings], rivals, later };
  tables.set(list, table);
  return table;
}

/** The other connectors, as far as the command line could list them. */
export interface Company {
  /** The tools of those that have first pick of names. */
  rivals: Tool[];
  later: { connector: Connector; items: JsonObject[] }[];
}

/** A server's tools under the names that `tableOf` would give them, for the command line. */
export function toolsAmong(
  connector: Connector,
  items: JsonObject[],
  redactor: Redactor,
  { rivals, later }: Company = { rivals: [], later: [] },
): Table["tools"] {
  const { config } = connector;
  const upstreamNames = namesIn({ items });
  const taken = new Set(rivals.flatMap(namesOf));
  const namings = firstNames(config, upstreamNames, (name) => OURS.test(name) || taken.has(name));
  const others = [...taken, ...later.flatMap((each) => namesWantedBy(each, each))];
  return toolsOf(connector, { items, tasks: "none" }, withAliases(config, upstreamNames, namings, others), redactor)
    .tools;
}

/** Only copies that this isolate already has are looked at, so that a server which is down does not hold up a call. */
async function hasLaterChanged({ later }: Table, laterPeers: LaterPeers): Promise<boolean> {
  if (!later?.length) return false;
  const lists = (await laterPeers()).map((peer) => peer && keptListOf(peer, "tools"));
  return lists.some((list, index) => list !== undefined && list !== later[index]);
}

/** The names that a later server's tools may get. Its table cannot be asked, because that depends on this one. */
function namesWantedBy(
  peer: Pick<Peer, "connector"> | undefined,
  list: Pick<ServerList, "items"> | undefined,
): string[] {
  if (!peer || !list) return [];
  const { config, id } = peer.connector;
  const namings = firstNames(config, namesIn(list), () => false);
  return [...namings.values()].flatMap(({ name }) => [name, nameApart(id, name, () => false)]);
}

async function recordYielded({ scope }: Peer, record: string, namings: Naming[]): Promise<void> {
  const names = namings.flatMap(({ givenUp }) => givenUp ?? []);
  if (names.length > 0) await yielded.put(scope, record, { meta: names.slice(0, 1000) });
}

/** A tool that would not be offered anyway is no news. */
function worthTelling({ config }: Connector, list: Pick<ServerList, "items">, drifts: Map<string, Drift>): Drift[] {
  const keysOf = keysAmong(config, namesIn(list));
  return [...drifts].flatMap(([name, drift]) =>
    operationOf(config, name, keysOf) && !isWidgetOnly(drift.item) ? drift : [],
  );
}

function namesIn({ items }: Pick<ServerList, "items">): string[] {
  return items.map(({ name }) => toText(name));
}

function toolsOf(
  connector: Connector,
  { items, tasks }: Pick<ServerList, "items" | "tasks">,
  namings: Map<string, Naming>,
  redactor: Redactor,
  drifts = new Map<string, Drift>(),
): Pick<Table, "tools" | "warnings"> {
  const { config, id } = connector;
  const upstreamNames = namesIn({ items });
  const keysOf = keysAmong(config, upstreamNames);
  const keys = new Set(upstreamNames.flatMap((name) => [name, ...keysOf(name)]));
  // The model reads warnings too, so none names a widget's tool.
  const shown = namesIn({ items: items.filter((item) => !isWidgetOnly(item)) });
  const warnings = Object.keys(config.operations ?? {})
    .filter((name) => !keys.has(name) && ![...keys].some((key) => fitsGlob(name, key)))
    .map((name) => `The config of ${id} names ${name}, which the server does not list.${didYouMean(name, shown)}`);
  const tools = new Map<string, RemoteTool>();
  for (const item of items) {
    const naming = namings.get(toText(item.name));
    try {
      const isHeld = drifts.has(toText(item.name));
      if (naming) tools.set(naming.name, remoteTool(connector, item, { ...naming, keysOf, tasks, redactor, isHeld }));
    } catch {
      const problem = `${JSON.stringify(item.name)} is skipped: a reference in its schema is broken.`;
      if (!isWidgetOnly(item)) warnings.push(`Of the tools of ${id}, ${problem}`);
    }
  }
  return { tools, warnings };
}
