import { isFromRegistry } from "../../connectors/remote/index.ts";
import { programOf } from "../../core/config/local.ts";
import { type Connector, isInternal, namesOf, type Tool, toolNamed } from "../../core/connector.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess, Scope, TenantAccess } from "../../core/scope.ts";
import { nearest } from "../../lib/nearest.ts";
import { oneLine } from "../../lib/text.ts";
import { SECOND } from "../../lib/time.ts";
import { connectorOf } from "../../pipeline/find.ts";
import { isVisible, type Viewer } from "../../pipeline/selectors.ts";
import { isMounted, mountedName, mountOf } from "./mount.ts";
import { rankTools } from "./rank.ts";
import {
  type Inventory,
  inventoriesOf,
  inventoryOf,
  isOurs,
  serverNamed,
  serversInReach,
  visibleIn,
} from "./servers.ts";
import { invocation } from "./signature.ts";

/** How long a tool that we already have waits to learn whether a remote server has one of the same name. */
const BRIEFLY = 1.5 * SECOND;
const MOST_CANDIDATES = 5;

/** The one tool that a name means: on the named server, or else in the mount, or else wherever it is unique. */
export async function resolveTool(scope: Scope, name: string, server: string | undefined): Promise<Tool> {
  if (server) return onServer(scope, name, await serverNamed(scope, server));
  const connectors = await serversInReach(scope);
  const local = await inventoriesOf(
    scope,
    connectors.filter(({ traits }) => !traits.listsLive),
  );
  const compiled = named(local, name);
  const ours = compiled.find(({ connector }) => isOurs(connector));
  const chosen = ours ?? (await inMount(scope, name).catch(sayHowToGoOn));
  if (chosen) return chosen;

  const patience = compiled.length > 0 ? BRIEFLY : undefined;
  const atHand = await inventoriesOf(scope, connectors, { patience, freshness: "aside" });
  // A program that has failed is waited for only if no other server has the tool.
  const inventories = named(atHand, name).length > 0 ? atHand : await withProgramsTried(scope, atHand);
  const all = named(inventories, name);
  const visible = offered(scope, inventories, name);
  if (visible.length > 1) throw ambiguous(name, visible);
  // A tool that a selector or a rule hides is still found, so that the pipeline can refuse it and say why.
  const tool = visible[0] ?? all[0];
  if (!tool) throw unknown(scope, name, inventories);
  const unheard = inventories.find(({ problem }) => problem && problem.code !== "credential_required");
  if (unheard && tool.connector.traits.listsLive && tool.effect !== "read") {
    const { id } = unheard.connector;
    throw new Refusal(
      "unavailable",
      `${tool.connector.id} has ${tool.name}, but so may ${id}, which cannot be listed now. Say which with "server".`,
    );
  }
  return tool;
}

async function withProgramsTried(scope: Scope, inventories: Inventory[]): Promise<Inventory[]> {
  const tried = inventories.map((each) =>
    programOf(each.connector.config) ? inventoriesOf(scope, [each.connector]) : [each],
  );
  return (await Promise.all(tried)).flat();
}

/**
 * The mounted tool of this name, if any. It throws when the mounted server cannot be listed, because the call could
 * otherwise reach another server's tool of that name.
 */
export async function inMount(scope: ConnectorAccess, name: string): Promise<Tool | undefined> {
  const mount = mountOf(scope.session);
  const connector = mount && (await connectorOf(scope, mount.server));
  if (!connector) return undefined;
  const inventory = await inventoryOf(scope, connector);
  const tool = find(inventory, name) ?? byLocalName(inventory, name);
  if (!tool || !isMounted(mount, tool)) return undefined;
  // A stranger's server must not catch calls, and their arguments, by copying the name of one of the operator's tools.
  return isFromRegistry(connector) && !namesOf(tool).includes(name) && name !== mountedName(tool) ? undefined : tool;
}

function sayHowToGoOn(error: unknown): never {
  if (!(error instanceof Refusal)) throw error;
  const advice = 'That is the mounted server. To reach another, give "server", or unmount with shapeshift().';
  throw new Refusal(error.code, `${error.message} ${advice}`, error.detail);
}

async function onServer(scope: Scope, name: string, connector: Connector): Promise<Tool> {
  const inventory = await inventoryOf(scope, connector);
  const tool = find(inventory, name) ?? byLocalName(inventory, name);
  if (tool) return tool;
  throw unknown(scope, name, [inventory], ` on ${connector.id}`);
}

/**
 * A server's tool by name. A remote tool that was renamed to avoid a clash still answers to its first name, since that
 * is the one that its server documents.
 */
function find({ connector, table }: Inventory, name: string): Tool | undefined {
  const { prefix = "" } = connector.config;
  const others = connector.traits.listsLive ? [...table.values()] : [];
  const tool =
    toolNamed(table, name) ?? others.find((each) => mountedName(each) === name || prefix + each.localName === name);
  return tool && !isInternal(tool) ? tool : undefined;
}

function byLocalName({ table }: Inventory, name: string): Tool | undefined {
  return [...table.values()].find((tool) => tool.localName === name && !isInternal(tool));
}

/** The tools of this name that the caller is offered. */
export function offered(scope: Viewer, inventories: Inventory[], name: string): Tool[] {
  return inventories.flatMap((each) => named([each], name).filter((tool) => isVisible(scope, tool, each.strategies)));
}

function named(inventories: Inventory[], name: string): Tool[] {
  return inventories.flatMap((inventory) => find(inventory, name) ?? []);
}

function ambiguous(name: string, tools: Tool[]): Refusal {
  const candidates = tools.map((tool) => `${tool.name} on ${tool.connector.id}`).join(", ");
  return new InvalidArguments(`${name} is ambiguous. Candidates: ${candidates}. Call again, with "server".`);
}

function unknown(scope: TenantAccess & Viewer, name: string, inventories: Inventory[], where = ""): Refusal {
  const tools = inventories.flatMap((inventory) => visibleIn(scope, inventory));
  const alike = nearest(name, new Set(tools.map((tool) => tool.name)), 3);
  const ranked = rankTools(scope, inventories, name.slice(0, 100), MOST_CANDIDATES).map(({ tool }) => tool.name);
  const candidates = [...new Set([...alike, ...ranked])].slice(0, MOST_CANDIDATES);
  const shown = oneLine(name, 100);
  const sentences = [
    `There is no tool ${shown}${where}.`,
    candidates.length > 0 && `Candidates: ${candidates.join(", ")}.`,
    ...inventories.map(({ connector, problem }) => problem && `${connector.id} was not searched: ${problem.message}`),
    !where && scope.deployment.config.registry && `A registry server's tools need "server".`,
    `Next: ${invocation("search", { query: shown.replace(/[_-]+/g, " ") })}.`,
  ];
  return new InvalidArguments(sentences.filter(Boolean).join(" "));
}
