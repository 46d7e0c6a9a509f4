// The process that starts one program, through the SDK's stdio transport, and sees to it that the program ends. It leads
// a process group of its own, which the program and its children join, and it ends that group, and any descendant that
// has left it, when the program ends or its channel to the command line closes. So nothing is left behind even when the
// command line is killed outright.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parseJson } from "../../lib/json.ts";
import { Family } from "./family.ts";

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
/** How long after the program's output its descendants are looked for, which is also the least time between looks. */
const NOTE_MS = 500;
const isWindows = process.platform === "win32";

let transport: StdioClientTransport | undefined;
let program: ChildProcess | undefined;
let isStopping = false;
let isNoteDue = false;
const family = new Family();
const exited = Promise.withResolvers<void>();

function tell(message: KeeperMessage): void {
  process.send?.(message, undefined, undefined, () => {});
  exited.resolve();
  void stop();
}

async function start(launch: Launch): Promise<void> {
  // The transport keeps its child to itself, and tells neither how it ended nor what it wrote that was not a message.
  subscribe("child_process", (created) => (program ??= (created as { process: ChildProcess }).process));
  transport = new StdioClientTransport({ ...launch, env: { ...launch.env, [family.marker]: "1" }, stderr: "inherit" });
  await transport.start();
  program?.on("exit", (code, signal) => tell({ code, signal }));
  // The output is passed on as text. The transport's own reader rounds 64-bit integers, and hangs up at a long line.
  program?.stdout?.removeAllListeners("data").pipe(process.stdout, { end: false });
  if (!isWindows) program?.stdout?.on("data", noteFamilySoon);
  // A program that has closed its output can never answer again.
  program?.stdout?.on("end", () => setTimeout(stop, GRACE_MS.signal));
}

async function stop(): Promise<void> {
  if (isStopping) return;
  isStopping = true;
  if (isWindows) spawnSync("taskkill", ["/pid", `${process.pid}`, "/t", "/f"], { windowsHide: true });
  const isRunning = program?.pid !== undefined && program.exitCode === null && program.signalCode === null;
  // A child that lacks the marker can be traced only while its parent lives.
  if (isRunning) family.note();
  void transport?.close();
  if (isRunning) await Promise.race([exited.promise, sleep(GRACE_MS.input)]);
  family.signal("SIGTERM");
  const drained = program?.stdout && finished(program.stdout).catch(() => {});
  await Promise.race([Promise.all([isRunning && exited.promise, drained]), sleep(GRACE_MS.signal)]);
  await sleep(LINGER_MS);
  family.signal("SIGKILL");
  process.exit();
}

/** A program starts its children as it starts or works, and it writes something after either. */
function noteFamilySoon(): void {
  if (isNoteDue) return;
  isNoteDue = true;
  setTimeout(() => {
    isNoteDue = false;
    family.note();
  }, NOTE_MS);
}

// Should this process be killed outright too, the shell sees its input close, and ends the family in its place.
const LAST_RESORT = `trap '' TERM INT HUP; read _
for file in $(grep -ls "$1=" /proc/[0-9]*/environ); do pid=\${file#/proc/}; kill -KILL "\${pid%/*}"; done
kill -KILL 0`;
if (!isWindows)
  spawn("/bin/sh", ["-c", LAST_RESORT, "sh", family.marker], { stdio: ["pipe", "ignore", "ignore"] }).on(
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
