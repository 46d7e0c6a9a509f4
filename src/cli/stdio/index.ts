import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../compile/index.ts";
import { takesCallerKey } from "../../core/config/credentials.ts";
import { type Env, isOn } from "../../core/env.ts";
import type { JsonObject } from "../../lib/json.ts";
import { printFindings } from "../findings.ts";
import { needsBridge, rulesNotice } from "../local/access.ts";
import { stopRequested } from "../local/lifetime.ts";
import { reloadOnChange } from "../local/reload.ts";
import { LocalServer } from "../local/server.ts";
import { KEY_VARIABLE, ownersKey } from "../local/variables.ts";
import type { SourceOptions } from "../options.ts";
import { keptSecret } from "../secret.ts";
import { compileSource, type Project, resolveSource, type Source, stateName } from "../source.ts";
import { Bridge } from "./bridge.ts";

/** How long to wait for the last answers after input ends: as long as the Worker waits for a write to settle. */
const LAST_ANSWERS_MS = 30_000;

export async function stdio(options: SourceOptions & { state?: string }): Promise<void> {
  // A config is code, and what it prints must not reach the protocol's stream.
  globalThis.console = new console.Console(process.stderr) as typeof console;
  const source = resolveSource(options);
  const home = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  const state = options.state && resolve(options.state);
  const defaultState = join(home, "toolweir", stateName(source));
  const server = new LocalServer(source, { port: 0, state, defaultState, isPrivate: true, log: console.error });
  try {
    await Promise.race([stopRequested(), relay(server, source, join(state || defaultState, "key")), server.crashed]);
  } finally {
    await server.stop();
  }
}

async function relay(server: LocalServer, source: Source, keyFile: string): Promise<void> {
  const project = await compileSource(source);
  const key = requiredKey(project, keyFile);
  if (project.isImported) {
    printFindings(project.report);
    console.error(rulesNotice(project));
  }
  const serving = server.serve(project, key);
  const write = (message: JsonObject): boolean => process.stdout.write(`${JSON.stringify(message)}\n`);
  const bridged = serving.then((origin) => new Bridge(`${origin}/mcp`, key, write));
  // The watch begins before the server is up, so that an edit which is made meanwhile is not missed.
  reloadOnChange(source, project, async (changed) => {
    // The client's session, history and totals belong to the key that it started with.
    if (requiredKey(changed, keyFile) !== key)
      throw new UserError("The change needs another key. Restart toolweir to apply it.");
    await (await bridged).across(() => server.serve(changed, key));
  });
  const [url, bridge] = await Promise.all([serving, bridged]);
  if (key !== undefined && needsBridge(project)) {
    const which = ownersKey(project.config) ? "the key that this server was given" : `the key in ${keyFile}`;
    console.error(`The console is at ${url}/console. Sign in with ${which}.`);
  }
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim() !== "") await bridge.receive(line);
  }
  await Promise.race([bridge.drained(), sleep(LAST_ANSWERS_MS)]);
}

/** Where no upstream takes the caller's key, a key only names the tenant, so for local servers one is made and kept. */
function requiredKey(project: Project, keyFile: string): string | undefined {
  const { connectors, signIn } = project.config;
  const connector = connectors.find((each) => takesCallerKey(each, connectors));
  const key = ownersKey(project.config);
  const env = process.env as unknown as Env;
  const isOpen = connectors.some(({ anonymous }) => anonymous && (!anonymous.ifEnv || isOn(env, anonymous.ifEnv)));
  if (key !== undefined || isOpen) return key;
  if (!connector && !signIn && needsBridge(project)) return keptSecret(keyFile);
  const names = [connector?.keyEnv, KEY_VARIABLE].filter(Boolean).join(" or ");
  throw new UserError(`No key was given: set ${names} in this server's environment.`);
}
