import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { catalogFiles, compile, ENGINE_FILE, loadConfig } from "../../src/compile/index.ts";
import type { Config } from "../../src/index.ts";
import { SECRET, wranglerSetting } from "./workerd.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export { SECRET };
export const ADMIN_TOKEN = "test-admin-token-0123456789-0123456789";

export interface WorkerOptions {
  /** An object, whose functions must be self-contained arrows, or the source of `toolweir.config.ts`. */
  config: Config | string;
  /** Written beside the config. Anything but a string is written as JSON. */
  files?: Record<string, unknown>;
  vars?: Record<string, string | undefined>;
  /** Service bindings, each to the loopback server at this URL. */
  services?: Record<string, string>;
  /** The names of Secrets Store bindings. Each is empty until `storeSecret` fills it. */
  storedSecrets?: string[];
  /** A folder of stored state to start from. */
  state?: string;
}

export interface TestWorker {
  url: string;
  /** Every line that the Worker has logged. */
  logs: string[];
  state: string;
  /** Moves the Worker's clock. Alarms and timers keep real time. */
  advance(ms: number): Promise<void>;
  storeSecret(name: string, value: string): Promise<void>;
  /** Starts a new process on the same port and state, with any of the options replaced. */
  restart(changes?: Partial<WorkerOptions>): Promise<void>;
  close(): Promise<void>;
}

type Module = { type: "ESModule" | "CompiledWasm"; path: string; contents: string | Uint8Array };

// The one thing faked is the clock, which the objects share because local workerd runs them in one isolate.
const ENTRY = `
import { createWorker } from "toolweir/worker";
import config from "./toolweir.config.ts";
import catalog from "./catalog.js";
export { Directory, Session, Tenant } from "toolweir/worker";
const realNow = Date.now;
let offset = 0;
Date.now = () => realNow() + offset;
const worker = createWorker(config, catalog);
export default {
  fetch(request, env, context) {
    const clock = request.headers.get("x-test-clock");
    if (clock === null) return worker.fetch(request, env, context);
    offset = Number(clock);
    return new Response();
  },
};`;

/** Compiles a project as `toolweir build` does, and serves it on real workerd. */
export async function startWorker(initial: WorkerOptions): Promise<TestWorker> {
  const dir = await mkdtemp(join(tmpdir(), "toolweir-test-"));
  const state = initial.state ?? join(dir, "state");
  const logs: string[] = [];
  let options = initial;
  let modules = await modulesOf(dir, options);
  let offset = 0;
  let miniflare = launch(modules, options, state, logs, 0);
  const { origin: url, port } = await miniflare.ready;
  const advance = async (ms: number) => {
    offset += ms;
    await (await fetch(url, { headers: { "x-test-clock": String(offset) } })).arrayBuffer();
  };
  return {
    url,
    logs,
    state,
    advance,
    async storeSecret(name, value) {
      await (await miniflare.getSecretsStoreSecretAPI(name))().create(value);
    },
    async restart(changes = {}) {
      options = { ...options, ...changes };
      if (changes.config || changes.files) modules = await modulesOf(dir, options);
      await miniflare.dispose();
      miniflare = launch(modules, options, state, logs, Number(port));
      await miniflare.ready;
      await advance(0).catch(() => advance(0));
    },
    async close() {
      await miniflare.dispose();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

const PACKAGE = {
  toolweir: join(ROOT, "src/index.ts"),
  "toolweir/worker": join(ROOT, "src/worker.ts"),
  "toolweir/devhelm": join(ROOT, "src/apis/devhelm/index.ts"),
  "toolweir/netlicensing": join(ROOT, "src/apis/netlicensing/index.ts"),
};
const FOR_WORKERD = {
  bundle: true,
  write: false,
  format: "esm",
  conditions: ["workerd", "worker", "browser"],
  external: ["cloudflare:*", "node:*", "*.wasm"],
  loader: { ".sql": "text" },
  logLevel: "silent",
} satisfies BuildOptions;

/** A project and toolweir as one script, with the script engine if it has one. */
export const bundle = (dir: string, options: WorkerOptions) => buildProject(dir, options, { alias: PACKAGE });

// Bundling toolweir takes half of the time that a Worker needs to start, so each process does it once.
let packageModules: Promise<Module[]> | undefined;

/** A project as the first module, and toolweir as the rest, under the names that the project imports. */
async function modulesOf(dir: string, options: WorkerOptions): Promise<Module[]> {
  packageModules ??= build({ ...FOR_WORKERD, entryPoints: PACKAGE, splitting: true, outdir: ROOT }).then((built) =>
    built.outputFiles.map(({ path, text }) => {
      const file = relative(ROOT, path);
      return { type: "ESModule", path: file.startsWith("toolweir") ? file.replace(/\.js$/, "") : file, contents: text };
    }),
  );
  const { script, engine } = await buildProject(dir, options, { external: [...FOR_WORKERD.external, "toolweir"] });
  const wasm: Module[] = engine ? [{ type: "CompiledWasm", path: ENGINE_FILE, contents: engine }] : [];
  return [{ type: "ESModule", path: "worker.js", contents: script }, ...wasm, ...(await packageModules)];
}

async function buildProject(dir: string, { config, files }: WorkerOptions, more: BuildOptions) {
  const source = typeof config === "string" ? config : `export default ${toSource(config)};`;
  for (const [name, content] of Object.entries({ ...files, "toolweir.config.ts": source, "entry.js": ENTRY })) {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  const loaded = await loadConfig(join(dir, "toolweir.config.ts"));
  const built = catalogFiles(loaded, (await compile(loaded, dir)).catalog);
  await writeFile(join(dir, "catalog.js"), built["catalog.js"]!);
  const { outputFiles } = await build({ ...FOR_WORKERD, ...more, entryPoints: [join(dir, "entry.js")] });
  return { script: outputFiles![0]!.text, engine: built[ENGINE_FILE] as Uint8Array | undefined };
}

function launch(modules: Module[], options: WorkerOptions, state: string, logs: string[], port: number): Miniflare {
  const { vars, services = {}, storedSecrets = [] } = options;
  const bindings = Object.entries({ TOOLWEIR_SECRET: SECRET, TOOLWEIR_ADMIN_TOKEN: ADMIN_TOKEN, ...vars });
  return new Miniflare(
    convertV4MiniflareOptions({
      name: "toolweir",
      host: "127.0.0.1",
      port,
      cf: false,
      modules,
      compatibilityDate: wranglerSetting("compatibility_date"),
      compatibilityFlags: wranglerSetting("compatibility_flags"),
      bindings: Object.fromEntries(bindings.filter(([, value]) => value !== undefined)),
      serviceBindings: Object.fromEntries(
        Object.entries(services).map(([name, url]) => [name, { external: { address: new URL(url).host, http: {} } }]),
      ),
      secretsStoreSecrets: Object.fromEntries(
        storedSecrets.map((name) => [name, { store_id: "test", secret_name: name }]),
      ),
      durableObjects: {
        SESSION: { className: "Session", useSQLite: true },
        TENANT: { className: "Tenant", useSQLite: true },
        DIRECTORY: { className: "Directory", useSQLite: true },
      },
      kvNamespaces: ["OAUTH_KV"],
      resourcePersistencePath: state,
      handleStructuredLogs: ({ message }) => {
        logs.push(message);
        if (process.env.WORKER_LOGS) console.log(message);
      },
    }),
  );
}

function toSource(value: unknown): string {
  if (typeof value === "function") return value.toString();
  if (Array.isArray(value)) return `[${value.map(toSource).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "undefined";
  return `{${Object.entries(value).map(([key, entry]) => `${JSON.stringify(key)}:${toSource(entry)}`)}}`;
}
