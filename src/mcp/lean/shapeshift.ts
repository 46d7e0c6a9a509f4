import { isPackage, isRemote, registryConnectors } from "../../connectors/remote/index.ts";
import type { Connector, Tool } from "../../core/connector.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess, Scope } from "../../core/scope.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { counted, oneLine } from "../../lib/text.ts";
import { firstThatFits } from "./budget.ts";
import { isChosenBy, mountOf, setMount } from "./mount.ts";
import { costOf, statusOf } from "./readiness.ts";
import { schemaText } from "./schema-text.ts";
import { inventoryOf, mountedServer, serverNamed, warningsOf } from "./servers.ts";
import { type Detail, exampleCall, invocation, requiredOf, toolLine } from "./signature.ts";

const TOKENS = 1500;
const MOST_CHOICES = 200;
const LONGEST_CHOICE = 200;
const MOST_WITH_SCHEMAS = 5;
/** No line costs less than about ten tokens, so no more than this can fit, and no more schemas are parsed. */
const MOST_LINES = 150;
const MOST_TAGS = 30;
/**
 * Above this many mounted tools, the reply suggests mounting fewer. Several clients stop at 40 tools, and five are
 * ours.
 */
const COMFORTABLE = 35;

const DETAILS: Detail[] = [
  { summary: 100, optional: 12, types: true },
  { summary: 70, optional: 4, types: true },
  { summary: 50, optional: 1 },
  { summary: 0, optional: 0 },
];

interface Shift {
  server?: string;
  keep?: boolean;
  tools?: string[];
}

/**
 * Mounts a server and gives its tools' signatures, or unmounts if no server is named. The mount changes only once the
 * new one is known to work.
 */
export async function shapeshift(scope: Scope, { server, keep, tools: given }: Shift): Promise<string> {
  const choices = given?.length ? given : undefined;
  if (!server?.trim()) {
    if (choices) throw new InvalidArguments("tools needs a server. With neither, shapeshift unmounts.");
    return unmount(scope, keep);
  }
  const connector = await serverNamed(scope, server);
  if (isRemote(connector)) await connector.mount(scope);
  const status = await statusOf(scope, await inventoryOf(scope, connector));
  if (!status.connection.ready) {
    const next = invocation("auth", { server: connector.id });
    throw new Refusal(
      "credential_required",
      `${connector.id} needs a credential, so it was not mounted. Next: ${next}.`,
    );
  }
  const tools = choose(status.tools, choices, connector);
  const size = `${counted(tools.length, "tool")}, ${costOf(scope.deployment, status, tools).text} tokens`;
  const head = scope.session
    ? `Mounted ${connector.id} (${size}). They join your tool list, and call runs them even if it does not refresh.`
    : `${connector.id} is ready (${size} if listed). The tool list stays as it is: use call, with "server".`;
  const reply = await signatures(
    scope,
    [head, ...(await warningsOf(scope, connector))].join("\n"),
    tools,
    choices !== undefined,
  );

  const earlier = await mountedServer(scope);
  await setMount(scope, scope.session, { server: connector.id, tools: choices });
  if (isRemote(earlier) && earlier.id !== connector.id && !keep) await earlier.release(scope);
  return reply;
}

/**
 * Unmounts, and ends the upstream session. Without a session of our own we do not know which server was in use, so the
 * caller's session at every server is ended.
 */
async function unmount(scope: ConnectorAccess, keep: boolean | undefined): Promise<string> {
  const mount = mountOf(scope.session);
  const known = new Set([...scope.deployment.connectors, ...registryConnectors(), await mountedServer(scope)]);
  const used = [...known].filter(isRemote).filter(({ id }) => !scope.session || id === mount?.server);
  await setMount(scope, scope.session, undefined);
  if (!keep) await Promise.all(used.map((connector) => connector.release(scope)));
  const state = mount ? `Unmounted ${mount.server}.` : "Nothing is mounted.";
  const remote = scope.session ? used.length > 0 : scope.deployment.connectors.some(isRemote);
  const connections = keep ? " Connections stay warm." : " Upstream sessions are ended, and cached lists dropped.";
  const packages = keep ? " Packages stay installed and running." : " Packages are stopped and removed.";
  return `${state}${remote ? connections : ""}${used.some(isPackage) ? packages : ""} Next: search({"query":"…"}) or status().`;
}

function choose(tools: Tool[], choices: string[] | undefined, { id }: Connector): Tool[] {
  if (!choices) {
    if (tools.length === 0) throw new Refusal("policy", `${id} has no tools for this connection. Next: status().`);
    return tools;
  }
  if (choices.length > MOST_CHOICES || choices.some(({ length }) => length > LONGEST_CHOICE))
    throw new InvalidArguments(`tools takes up to ${MOST_CHOICES} names, patterns such as issue_*, or tags.`);
  const missing = choices.find((choice) => !tools.some((tool) => isChosenBy(choice, tool)));
  if (missing === undefined) return tools.filter((tool) => choices.some((choice) => isChosenBy(choice, tool)));
  const advice = didYouMean(
    missing,
    tools.map(({ name }) => name),
    3,
  );
  throw new InvalidArguments(
    `${id} has no tool ${oneLine(missing, 100)}, so nothing changed.${advice} Next: search({"query":"…"}).`,
  );
}

async function signatures(scope: ConnectorAccess, head: string, tools: Tool[], wereNamed: boolean): Promise<string> {
  const shown = tools.slice(0, MOST_LINES);
  const reads = shown.filter(({ effect }) => effect === "read");
  const example = reads.find(({ detail }) => requiredOf(detail.published).length === 0) ?? reads[0] ?? shown[0];
  const advice =
    scope.session && tools.length > COMFORTABLE ? ['Some clients stop at 40 tools: "tools" mounts fewer.'] : [];
  const reply = (lines: string[]): string =>
    [head, ...advice, ...lines, `Next: ${exampleCall(example as Tool)}`].join("\n");
  const schemas =
    wereNamed && tools.length <= MOST_WITH_SCHEMAS
      ? await Promise.all(tools.map((tool) => schemaText(scope, tool)))
      : [];

  function* renderings(): Generator<string> {
    if (schemas.length > 0)
      yield reply(tools.map((tool, at) => `${toolLine(tool, { summary: 100, optional: 0 })}\n${schemas[at]}`));
    if (shown.length === tools.length) {
      for (const detail of DETAILS) yield reply(tools.map((tool) => toolLine(tool, detail)));
    }
    const lines = shown.map((tool) => toolLine(tool, { summary: 0, optional: 0 }));
    for (let count = lines.length - 1; count >= 0; count = Math.min(count - 1, Math.floor(count * 0.9)))
      yield reply([...lines.slice(0, count), leftOut(tools, count)]);
  }
  return firstThatFits(TOKENS, renderings());
}

function leftOut(tools: Tool[], shown: number): string {
  const tags = [...new Set(tools.flatMap((tool) => tool.tags))].slice(0, MOST_TAGS).map((tag) => oneLine(tag, 30));
  const listed = tags.length > 1 ? ` Tags: ${tags.join(", ")}.` : "";
  return `… and ${tools.length - shown} more. Use search, or give "tools" some names, patterns or tags.${listed}`;
}
