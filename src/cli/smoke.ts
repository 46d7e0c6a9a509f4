import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../compile/user-error.ts";
import { callerKey } from "./local/variables.ts";

const RETRY_MS = 3000;
const TIMEOUT_MS = 20_000;

/**
 * Fails unless the deployment is up and configured. It retries for as long as `wait` says, since a new one takes a
 * moment to spread.
 */
export async function smoke(url: string, { wait }: { wait: number }): Promise<void> {
  const deadline = Date.now() + wait * 1000;
  for (;;) {
    try {
      return console.log(await examine(new URL(url).origin));
    } catch (error) {
      if (Date.now() < deadline) await sleep(RETRY_MS);
      else throw new UserError(`${new URL(url).origin} failed its smoke test: ${reasonOf(error as Error)}`);
    }
  }
}

async function examine(origin: string): Promise<string> {
  const options = { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
  const health = await fetch(`${origin}/health`, options);
  if (!health.ok) throw await refusal("/health", health);
  const { status, name, version } = (await health.json()) as Record<string, string>;
  if (status !== "ok") throw new Error("/health does not say ok.");

  const key = callerKey();
  const reply = await fetch(`${origin}/mcp`, {
    ...options,
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json",
      ...(key && { authorization: `Bearer ${key}` }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
  });
  if (!key && reply.status === 401) return `${name} ${version} is up, and asks for a key.`;
  if (!reply.ok) throw await refusal("/mcp", reply);
  const { result } = (await reply.json()) as { result?: { tools?: unknown[] } };
  if (!result?.tools?.length) throw new Error("/mcp lists no tools.");
  return `${name} ${version} is up, and lists ${result.tools.length} tools.`;
}

async function refusal(path: string, response: Response): Promise<Error> {
  return new Error(`${path} answered ${response.status} ${(await response.text()).replace(/\s+/g, " ").slice(0, 300)}`);
}

function reasonOf({ message, cause }: Error): string {
  return cause instanceof Error && cause.message ? cause.message : message;
}
