import { once } from "node:events";
import { join } from "node:path";
import { start } from "./processes.ts";

export interface Upstream {
  url: string;
  ledger(): Promise<{ calls: number; distinctWrites: number }>;
}

export async function startUpstream(): Promise<Upstream> {
  const running = start(process.execPath, [join(import.meta.dirname, "upstream-server.ts")]);
  const [port] = await running.until(once(running.child.stdio[3]!, "data"));
  const url = `http://127.0.0.1:${port}`;
  return { url, ledger: async () => (await fetch(`${url}/ledger`)).json() as any };
}
