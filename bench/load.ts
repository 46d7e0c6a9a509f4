import { WRITES } from "./calls.ts";
import { connect } from "./client.ts";
import type { Subject } from "./subjects.ts";
import type { Upstream } from "./upstream.ts";
import type { Server } from "./workerd.ts";

export const CONNECTIONS = 8;
/** Untimed, on each round's new connections and sessions. */
const SETTLE_SECONDS = 0.05;

export interface Round {
  calls: number;
  seconds: number;
  /** For each call. */
  cpuMs: number;
  latencies: number[];
}

/** Keeps every connection busy for a time, then checks that each call reached the upstream exactly once. */
export async function runRound(subject: Subject, server: Server, upstream: Upstream, seconds: number): Promise<Round> {
  const clients = await Promise.all(Array.from({ length: CONNECTIONS }, () => connect(server.port, subject.protocol)));
  async function drive(duration: number): Promise<number[]> {
    const latencies: number[] = [];
    const end = performance.now() + duration * 1000;
    await Promise.all(
      clients.map(async (client) => {
        for (let began = performance.now(); began < end; began = performance.now()) {
          await subject.call(client);
          latencies.push(performance.now() - began);
        }
      }),
    );
    return latencies;
  }

  await drive(SETTLE_SECONDS);
  const before = { ...(await upstream.ledger()), cpuMs: server.cpuMs(), at: performance.now() };
  const latencies = await drive(seconds);
  const after = { at: performance.now(), cpuMs: server.cpuMs(), ...(await upstream.ledger()) };
  for (const client of clients) client.close();

  const calls = latencies.length;
  const [arrived, written] = [after.calls - before.calls, after.distinctWrites - before.distinctWrites];
  if (arrived !== calls || written !== (WRITES.includes(subject.call) ? calls : 0)) {
    throw new Error(`${calls} calls were answered, but the upstream saw ${arrived}, with ${written} distinct writes.`);
  }
  return { calls, seconds: (after.at - before.at) / 1000, cpuMs: (after.cpuMs - before.cpuMs) / calls, latencies };
}
