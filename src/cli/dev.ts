import { once } from "node:events";
import { createServer } from "node:net";
import { resolve } from "node:path";
import { UserError } from "../compile/user-error.ts";
import { SIGN_IN_CALLBACK } from "../core/config/credentials.ts";
import { serverUrlOf } from "../core/config/local.ts";
import { printFindings } from "./findings.ts";
import { needsBridge, rulesNotice } from "./local/access.ts";
import { parentLeft, stopRequested } from "./local/lifetime.ts";
import { reloadOnChange } from "./local/reload.ts";
import { LocalServer } from "./local/server.ts";
import { ownersKey } from "./local/variables.ts";
import type { SourceOptions } from "./options.ts";
import { compileSource, type Project, resolveSource, type Source, stateName } from "./source.ts";

interface DevOptions extends SourceOptions {
  port?: number;
  state?: string;
}

const USUAL_PORT = 8787;
const OPEN_TO_ALL =
  "Warning: Any program on this machine can call your servers here with a key of its own, under your rules. " +
  "toolweir stdio serves one client alone.";

export async function dev(options: DevOptions): Promise<void> {
  const source = resolveSource(options);
  const server = new LocalServer(source, {
    port: await choosePort(options.port),
    state: options.state && resolve(options.state),
    defaultState: resolve(".toolweir/state", stateName(source)),
    log: console.log,
  });
  const started = start(server, source);
  try {
    await Promise.race([stopRequested(), parentLeft(started), started.then(() => server.crashed)]);
  } finally {
    await server.stop();
  }
}

async function start(server: LocalServer, source: Source): Promise<void> {
  const project = await compileSource(source);
  printFindings(project.report);
  const serve = (each: Project): Promise<string> =>
    server.serve(each, needsBridge(each) ? ownersKey(each.config) : undefined);
  if (project.isImported) console.error(rulesNotice(project));
  if (needsBridge(project)) console.error(OPEN_TO_ALL);
  const serving = serve(project);
  // The watch begins before the server is up, so that an edit which is made meanwhile is not missed.
  reloadOnChange(source, project, (changed) => serving.then(() => serve(changed)));
  const url = await serving;
  console.log(welcome(project, `${url}/mcp`));
  await warnOfOldTransports(project);
}

/** `dev` leaves a server alone until a client calls, unless its URL is the usual one of the old HTTP+SSE transport. */
async function warnOfOldTransports({ config, catalog }: Project): Promise<void> {
  for (const [index, connector] of config.connectors.entries()) {
    const auth = catalog.connectors[index]?.auth;
    const url = serverUrlOf(connector);
    if (!url || !auth || !/\/sse\/?(?:\?|$)/.test(connector.baseUrl ?? url)) continue;
    const remote = await (await import("./remote-tools.ts")).listRemote(connector, auth);
    if ("problem" in remote && remote.isOldTransport)
      console.error(`Warning: Connector "${connector.id}": ${remote.problem}.`);
  }
}

/**
 * The port to listen on. A busy port is an error only if it was asked for. For 0 the system picks one when the server
 * starts.
 */
async function choosePort(asked: number | undefined): Promise<number> {
  if (asked === 0) return 0;
  const probe = createServer().listen(asked ?? USUAL_PORT, "127.0.0.1");
  try {
    await once(probe, "listening");

    await once(probe.close(), "close");
    return asked ?? USUAL_PORT;
  } catch (error) {
    if (asked === undefined) return 0;
    const isBusy = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    throw new UserError(`Port ${asked} is ${isBusy ? "in use" : "not open to this user"}: choose another with --port.`);
  }
}

function welcome({ catalog, config }: Project, url: string): string {
  if (config.signIn) {
    const client = { mcpServers: { [catalog.name]: { type: "http", url } } };
    return `${catalog.name} ${catalog.version} is serving ${url}

Register ${new URL(SIGN_IN_CALLBACK, url)} as a redirect URI at ${config.signIn.issuer}, and add this to an MCP client:

${JSON.stringify(client, null, 2)}
`;
  }
  const isDemo = config.connectors[0]?.id === "demo" && config.connectors[0].serve !== undefined;
  const authorization = `Bearer ${isDemo ? "my-demo-key" : "YOUR_API_KEY"}`;
  const client = { mcpServers: { [catalog.name]: { type: "http", url, headers: { Authorization: authorization } } } };
  const canList = isDemo && catalog.connectors[0]?.tools.some(({ name }) => name === "list_campaigns");
  const request = canList
    ? { method: "tools/call", params: { name: "list_campaigns", arguments: { limit: 2 } } }
    : { method: "tools/list" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, ...request });
  return `${catalog.name} ${catalog.version} is serving ${url}

Add it to an MCP client${isDemo ? " (any key opens a demo account of its own)" : ""}:

${JSON.stringify(client, null, 2)}

Or call it from a shell:

curl -s ${url} -H 'Authorization: ${authorization}' -H 'Content-Type: application/json' -d '${body}'
`;
}
