import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Config } from "../../../src/index.ts";
import { bundle, SECRET } from "../../support/worker.ts";

const BINARY: string = createRequire(import.meta.url)("workerd").default;

// Objects are never evicted, so that the heap holds all of them at every measurement.
const objects = ["Session", "Tenant", "Directory"];
const CONFIG = `
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "toolweir")],
  services = [
    (name = "internet", network = (allow = ["127.0.0.1/32"])),
    (name = "state", disk = (path = "state", writable = true)),
    (name = "toolweir", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")],
      compatibilityDate = "2026-08-15",
      compatibilityFlags = ["nodejs_compat", "enable_request_signal", "global_fetch_strictly_public"],
      durableObjectStorage = (localDisk = "state"),
      durableObjectNamespaces = [
        ${objects.map((name) => `(className = "${name}", uniqueKey = "${name}", enableSql = true, preventEviction = true)`)}
      ],
      bindings = [
        (name = "TOOLWEIR_SECRET", text = "${SECRET}"),
        ${objects.map((name) => `(name = "${name.toUpperCase()}", durableObjectNamespace = "${name}")`)}
      ]
    ))
  ]
);`;

export type Workerd = Awaited<ReturnType<typeof startWorkerd>>;

/** The Worker on the bare runtime, as a child process that a test can kill. */
export async function startWorkerd(config: Config) {
  const dir = await mkdtemp(join(tmpdir(), "toolweir-faults-"));
  await mkdir(join(dir, "state"));
  await writeFile(join(dir, "worker.js"), await bundle(dir, { config }));
  await writeFile(join(dir, "config.capnp"), CONFIG);
  const logs: string[] = [];
  let running = await launch(dir, logs);
  return {
    logs,
    /** Each process has a new port: another program could take the old one between two. */
    get url() {
      return `http://127.0.0.1:${running.ports.http}`;
    },
    kill: () => running.kill(),
    async start() {
      running = await launch(dir, logs);
    },
    busyMs: () => busyMs(running.pid),
    heap: () => heapAfterGc(running.ports.inspector!),
    async close() {
      await running.kill();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

async function launch(dir: string, logs: string[]) {
  const child = spawn(BINARY, ["serve", "config.capnp", "--control-fd=3", "--inspector-addr=127.0.0.1:0"], {
    cwd: dir,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const closed = once(child, "close");
  const lines = (fd: number) => createInterface(child.stdio[fd] as Readable);
  for (const fd of [1, 2]) lines(fd).on("line", (line) => logs.push(line));
  const killNow = () => void child.kill("SIGKILL");
  process.once("exit", killNow);
  const ports: { http?: number; inspector?: number } = {};
  await new Promise<void>((resolve, reject) => {
    lines(3).on("line", (line) => {
      const { event, port } = JSON.parse(line);
      ports[event === "listen" ? "http" : "inspector"] = port;
      if (ports.http && ports.inspector) resolve();
    });
    closed.then(() => reject(new Error(`workerd did not start:\n${logs.slice(-20).join("\n")}`)), reject);
  });
  return {
    ports,
    pid: child.pid!,
    async kill() {
      process.off("exit", killNow);
      killNow();
      await closed;
    },
  };
}

/** A clock that other programs do not move: the process's CPU time. Away from Linux, it is the time of day. */
async function busyMs(pid: number): Promise<number> {
  if (process.platform !== "linux") return Date.now();
  const [user, system] = (await readFile(`/proc/${pid}/stat`, "utf8")).split(") ")[1]!.split(" ").slice(11);
  return (Number(user) + Number(system)) * 10;
}

/** The bytes that are still reachable. Taking a snapshot is what makes workerd collect in full. */
async function heapAfterGc(port: number): Promise<number> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/toolweir`);
  await once(socket, "open");
  const waiting = new Map<number, (result: any) => void>();
  socket.onmessage = ({ data }) => {
    const { id, result } = JSON.parse(data);
    waiting.get(id)?.(result);
  };
  const ask = (method: string) =>
    new Promise<any>((resolve) => {
      waiting.set(waiting.size + 1, resolve);
      socket.send(JSON.stringify({ id: waiting.size, method }));
    });
  await ask("HeapProfiler.takeHeapSnapshot");
  const { usedSize } = await ask("Runtime.getHeapUsage");
  socket.close();
  return usedSize;
}
