import { DEFAULT_LIMITS } from "../src/core/config/limits.ts";
import { DAY, SECOND } from "../src/lib/time.ts";
import { newApp } from "../test/edge/oauth/app.ts";
import { type Call, read, secretWrite, write, writingScript } from "./calls.ts";
import { connect, KEY, type Protocol } from "./client.ts";
import { startToolweir } from "./subjects.ts";

/** What one call uses of Durable Objects and KV. */
export interface Usage {
  objectCalls: number;
  tenantCalls: number;
  sessionCalls: number;
  rowsRead: number;
  rowsWritten: number;
  kvReads: number;
  /** What it costs later, when an alarm removes what it stored. */
  expiryCalls: number;
  expiryRows: number;
}

interface Case {
  protocol: Protocol;
  /** Unset: each step opens a session and calls nothing. */
  call?: Call;
  gapMs?: number;
  calls?: number;
  /** Added to the config. With `oauth`, the caller presents an access token, and not the API's key. */
  settings?: { oauth?: boolean; scripts?: boolean };
}

const CALLS = 200;
const CASES: Record<string, Case> = {
  read: { protocol: "modern", call: read },
  "read-after-pause": { protocol: "modern", call: read, gapMs: 10 * SECOND },
  "read-older": { protocol: "older", call: read },
  "read-oauth": { protocol: "modern", call: read, settings: { oauth: true } },
  write: { protocol: "modern", call: write },
  "write-older": { protocol: "older", call: write },
  "write-secret": { protocol: "modern", call: secretWrite },
  "script-1-write": { protocol: "modern", call: writingScript(1), settings: { scripts: true }, calls: 20 },
  "script-10-writes": { protocol: "modern", call: writingScript(10), settings: { scripts: true }, calls: 20 },
  "new-session": { protocol: "older" },
};

export async function measureUsage(upstream: string): Promise<Record<string, Usage>> {
  const usages: Record<string, Usage> = {};
  for (const [name, each] of Object.entries(CASES)) usages[name] = await count(upstream, each);
  return usages;
}

/** Goes through OAuth's consent, as a client and its user would. */
async function accessToken(port: number): Promise<string> {
  const app = await newApp(`http://127.0.0.1:${port}`);
  return (await app.tokensFor(KEY)).access_token;
}

async function count(upstream: string, { protocol, call, gapMs, settings, calls = CALLS }: Case): Promise<Usage> {
  const server = await startToolweir(upstream, { entry: "counting.js", settings });
  const client = await connect(
    server.port,
    protocol,
    undefined,
    settings?.oauth ? await accessToken(server.port) : KEY,
  );
  const meter = async (command: string) => JSON.parse(await client.get(`/meter/${command}`));
  // The first call creates the tenant, which happens once.
  await read(client);
  await meter("take");
  for (let n = 0; n < calls; n++) {
    if (gapMs) await meter(`advance/${gapMs}`);
    if (call) await call(client);
    else (await connect(server.port, protocol)).close();
  }
  const now = await meter("take");
  await meter(`advance/${(DEFAULT_LIMITS.historyDays + 1) * DAY}`);
  if (now.rowsWritten > 0) await meter("alarms");
  const later = await meter("take");
  client.close();
  await server.stop();
  const objectCalls = (counts: any) => (counts.SESSION + counts.TENANT + counts.DIRECTORY) / calls;
  return {
    objectCalls: objectCalls(now),
    tenantCalls: now.TENANT / calls,
    sessionCalls: now.SESSION / calls,
    rowsRead: now.rowsRead / calls,
    rowsWritten: now.rowsWritten / calls,
    kvReads: now.kvReads / calls,
    expiryCalls: objectCalls(later),
    expiryRows: later.rowsWritten / calls,
  };
}
