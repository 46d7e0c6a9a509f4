import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../compile/index.ts";
import { takesCallerKey } from "../../core/config/credentials.ts";
import type { Config } from "../../core/config/types.ts";
import { type Env, isOn } from "../../core/env.ts";
import { stopRequested } from "../local/lifetime.ts";
import { LocalServer } from "../local/server.ts";
import { callerKey, KEY_VARIABLE } from "../local/variables.ts";
import type { SourceOptions } from "../options.ts";
import { compileSource, resolveSource, type Source, stateName } from "../source.ts";
import { Bridge } from "./bridge.ts";

/** How long to wait for the last answers after input ends: as long as the Worker waits for a write to settle. */
const LAST_ANSWERS_MS = 30_000;

export async function stdio(options: SourceOptions & { state?: string }): Promise<void> {
  // A config is code, and what it prints must not reach the protocol's stream.
  globalThis.console = new console.Console(process.stderr) as typeof console;
  const source = resolveSource(options);
  const home = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  const server = new LocalServer(source, {
    port: 0,
    state: options.state && resolve(options.state),
    defaultState: join(home, "toolweir", stateName(source)),
    log: console.error,
  });
  try {
    await Promise.race([stopRequested(), relay(server, source), server.crashed]);
  } finally {
    await server.stop();
  }
}

async function relay(server: LocalServer, source: Source): Promise<void> {
  const project = await compileSource(source);
  const key = requiredKey(project.config);
  const url = await server.serve(project);
  const bridge = new Bridge(`${url}/mcp`, key, (message) => process.stdout.write(`${JSON.stringify(message)}\n`));
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim() !== "") await bridge.receive(line);
  }
  await Promise.race([bridge.drained(), sleep(LAST_ANSWERS_MS)]);
}

function requiredKey({ connectors }: Config): string | undefined {
  const connector = connectors.find((each) => takesCallerKey(each, connectors));
  const key = callerKey(connector);
  const env = process.env as unknown as Env;
  const isOpen = connectors.some(({ anonymous }) => anonymous && (!anonymous.ifEnv || isOn(env, anonymous.ifEnv)));
  if (key !== undefined || isOpen) return key;
  const names = [connector?.keyEnv, KEY_VARIABLE].filter(Boolean).join(" or ");
  throw new UserError(`No key was given: set ${names} in this server's environment.`);
}
