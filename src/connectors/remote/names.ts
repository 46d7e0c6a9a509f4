import type { ConnectorConfig } from "../../core/config/types.ts";
import { aliasOf, hashedAliasOf, isSafeName } from "../../lib/tool-alias.ts";
import { type KeysOf, localNameOf, operationOf } from "./tool.ts";

/** The prefix of toolweir's own tools, which no server's tool may have. */
export const OURS = /^toolweir_/i;

/** What callers call one of a server's tools. */
export interface Naming {
  name: string;
  /** The name that it would have if clients accepted every name. Absent when that is `name`. */
  formerName?: string;
  /** The name that it wanted, if another tool has it. */
  givenUp?: string;
}

type Test = (name: string) => boolean;

/**
 * Gives the aliases under which `operations` may name each of a server's tools. An alias that could also mean another
 * of them is not one, so that an entry never reaches a tool that it was not written for.
 */
export function keysAmong({ prefix = "" }: ConnectorConfig, upstreamNames: string[]): KeysOf {
  const isShared = sharedAmong(upstreamNames.map((name) => aliasOf(prefix + name)));
  const listed = new Set(upstreamNames);
  return (upstreamName) => {
    const name = prefix + upstreamName;
    if (isSafeName(name)) return [];
    const aliases = [hashedAliasOf(name), ...(isShared(aliasOf(name)) ? [] : [aliasOf(name)])];
    return aliases.map((alias) => alias.slice(prefix.length)).filter((key) => !listed.has(key));
  };
}

/** The name that the config gives each tool that it offers, or another where that is taken. It may not be safe. */
export function firstNames(config: ConnectorConfig, upstreamNames: string[], isTaken: Test): Map<string, Naming> {
  const keysOf = keysAmong(config, upstreamNames);
  const isRenamed = (own: string): boolean => localNameOf(config, own, keysOf) !== own;
  const wantedName = (own: string): string => (config.prefix ?? "") + localNameOf(config, own, keysOf);
  const offered = upstreamNames.filter((own) => operationOf(config, own, keysOf));
  const wanted = new Set(offered.map(wantedName));
  // A name that the operator chose outranks the same name from the server.
  const chosen = new Set(offered.filter(isRenamed).map(wantedName));
  const given = new Set<string>();
  const isUsed = (name: string): boolean => isTaken(name) || given.has(name);
  const namings = new Map<string, Naming>();
  for (const own of offered) {
    const first = wantedName(own);
    const yields = isUsed(first) || (chosen.has(first) && !isRenamed(own));
    const name = yields ? nameApart(config.id, first, (other) => isUsed(other) || wanted.has(other)) : first;
    given.add(name);
    namings.set(own, { name, givenUp: yields ? first : undefined });
  }
  return namings;
}

/**
 * Gives an alias to each tool whose name is not safe. A real name always outranks an alias, and where two tools would
 * share an alias neither gets it, so the order of the server's list never matters. `others` are the names in use
 * elsewhere. Rules ignore letter case, so names that differ only in case clash.
 */
export function withAliases(
  { id, prefix = "" }: ConnectorConfig,
  upstreamNames: string[],
  namings: Map<string, Naming>,
  others: string[],
): Map<string, Naming> {
  // The names of hidden tools count, or a call meant for one would reach another tool.
  const names = upstreamNames.map((own) => namings.get(own)?.name ?? prefix + own);
  const used = new Set([...names, ...upstreamNames.map((own) => prefix + own), ...others].map(folded));
  const isShared = sharedAmong(names.map(aliasOf));
  const aliased = new Map(namings);
  for (const [own, { name: formerName }] of namings) {
    if (isSafeName(formerName)) continue;
    const source = OURS.test(aliasOf(formerName)) ? nameApart(id, formerName, () => false) : formerName;
    const wanted = aliasOf(source);
    let name = isShared(wanted) ? hashedAliasOf(source) : wanted;
    for (let count = 1; used.has(folded(name)); count++)
      name = hashedAliasOf(count === 1 ? source : `${source}_${count}`);
    used.add(folded(name));
    aliased.set(own, { name, formerName, givenUp: name === wanted ? undefined : wanted });
  }
  return aliased;
}

/** A name for a tool or prompt whose own is taken: `<connector>_<name>`, with a number added if that is taken too. */
export function nameApart(connectorId: string, name: string, isTaken: Test): string {
  const qualified = `${connectorId.toLowerCase().replace(/[^a-z0-9_]/g, "_")}_${name}`.replace(OURS, "remote_$&");
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? qualified : `${qualified}_${count}`;
    if (!isTaken(candidate)) return candidate;
  }
}

function sharedAmong(names: string[]): Test {
  const groups = Map.groupBy(names, folded);
  return (name) => (groups.get(folded(name))?.length ?? 0) > 1;
}

function folded(name: string): string {
  return name.toLowerCase();
}
