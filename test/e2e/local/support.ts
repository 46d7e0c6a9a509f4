import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, vi } from "vitest";
import { CLI } from "../../cli/run.ts";
import { type Called, called, MODERN } from "../../support/mcp.ts";
import type { SDKS } from "../../support/official.ts";

export const PROGRAM = join(import.meta.dirname, "program.mjs");

/** The script of one of the official reference servers. */
export const official = (name: string) =>
  resolve(import.meta.dirname, `../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);

/** Those of these processes that still run. A zombie has ended, and only waits for a parent to notice. */
export function alive(pids: number[]): number[] {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" }).trim().split("\n");
  const running = rows.filter((row) => !/ Z/.test(row)).map((row) => Number.parseInt(row, 10));
  return pids.filter((pid) => running.includes(pid));
}

export const expectGone = (pids: number[]) =>
  vi.waitFor(() => expect(alive(pids)).toEqual([]), { timeout: 15_000, interval: 100 });

/** An official client on `toolweir stdio`. */
export async function overStdio(sdk: (typeof SDKS)[number], args: string[], cwd: string, env: Record<string, string>) {
  const info = { name: "test", version: "1" };
  const server = { command: process.execPath, args: [CLI, "stdio", ...args], cwd, env, stderr: "pipe" as const };
  const isOlder = sdk === "SDK 1";
  const client: any = isOlder
    ? new OlderClient(info)
    : new Client(info, { versionNegotiation: { mode: { pin: MODERN } } });
  const transport = isOlder ? new OlderTransport(server) : new StdioClientTransport(server);
  const session = {
    client,
    transport,
    stderr: "",
    /** Whatever the client could not read as a message. */
    errors: [] as Error[],
    async tool(name: string, args: object = {}, options?: object): Promise<Called> {
      return called(await client.callTool({ name, arguments: args }, ...(isOlder ? [undefined] : []), options));
    },
    /** Runs a tool through `call`, and again with the token if it asks for confirmation. */
    async call(tool: string, args: object = {}, server?: string): Promise<Called> {
      const first = await session.tool("call", { tool, arguments: args, server });
      const { confirm: _confirm } = first.outcome;
      return _confirm ? session.tool("call", { tool, arguments: { ...args, _confirm }, server }) : first;
    },
  };
  transport.stderr!.on("data", (text) => (session.stderr += text));
  client.onerror = (error: Error) => session.errors.push(error);
  await client.connect(transport);
  return session;
}
