import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { descriptionFile } from "./bundle.ts";
import { runStep, start } from "./processes.ts";
import type { Server } from "./workerd.ts";

const COMMAND = join(import.meta.dirname, "node_modules/@ivotoby/openapi-mcp-server/bin/mcp-server.js");

/** `@ivotoby/openapi-mcp-server` at its fastest, which is with its log off. */
export async function startConverter(upstream: string): Promise<Server> {
  if (!existsSync(COMMAND)) runStep("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
  const port = await freePort();
  const options = {
    transport: "http",
    host: "127.0.0.1",
    port,
    "api-base-url": upstream,
    "openapi-spec": descriptionFile(100),
    headers: "Authorization:Bearer bench",
    "disable-abbreviation": true,
    verbose: false,
  };
  const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const running = start(process.execPath, [COMMAND, ...args]);
  await running.until(healthy(port));
  return { ...running, port };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function healthy(port: number): Promise<void> {
  for (let attempt = 0; attempt < 300; attempt++) {
    if (await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined)) return;
    await sleep(100);
  }
  throw new Error("The converter did not listen within 30 s.");
}
