import type { RegistryHit } from "../../connectors/remote/index.ts";
import { connectionTo } from "../../connectors/vault/connections.ts";
import type { Tool } from "../../core/connector.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import type { Scope, VaultAccess } from "../../core/scope.ts";
import { clip, counted, oneLine } from "../../lib/text.ts";
import type { Viewer } from "../../pipeline/selectors.ts";
import { firstThatFits, SEARCH_TOKENS } from "./budget.ts";
import { compare } from "./compare.ts";
import { hintsOf, rankServers, unaskedTools } from "./rank.ts";
import { type ServerStatus, statusOf } from "./readiness.ts";
import { registryHits } from "./registry-hits.ts";
import { offered } from "./resolve.ts";
import { schemaText } from "./schema-text.ts";
import { type Inventory, inventoriesOf, isOurs, serversInReach } from "./servers.ts";
import { type Detail, exampleCall, invocation, toolLine } from "./signature.ts";
import { type Source, sourcesOf, suggest } from "./suggest.ts";
import { typesOf } from "./types/index.ts";

const LONGEST_QUERY = 300;
const LONGEST_DESCRIPTION = 2000;
const MOST_TOOLS = 5;
const MOST_SERVERS = 2;
const MOST_FROM_REGISTRY = 4;
const MOST_SOURCES = 2;
const MOST_UNASKED = 2;

/** `sourced` is how many of the tools say where their ids come from. */
type Level = Detail & { sourced?: number };

/**
 * The levels of detail to try, richest first, until the reply fits. The arguments that a call needs are the last to go.
 */
const DETAILS: Level[] = [
  { summary: 80, optional: 4, types: true, sourced: 5 },
  { summary: 70, optional: 2, types: true, sourced: 5 },
  { summary: 60, optional: 1, sourced: 5 },
  { summary: 60, optional: 0, sourced: 5 },
  { summary: 60, optional: 0, sourced: 2 },
  { summary: 40, optional: 0, sourced: 1 },
  { summary: 24, optional: 0, sourced: 1 },
  { summary: 0, optional: 0, sourced: 1 },
  { summary: 0, optional: 0 },
];

/** A line that can be written at any level of detail. */
type Line = (detail: Level) => string;

export async function search(scope: Scope, args: { query?: string; compare?: boolean }): Promise<string> {
  const query = (args.query ?? "").trim().slice(0, LONGEST_QUERY);
  if (args.compare) return compare(scope, query);
  if (query === "") throw new InvalidArguments('query is empty. Say what you want to do, such as "list open issues".');
  const inventories = await inventoriesOf(scope, await serversInReach(scope));
  const [exact, ...namesakes] = offered(scope, inventories, query);
  if (exact) return describe(scope, inventories, exact, namesakes);

  const tools = suggest(scope, inventories, query, MOST_TOOLS);
  const theirs = inventories.filter(({ connector }) => !isOurs(connector));
  const [servers, registry] = await Promise.all([
    matchingServers(scope, theirs, query),
    registryHits(scope, query, MOST_FROM_REGISTRY, { hasOtherHits: tools.length > 0 }),
  ]);
  const toolLines = tools.map(
    ({ tool, sources }, at): Line =>
      (detail) => {
        const line = toolLine(tool, detail, theirs.length > 1);
        const shown = at < (detail.sourced ?? 0) ? sources.slice(0, at === 0 ? MOST_SOURCES : 1) : [];
        return shown.length > 0 ? `${line} (${sourcesText(shown)})` : line;
      },
  );
  const serverLines = [
    ...servers.map(serverLine),
    ...(await Promise.all(registry.hits.map((hit) => hitLine(scope, hit)))),
  ];
  const unlisted = theirs.flatMap(({ connector, problem }) => (problem ? connector.id : []));
  const unasked = tools.length === 0 ? unaskedTools(scope, inventories, query, MOST_UNASKED) : [];
  const footer = [
    toolLines.length + serverLines.length === 0 && "Nothing matches.",
    unasked.length > 0 && `Left out as destructive: ${clip(unasked.map(({ name }) => name).join(", "), 150)}.`,
    unlisted.length > 0 && `Not searched: ${clip(unlisted.join(", "), 80)} (see status).`,
    registry.problem,
    nextStep(tools.length > 0, servers, registry.hits),
  ];
  return firstThatFits(SEARCH_TOKENS, renderings(toolLines, serverLines, footer.filter(Boolean).join(" ")));
}

async function describe(scope: Scope, inventories: Inventory[], tool: Tool, namesakes: Tool[]): Promise<string> {
  const { scripts } = scope.deployment.config;
  const inventory = inventories.find(({ connector }) => connector === tool.connector);
  const sources = inventory ? sourcesOf(scope, inventory, hintsOf(inventory.table, tool)?.needs) : [];
  return [
    `${tool.name} [${[tool.connector.id, tool.effect, tool.route].filter(Boolean).join(", ")}]`,
    oneLine(tool.description, LONGEST_DESCRIPTION),
    scripts ? `\`\`\`ts\n${typesOf(scope, tool)}\n\`\`\`` : await schemaText(scope, tool),
    ...(sources.length > 0 ? [`Ids: ${sourcesText(sources)}.`] : []),
    ...namesakes.map(({ name, connector }) => `${connector.id} has a tool of this name too: ${name}.`),
    // The types already show the arguments, so an example would only repeat them.
    `Next: ${scripts ? "call(tool, arguments)" : exampleCall(tool)}`,
  ].join("\n");
}

function sourcesText(sources: Source[]): string {
  return Array.from(
    Map.groupBy(sources, ({ finder }) => finder.name),
    ([finder, found]) => `${found.map(({ argument }) => oneLine(argument, 64)).join(" and ")} from ${finder}`,
  ).join(", ");
}

/**
 * The servers that suit a query. A deployment's only server would match whatever its tools do, so it is shown only when
 * the query is its name.
 */
async function matchingServers(
  scope: VaultAccess & Viewer,
  inventories: Inventory[],
  query: string,
): Promise<ServerStatus[]> {
  const matching =
    inventories.length === 1
      ? inventories.filter(({ connector }) => connector.id.toLowerCase() === query.toLowerCase())
      : rankServers(inventories, ({ connector }) => ({ name: connector.id, description: connector.about }), query);
  return Promise.all(matching.slice(0, MOST_SERVERS).map((inventory) => statusOf(scope, inventory)));
}

function serverLine({ connector, tools, problem, readiness }: ServerStatus): Line {
  return labelled(connector.id, [!problem && counted(tools.length, "tool"), readiness], connector.about);
}

async function hitLine(scope: VaultAccess, { entry, connector, obstacle }: RegistryHit): Promise<Line> {
  const lacksKey = connector && !(await connectionTo(scope, connector)).ready;
  const labels = ["registry", entry.deprecated && "deprecated", obstacle, lacksKey && "needs a credential"];
  return labelled(entry.name, labels, entry.description);
}

function labelled(name: string, labels: (string | false | undefined)[], about: string): Line {
  const head = `server ${name} [${labels.filter(Boolean).join(", ")}]`;
  return ({ summary }) => (summary > 0 && about ? `${head} ${oneLine(about, summary)}` : head);
}

function nextStep(hasTools: boolean, servers: ServerStatus[], hits: RegistryHit[]): string {
  const server = servers[0]?.connector.id ?? hits.find(({ connector }) => connector)?.entry.name;
  if (hasTools)
    return `Next: call(tool, arguments), ${server ? "shapeshift(server), " : ""}or search a tool's name for its schema.`;
  if (server === undefined) return "Next: search with other words, or status() for the servers.";
  return `Next: ${invocation(servers[0]?.readiness === "needs a credential" ? "auth" : "shapeshift", { server })}`;
}

/** Ever shorter forms of the reply: first with less detail on each line, and only then with fewer lines. */
function* renderings(tools: Line[], servers: Line[], footer: string): Generator<string> {
  const render = (detail: Level, toolCount: number, serverCount: number): string =>
    [...[...tools.slice(0, toolCount), ...servers.slice(0, serverCount)].map((line) => line(detail)), footer].join(
      "\n",
    );
  for (const detail of DETAILS) yield render(detail, tools.length, servers.length);
  for (let count = servers.length; count >= Math.min(1, servers.length); count--)
    yield render({ summary: 0 }, tools.length, count);
  for (let count = tools.length - 1; count >= 0; count--) yield render({ summary: 0 }, count, 1);
  yield render({ summary: 0 }, 0, 0);
}
