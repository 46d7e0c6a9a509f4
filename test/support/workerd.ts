import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

// The bare runtime, for the benchmark and the fault suite. Each starts the process in its own way.

export const workerd: { default: string; version: string } = createRequire(import.meta.url)("workerd");

export const SECRET = "test-secret-0123456789-0123456789-0123456789";
export const TOOLWEIR_OBJECTS = { SESSION: "Session", TENANT: "Tenant", DIRECTORY: "Directory" };

export interface WorkerdOptions {
  script: string;
  /** The script engine, for a script that imports it. */
  engine?: Uint8Array;
  variables?: Record<string, string>;
  /** Class names by binding. */
  objects?: Record<string, string>;
  inspect?: boolean;
  /** Objects stay in memory, however long they are idle. */
  keepObjects?: boolean;
  /** The process dies when its heap outgrows this. */
  heapMb?: number;
}

export interface Ports {
  port: number;
  inspectorPort?: number;
}

/** A top-level value of wrangler.toml, so that what runs here is what would be deployed. */
export function wranglerSetting(name: string): any {
  const toml = readFileSync(join(import.meta.dirname, "../../wrangler.toml"), "utf8");
  const value = new RegExp(`^${name} = (.+)$`, "m").exec(toml)?.[1];
  return value && JSON.parse(value);
}

/** Gives the arguments that serve a script from this folder, with objects on disk and no network but loopback. */
export function prepareWorkerd(folder: string, options: WorkerdOptions): string[] {
  mkdirSync(join(folder, "state"));
  writeFileSync(join(folder, "worker.js"), options.script);
  if (options.engine) writeFileSync(join(folder, "engine.wasm"), options.engine);
  writeFileSync(join(folder, "config.capnp"), configOf(options, join(folder, "state")));
  const inspector = options.inspect ? ["--inspector-addr=127.0.0.1:0"] : [];
  return ["serve", join(folder, "config.capnp"), "--control-fd=3", ...inspector];
}

/** Resolves once the process says, on descriptor 3, that it is listening. */
export function portsOf(control: Readable, { inspect }: Pick<WorkerdOptions, "inspect">): Promise<Ports> {
  const ports: Record<string, number> = {};
  return new Promise((resolve) => {
    createInterface(control).on("line", (line) => {
      const { event, port } = JSON.parse(line);
      ports[event] = port;
      const { listen, "listen-inspector": inspectorPort } = ports;
      if (listen && (inspectorPort || !inspect)) resolve({ port: listen, inspectorPort });
    });
  });
}

function configOf(options: WorkerdOptions, state: string): string {
  const { engine, variables, objects = {}, keepObjects = false, heapMb } = options;
  const bindings = [
    ...Object.entries({ TOOLWEIR_SECRET: SECRET, ...variables }).map(
      ([name, text]) => `(name = "${name}", text = "${text}")`,
    ),
    ...Object.entries(objects).map(([binding, name]) => `(name = "${binding}", durableObjectNamespace = "${name}")`),
  ];
  const namespaces = Object.values(objects).map(
    (name) => `(className = "${name}", uniqueKey = "${name}", enableSql = true, preventEviction = ${keepObjects})`,
  );
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  v8Flags = [${heapMb ? `"--max-old-space-size=${heapMb}"` : ""}],
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")${engine ? ', (name = "engine.wasm", wasm = embed "engine.wasm")' : ""}],
      compatibilityDate = "${wranglerSetting("compatibility_date")}",
      compatibilityFlags = ${JSON.stringify(wranglerSetting("compatibility_flags"))},
      bindings = [${bindings}],
      durableObjectNamespaces = [${namespaces}],
      durableObjectStorage = (localDisk = "state"),
    )),
    (name = "state", disk = (path = ${JSON.stringify(state)}, writable = true)),
    (name = "internet", network = (allow = ["127.0.0.1/32"])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;
}
