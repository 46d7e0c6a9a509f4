import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { catalogFiles, PACKAGE_ALIASES, UserError } from "../../compile/index.ts";
import { servesOAuth } from "../../core/config/credentials.ts";
import { BRIDGE_VARIABLE, type LocalBridge } from "../../core/local-bridge.ts";
import { tenantOfKey } from "../../state/tenant-id.ts";
import { configText } from "../config-text.ts";
import { scratchFolder, writeFiles } from "../files.ts";
import { cliModule } from "../package.ts";
import type { ProgramBridge } from "../programs/bridge.ts";
import type { Project, Source } from "../source.ts";
import { wranglerToml } from "../wrangler-toml.ts";
import { needsBridge, withoutLaunches } from "./access.ts";
import type { HostMessage, HostRequest } from "./host.ts";
import { workerVariables } from "./variables.ts";

const MOST_SERVERS = 32;
const PACKAGES_FOLDER = "mounted-packages";

/** Keeps wrangler off the network, and keeps it from recording requests, whose paths may hold keys. */
const WRANGLER_SETTINGS = {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  CLOUDFLARE_INCLUDE_PROCESS_ENV: "false",
  CLOUDFLARE_ENV: undefined,
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_WRITE_LOGS: "false",
  WRANGLER_LOG: "none",
  X_LOCAL_EXPLORER: "false",
  X_LOCAL_OBSERVABILITY: "false",
};

interface LocalOptions {
  port: number;
  /** The folder that must hold the data. */
  state?: string;
  /** The folder for data when `state` is unset. While another server is using it, a folder beside it is used. */
  defaultState: string;
  /** A module that stands in for `toolweir/worker`. */
  entry?: string;
  /** Where there are local servers, no key but the owner's is let in, and no program is ended for being idle. */
  isPrivate?: boolean;
  log(line: string): void;
}

/** The Worker on 127.0.0.1, run by wrangler in a child process from a project generated in a scratch folder. */
export class LocalServer {
  readonly #source: Source;
  readonly #options: LocalOptions;
  readonly #scratch = scratchFolder();
  readonly #host: ChildProcess;
  readonly #exited: Promise<unknown>;
  /** Rejects when the server ends, which matters only if nobody asked it to. */
  readonly crashed: Promise<never>;
  #bridge?: ProgramBridge;
  #starting?: PromiseWithResolvers<{ url: string; state: string }>;

  constructor(source: Source, options: LocalOptions) {
    this.#source = source;
    this.#options = options;
    // With these, workerd would export traces of its own, which hold URLs and so keys. The Worker gets them as variables.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OTEL_"));
    this.#host = fork(cliModule("local/host"), [this.#scratch], {
      env: { ...Object.fromEntries(inherited), ...WRANGLER_SETTINGS },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      execArgv: [],
    });
    this.#exited = once(this.#host, "exit").catch(() => {});
    this.crashed = this.#exited.then(() => Promise.reject(new UserError("The local server stopped unexpectedly.")));
    this.crashed.catch(() => {});
    let children: number[] = [];
    this.#host.on("exit", (_code, signal) => signal && children.forEach(kill));
    this.#host.on("message", (message: HostMessage) => {
      if (message.type === "log") options.log(message.line);
      else if (message.type === "children") children = message.pids;
      else if (message.type === "serving") this.#starting?.resolve(message);
      else this.#starting?.reject(new UserError(this.#explain(message.reason)));
    });
  }

  /** Starts serving a project, or replaces the one being served. Gives the origin. `key` is that of whoever runs the command. */
  async serve(project: Project, key?: string): Promise<string> {
    const { config, catalog, isImported } = project;
    const { file, plan, upstream } = this.#source;
    const entry = JSON.stringify(this.#options.entry ?? "toolweir/worker");
    const aliases = Object.entries(PACKAGE_ALIASES).map(([name, path]) => `"${name}" = ${JSON.stringify(path)}\n`);
    const written = (): string => (plan ? configText(plan) : `export { default } from ${JSON.stringify(file)};`);
    // Only this user can enter the scratch folder, which matters because a remote server's headers are written to it.
    writeFiles(this.#scratch, {
      "wrangler.toml": `${wranglerToml({ name: "toolweir", main: "worker.js", oauth: servesOAuth(config) })}\n[alias]\n${aliases.join("")}`,
      ...catalogFiles(config, catalog),
      "config.js": isImported ? `export default ${JSON.stringify(withoutLaunches(config))};` : written(),
      "worker.js": `import { createWorker } from ${entry};
import { withUpstream } from ${JSON.stringify(cliModule("upstream"))};
import catalog from "./catalog.js";
import config from "./config.js";
export { Directory, Session, Tenant } from ${entry};
export default createWorker(withUpstream(config, ${JSON.stringify(upstream)}), catalog);`,
    });

    const { port, state, defaultState } = this.#options;
    const spares = Array.from({ length: MOST_SERVERS - 1 }, (_, index) => `${defaultState}-${index + 2}`);
    const states = state ? [state] : [defaultState, ...spares];
    const variables = { ...workerVariables(config), ...(await this.#bridgeFor(project, key)) };
    const isFirst = this.#starting === undefined;
    this.#starting = Promise.withResolvers();
    this.#host.send({ port, states, variables } satisfies HostRequest, () => {});
    const serving = await Promise.race([this.#starting.promise, this.crashed]);
    if (isFirst && serving.state !== states[0]) {
      console.error(
        `Another server is using ${defaultState}, so this one has its own history and totals in ${serving.state}.`,
      );
    }
    const packages = join(serving.state, PACKAGES_FOLDER);
    // A server that was killed could not remove its packages.
    if (isFirst) rmSync(packages, { recursive: true, force: true });
    if (this.#bridge) this.#bridge.pool.packagesDir = packages;
    return serving.url;
  }

  async stop(): Promise<void> {
    if (this.#host.connected) this.#host.disconnect();
    await Promise.all([this.#exited, this.#bridge?.close()]);
    rmSync(this.#scratch, { recursive: true, force: true });
  }

  /** Opens the bridge if the project needs one, and gives the variable that tells the Worker of it. */
  async #bridgeFor(project: Project, key: string | undefined): Promise<Record<string, string>> {
    const { config, baseDir, isImported } = project;
    const { isPrivate = false } = this.#options;
    if (needsBridge(project)) this.#bridge ??= new (await import("../programs/bridge.ts")).ProgramBridge();
    this.#bridge?.pool.configure({ config, baseDir, endsIdle: !isPrivate });
    if (!this.#bridge || !needsBridge(project)) return {};
    const { origin, token, pool } = this.#bridge;
    const settings: LocalBridge = {
      origin: await origin,
      token,
      secrets: pool.secrets,
      owner: key && (await tenantOfKey(key)),
      isPrivate,
      mayBeOpen: config.connectors.flatMap(({ id, credential }) => (isImported && credential === "vault" ? id : [])),
    };
    return { [BRIDGE_VARIABLE]: JSON.stringify(settings) };
  }

  #explain(reason: string): string {
    if (/address already in use/i.test(reason))
      return `Port ${this.#options.port} is in use: choose another with --port.`;
    // What the Worker threw arrives inside workerd's own log, as JSON.
    const thrown = /Uncaught ((?:[^"\\]|\\[^n])*)/.exec(reason)?.[1]?.replaceAll('\\"', '"');
    return `The Worker could not start: ${(thrown ?? reason).trim().replace(/\s+/g, " ")}`;
  }
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has already ended.
  }
}
