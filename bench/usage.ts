import { DEFAULT_LIMITS } from "../src/core/config/limits.ts";
import { DAY, SECOND } from "../src/lib/time.ts";
import { type Call, read, secretWrite, write } from "./calls.ts";
import { connect, type Protocol } from "./client.ts";
import { startToolweir } from "./subjects.ts";

/** What one call uses of Durable Objects. */
export interface Usage {
  objectCalls: number;
  tenantCalls: number;
  sessionCalls: number;
  rowsRead: number;
  rowsWritten: number;
  /** What it costs later, when an alarm removes what it stored. */
  expiryCalls: number;
  expiryRows: number;
}

interface Case {
  protocol: Protocol;
  /** Unset: each step opens a session and calls nothing. */
  call?: Call;
  gapMs?: number;
}

const CALLS = 200;
const CASES: Record<string, Case> = {
  read: { protocol: "modern", call: read },
  "read-after-pause": { protocol: "modern", call: read, gapMs: 10 * SECOND },
  "read-older": { protocol: "older", call: read },
  write: { protocol: "modern", call: write },
  "write-older": { protocol: "older", call: write },
  "write-secret": { protocol: "modern", call: secretWrite },
  "new-session": { protocol: "older" },
};

export async function measureUsage(upstream: string): Promise<Record<string, Usage>> {
  const usages: Record<string, Usage> = {};
  for (const [name, each] of Object.entries(CASES)) usages[name] = await count(upstream, each);
  return usages;
}

async function count(upstream: string, { protocol, call, gapMs }: Case): Promise<Usage> {
  const server = await startToolweir(upstream, { entry: "counting.js" });
  const client = await connect(server.port, protocol);
  const meter = async (command: string) => JSON.parse(await client.get(`/meter/${command}`));
  // The first call creates the tenant, which happens once.
  await read(client);
  await meter("take");
  for (let n = 0; n < CALLS; n++) {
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
  const objectCalls = (counts: any) => (counts.SESSION + counts.TENANT + counts.DIRECTORY) / CALLS;
  return {
    objectCalls: objectCalls(now),
    tenantCalls: now.TENANT / CALLS,
    sessionCalls: now.SESSION / CALLS,
    rowsRead: now.rowsRead / CALLS,
    rowsWritten: now.rowsWritten / CALLS,
    expiryCalls: objectCalls(later),
    expiryRows: later.rowsWritten / CALLS,
  };
}
