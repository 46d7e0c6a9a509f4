import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { wranglerSetting } from "./bundle.ts";
import { newFolder, type Running, start } from "./processes.ts";

export const workerd: { default: string; version: string } = createRequire(import.meta.url)("workerd");

export interface Server extends Running {
  port: number;
}

export interface WorkerServer extends Server {
  script: string;
  inspectorPort?: number;
  /** From starting the process to its listening, which it does once the script's global scope has run. */
  startMs: number;
}

export interface WorkerOptions {
  script: string;
  upstream: string;
  /** Class names by binding. */
  objects?: Record<string, string>;
  inspect?: boolean;
  /** Objects stay in memory, however long they are idle. */
  keepObjects?: boolean;
}

export const TOOLWEIR_OBJECTS = { SESSION: "Session", TENANT: "Tenant", DIRECTORY: "Directory" };

/** Serves a script on the workerd binary, with objects on local disk and no network but loopback. */
export async function startWorkerd(options: WorkerOptions): Promise<WorkerServer> {
  const folder = newFolder();
  mkdirSync(join(folder, "state"));
  writeFileSync(join(folder, "worker.js"), options.script);
  writeFileSync(join(folder, "config.capnp"), configOf(options, join(folder, "state")));
  const inspector = options.inspect ? ["--inspector-addr=127.0.0.1:0"] : [];
  const began = performance.now();
  const running = start(workerd.default, ["serve", join(folder, "config.capnp"), "--control-fd=3", ...inspector]);
  const ports = await running.until(portsOf(running.child.stdio[3] as Readable, 1 + inspector.length));
  const startMs = performance.now() - began;
  return { ...running, script: options.script, port: ports.listen!, inspectorPort: ports["listen-inspector"], startMs };
}

function portsOf(control: Readable, expected: number): Promise<Record<string, number>> {
  const ports: Record<string, number> = {};
  return new Promise((resolve) => {
    createInterface(control).on("line", (line) => {
      const { event, port } = JSON.parse(line);
      if (port) ports[event] = port;
      if (Object.keys(ports).length === expected) resolve(ports);
    });
  });
}

function configOf({ upstream, objects = {}, keepObjects = false }: WorkerOptions, state: string): string {
  const bindings = [
    `(name = "UPSTREAM", text = "${upstream}")`,
    `(name = "TOOLWEIR_SECRET", text = "bench-secret-0123456789-0123456789-0123456789")`,
    ...Object.entries(objects).map(([binding, name]) => `(name = "${binding}", durableObjectNamespace = "${name}")`),
  ];
  const namespaces = Object.values(objects).map(
    (name) => `(className = "${name}", uniqueKey = "${name}", enableSql = true, preventEviction = ${keepObjects})`,
  );
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")],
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
