// The process that starts one program, through the SDK's stdio transport, and sees to it that the program ends. It leads
// a process group of its own, which the program and its children join, and it ends that group when its channel to the
// command line closes. So nothing is left behind even when the command line is killed outright.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parseJson } from "../../lib/json.ts";

/** Everything needed to start a program. The SDK adds PATH, HOME and a few more to `env`. */
export interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** The launch comes over the channel, because every user of the machine can read a process's arguments. */
export type KeeperRequest = { launch: Launch } | { line: string };

export type KeeperMessage = { code: number | null; signal: string | null } | { unstarted: string };

/** How long a program has to end by itself: once its input has closed, and then once it has been signalled. */
const GRACE_MS = { input: 500, signal: 1000 };
/** How long the program's children have, and its last output, after it has ended. */
const LINGER_MS = 50;
const isWindows = process.platform === "win32";

let transport: StdioClientTransport | undefined;
let program: ChildProcess | undefined;
let isStopping = false;
const exited = Promise.withResolvers<void>();

function tell(message: KeeperMessage): void {
  process.send?.(message, undefined, undefined, () => {});
  exited.resolve();
  void stop();
}

async function start(launch: Launch): Promise<void> {
  // The transport keeps its child to itself, and tells neither how it ended nor what it wrote that was not a message.
  subscribe("child_process", (created) => (program ??= (created as { process: ChildProcess }).process));
  transport = new StdioClientTransport({ ...launch, stderr: "inherit" });
  await transport.start();
  program?.on("exit", (code, signal) => tell({ code, signal }));
  // The output is passed on as text. The transport's own reader rounds 64-bit integers, and hangs up at a long line.
  program?.stdout?.removeAllListeners("data").pipe(process.stdout, { end: false });
  // A program that has closed its output can never answer again.
  program?.stdout?.on("end", () => setTimeout(stop, GRACE_MS.signal));
}

async function stop(): Promise<void> {
  if (isStopping) return;
  isStopping = true;
  if (isWindows) spawnSync("taskkill", ["/pid", `${process.pid}`, "/t", "/f"], { windowsHide: true });
  const isRunning = program?.pid !== undefined && program.exitCode === null && program.signalCode === null;
  const groups = [...(isRunning ? strayGroups() : []), process.pid];
  void transport?.close();
  if (isRunning) await Promise.race([exited.promise, sleep(GRACE_MS.input)]);
  signalAll(groups, "SIGTERM");
  const drained = program?.stdout && finished(program.stdout).catch(() => {});
  await Promise.race([Promise.all([isRunning && exited.promise, drained]), sleep(GRACE_MS.signal)]);
  await sleep(LINGER_MS);
  signalAll(groups, "SIGKILL");
  process.exit();
}

/** The groups that descendants have made for themselves, as a browser does that a server has launched. */
function strayGroups(): number[] {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], { encoding: "utf8" });
  const rows = (stdout ?? "").split("\n").map((row) => row.trim().split(/\s+/).map(Number));
  const family = new Set([process.pid]);
  for (const member of family) for (const [pid, parent] of rows) if (pid && parent === member) family.add(pid);
  return rows.flatMap(([pid, , group]) => (pid && pid === group && pid !== process.pid && family.has(pid) ? pid : []));
}

function signalAll(groups: number[], signal: NodeJS.Signals): void {
  for (const group of groups) {
    try {
      process.kill(-group, signal);
    } catch {
      // The group has already ended.
    }
  }
}

// Should this process be killed outright too, the shell sees its input close, and ends the group in its place.
if (!isWindows)
  spawn("/bin/sh", ["-c", "trap '' TERM INT HUP; read _; kill -KILL 0"], { stdio: ["pipe", "ignore", "ignore"] }).on(
    "error",
    () => {},
  );

for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, stop);
process.stdout.on("error", stop);
process.on("message", (request: KeeperRequest) => {
  if (isStopping) return;
  if ("line" in request) transport?.send(parseJson(request.line) as JSONRPCMessage).catch(() => {});
  else start(request.launch).catch((error: NodeJS.ErrnoException) => tell({ unstarted: error.code ?? "failed" }));
});
if (!process.connected) void stop();
