import { inspect, usedHeap } from "../test/support/inspector.ts";
import { read } from "./calls.ts";
import { connect } from "./client.ts";
import { startToolweir } from "./subjects.ts";

export interface Heap {
  sessions: number;
  kbPerSession: number;
}

const SESSIONS = 200;

/** The growth of the heap over a batch of sessions that have each made a call. An earlier batch pays for compiling. */
export async function measureHeap(upstream: string): Promise<Heap> {
  const server = await startToolweir(upstream, { inspect: true, keepObjects: true });
  const inspector = await inspect(server);
  async function heapAfterBatch(): Promise<number> {
    for (let n = 0; n < SESSIONS; n++) {
      const client = await connect(server.port, "older");
      await read(client);
      client.close();
    }
    return usedHeap(inspector);
  }
  const before = await heapAfterBatch();
  const after = await heapAfterBatch();
  await server.stop();
  return { sessions: SESSIONS, kbPerSession: (after - before) / SESSIONS / 1000 };
}
