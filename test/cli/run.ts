import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { vi } from "vitest";

export const CLI = resolve(import.meta.dirname, "../../src/cli/main.ts");

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  stdout: string;
  stderr: string;
  /** Resolves once the process has exited and its output has ended. */
  done: Promise<{ code: number | null; stdout: string; stderr: string }>;
  /** Waits for text on either stream, and fails at once if the process ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  stop(): Running["done"];
}

export function start(command: string, args: string[], { cwd, env }: RunOptions = {}): Running {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  let ended = false;
  const running: Running = {
    child,
    stdout: "",
    stderr: "",
    done: once(child, "close").then(([code]) => {
      ended = true;
      return { code, stdout: running.stdout, stderr: running.stderr };
    }),
    async printed(pattern) {
      const match = () => pattern.exec(running.stdout + running.stderr);
      await vi.waitUntil(() => match() || ended, { timeout: 110_000, interval: 50 }).catch(() => {});
      const found = match();
      if (!found) throw new Error(`${pattern} was not printed:\n${running.stdout}${running.stderr}`);
      return found;
    },
    stop() {
      child.kill("SIGTERM");
      return running.done;
    },
  };
  child.stdout.setEncoding("utf8").on("data", (text) => (running.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (running.stderr += text));
  return running;
}

export const toolweir = (args: string[], options?: RunOptions) => start(process.execPath, [CLI, ...args], options);

/** Waits until a process that runs `toolweir dev` has printed its URL. */
export async function serving(running: Running): Promise<Running & { url: string }> {
  const [, url] = await running.printed(/(http:\/\/127\.0\.0\.1:\d+)\/mcp[\s\S]*curl .*\n/);
  return Object.assign(running, { url: url! });
}

export const startDev = (args: string[], options?: RunOptions) =>
  serving(toolweir(["dev", "--port", "0", ...args], options));

/** Scratch folders under one root, which `remove` deletes. Anything but a string is written as JSON. */
export function scratchFolders() {
  const root = mkdtempSync(join(tmpdir(), "toolweir-cli-"));
  return {
    folder(files: Record<string, unknown> = {}): string {
      const dir = mkdtempSync(join(root, "project-"));
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(dir, name)), { recursive: true });
        writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
      }
      return dir;
    },
    remove: () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }),
  };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
