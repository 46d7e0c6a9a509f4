// The child process in which wrangler runs. It ends when its channel to the parent closes, so even a parent that is
// killed outright leaves no workerd behind, and nothing that wrangler prints can reach the parent's output.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { keptSecret } from "../secret.ts";
import { claimState } from "./state.ts";

/** Asks for the project in the scratch folder to be served, or served again. */
export interface HostRequest {
  port: number;
  /** Where to keep data, in order of preference. */
  states: string[];
  variables: Record<string, string>;
}

export type HostMessage =
  | { type: "serving"; url: string; state: string }
  | { type: "failed"; reason: string }
  | { type: "log"; line: string }
  /** The processes that wrangler has running, for the parent to end if this one is killed outright. */
  | { type: "children"; pids: number[] };

type Wrangler = typeof import("wrangler");
type Input = Parameters<Wrangler["unstable_startWorker"]>[0];

const TEARDOWN_MS = 3000;
const [, , scratch = ""] = process.argv;
let devEnv: InstanceType<Wrangler["unstable_DevEnv"]> | undefined;
let state: string | undefined;
/** Whether the Worker has started. Before that, workerd's log only repeats a failure that is reported anyway. */
let isServing = false;

function tell(message: HostMessage): void {
  process.send?.(message, undefined, undefined, () => {});
}

function fail(error: unknown): void {
  const { cause, message } = error as { cause?: unknown; message?: string };
  if (cause && !message) fail(cause);
  else tell({ type: "failed", reason: message ?? String(error) });
}

async function serve({ port, states, variables }: HostRequest): Promise<void> {
  const { unstable_DevEnv: DevEnv } = await wrangler;
  state ??= claimState(states);
  if (state === undefined) throw new Error(`another server is using ${states[0]}; stop it, or pass another --state.`);
  const folder = state;
  isServing = false;
  const values = { ...variables, TOOLWEIR_SECRET: variables.TOOLWEIR_SECRET || keptSecret(join(folder, "secret")) };
  const input: Input = {
    config: join(scratch, "wrangler.toml"),
    bindings: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { type: "secret_text", value }])),
    dev: {
      server: { hostname: "127.0.0.1", port },
      persist: folder,
      inspector: false,
      remote: false,
      watch: false,
      // wrangler's own lines name each request's path, which may hold a key.
      logLevel: "none",
      structuredLogsHandler: ({ message }) => isServing && tell({ type: "log", line: message }),
    },
  };
  if (devEnv) return void (await devEnv.config.set(input, true));

  const started = new DevEnv().on("error", fail).on("buildFailed", fail);
  started.on("reloadComplete", async () => {
    isServing = true;
    tell({ type: "serving", url: (await started.proxy.ready.promise).url.origin, state: folder });
  });
  devEnv = started;
  await started.startWorker(input);
}

async function stop(): Promise<void> {
  setTimeout(() => process.exit(), TEARDOWN_MS);
  await devEnv?.teardown().catch(() => {});
  process.exit();
}

const children = new Set<ChildProcess>();
subscribe("child_process", (created) => {
  const child = (created as { process: ChildProcess }).process;
  const report = (): void => tell({ type: "children", pids: [...children].flatMap(({ pid }) => pid ?? []) });
  children.add(child);
  child.on("spawn", report).on("exit", () => children.delete(child) && report());
});

process.on("disconnect", stop).on("unhandledRejection", fail);
process.on("exit", () => {
  process.chdir("/");
  rmSync(scratch, { recursive: true, force: true });
});
process.on("message", (request: HostRequest) => serve(request).catch(fail));
if (!process.connected) process.exit();

// wrangler looks for settings and keeps its caches in the working folder.
process.chdir(scratch);
// wrangler is slow to load, so it starts loading now, while the parent compiles.
const wrangler: Promise<Wrangler> = import("wrangler");
