import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Config } from "../../../src/index.ts";
import { type Inspector, inspect, usedHeap } from "../../support/inspector.ts";
import { bundle } from "../../support/worker.ts";
import { portsOf, prepareWorkerd, TOOLWEIR_OBJECTS, workerd } from "../../support/workerd.ts";

export type Workerd = Awaited<ReturnType<typeof startWorkerd>>;

/** The Worker on the bare runtime, as a child process that a test can kill. `alter` may change its script. */
export async function startWorkerd(config: Config, alter = (script: string) => script, heapMb?: number) {
  const dir = await mkdtemp(join(tmpdir(), "toolweir-faults-"));
  const built = await bundle(dir, { config });
  // Objects are never evicted, so that the heap holds all of them at every measurement.
  const args = prepareWorkerd(dir, {
    ...built,
    script: alter(built.script),
    objects: TOOLWEIR_OBJECTS,
    inspect: true,
    keepObjects: true,
    heapMb,
  });
  const logs: string[] = [];
  let running = await launch(args, logs);
  return {
    logs,
    /** Each process has a new port: another program could take the old one between two. */
    get url() {
      return `http://127.0.0.1:${running.ports.port}`;
    },
    kill: () => running.kill(),
    async start() {
      running = await launch(args, logs);
    },
    busyMs: () => busyMs(running.pid),
    heap: async () => usedHeap(await running.inspector()),
    async close() {
      await running.kill();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

async function launch(args: string[], logs: string[]) {
  const child = spawn(workerd.default, args, { stdio: ["ignore", "pipe", "pipe", "pipe"] });
  const closed = once(child, "close");
  for (const output of [child.stdout!, child.stderr!]) createInterface(output).on("line", (line) => logs.push(line));
  const killNow = () => void child.kill("SIGKILL");
  process.once("exit", killNow);
  const failed = closed.then(() => Promise.reject(new Error(`workerd did not start:\n${logs.slice(-20).join("\n")}`)));
  const ports = await Promise.race([portsOf(child.stdio[3] as Readable, { inspect: true }), failed]);
  // The inspector serves one connection at a time.
  let inspector: Promise<Inspector> | undefined;
  return {
    ports,
    inspector() {
      inspector ??= inspect(ports);
      return inspector;
    },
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
