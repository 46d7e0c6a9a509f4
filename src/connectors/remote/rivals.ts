// Which connectors have first pick of a server's tool names.

import { programOf } from "../../core/config/local.ts";
import type { Connector } from "../../core/connector.ts";
import type { Deployment } from "../../core/scope.ts";
import { isSafeName } from "../../lib/tool-alias.ts";
import { firstNames, nameApart } from "./names.ts";

/** An alias keeps this much of the start of a name that is too long. */
const KEPT_START = 32;

const known = new WeakMap<Connector, Connector[]>();

/**
 * The compiled connectors, and the servers before this one. Listing a program starts it, so one is left out where the
 * prefixes or the lock show that the two can have no name in common.
 */
export function rivalsOf(deployment: Deployment, connector: Connector): Connector[] {
  const { connectors } = deployment;
  const position = connectors.indexOf(connector);
  const goesFirst = (other: Connector, index: number): boolean =>
    !other.traits.listsLive ||
    (index < position && (!programOf(other.config) || mayClash(deployment, connector, other)));
  const rivals = known.get(connector) ?? connectors.filter(goesFirst);
  known.set(connector, rivals);
  return rivals;
}

function mayClash(deployment: Deployment, one: Connector, other: Connector): boolean {
  const theirs = startsOf(deployment, other);
  return startsOf(deployment, one).some((ours) =>
    theirs.some((each) => each.startsWith(ours) || ours.startsWith(each)),
  );
}

/** Every name that a server's tool can get, also after giving way to another, starts with one of these. */
function startsOf({ catalog }: Deployment, { id, config }: Connector): string[] {
  const pinned = catalog.connectors.find((each) => each.id === id)?.pins?.map(([name]) => name);
  const names = pinned && [...firstNames(config, pinned, () => false).values()].map(({ name }) => name);
  // When the names are unknown, or some will become aliases, only the prefix is sure to be in them.
  const wanted = names?.every(isSafeName) ? names : [config.prefix ?? ""];
  return wanted
    .flatMap((name) => [name, nameApart(id, name, () => false)])
    .map((name) => name.slice(0, KEPT_START).toLowerCase());
}
