import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { basename, join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");

export interface Running {
  child: ChildProcess;
  /** Waits for a sign of life, and fails with the process's last output if it ends or takes a minute. */
  until<T>(ready: Promise<T>): Promise<T>;
  /** Time on a processor so far, summed over its threads. */
  cpuMs(): number;
  peakMemoryMb(): number;
  stop(): Promise<void>;
}

const children = new Set<ChildProcess>();
const scratch = mkdtempSync(join(tmpdir(), "toolweir-bench-"));

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** A folder that is removed when the benchmark ends. */
export function newFolder(): string {
  return mkdtempSync(join(scratch, "run-"));
}

/**
 * Starts a process that ends with the benchmark. Descriptor 3 is a pipe from it. Its output goes to a file, because each
 * line in a pipe would wake the process that makes the load.
 */
export function start(command: string, args: string[]): Running {
  const log = join(newFolder(), "output");
  const output = openSync(log, "a");
  const child = spawn(command, args, { stdio: ["ignore", output, output, "pipe"], env: {} });
  closeSync(output);
  children.add(child);
  const ended = once(child, "close").finally(() => children.delete(child));
  const proc = (file: string) => readFileSync(`/proc/${child.pid}/${file}`, "utf8");
  return {
    child,
    until(ready) {
      const failed = Promise.race([ended, once(AbortSignal.timeout(60_000), "abort")]).then(() => {
        throw new Error(`${basename(command)} did not start:\n${readFileSync(log, "utf8").slice(-4000)}`);
      });
      return Promise.race([ready, failed]);
    },
    cpuMs: () =>
      readdirSync(`/proc/${child.pid}/task`).reduce(
        (sum, thread) => sum + Number.parseInt(proc(`task/${thread}/schedstat`), 10) / 1e6,
        0,
      ),
    peakMemoryMb: () => (Number(/VmHWM:\s*(\d+)/.exec(proc("status"))![1]) * 1024) / 1e6,
    async stop() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** Runs a set-up step to its end. What it prints goes to stderr, which keeps stdout for the figures. */
export function runStep(command: string, args: string[]): void {
  execFileSync(command, args, { cwd: import.meta.dirname, stdio: ["ignore", 2, 2], timeout: 600_000 });
}
