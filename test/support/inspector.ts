import { once } from "node:events";
import type { Ports } from "./workerd.ts";

export type Inspector = (method: string, params?: object) => Promise<any>;

/** Sends DevTools commands to a Worker that was started with `inspect`. */
export async function inspect({ inspectorPort }: Ports): Promise<Inspector> {
  const socket = new WebSocket(`ws://127.0.0.1:${inspectorPort}/main`);
  await once(socket, "open", { signal: AbortSignal.timeout(10_000) });
  const replies = new EventTarget();
  socket.addEventListener("message", ({ data }) => {
    const detail = JSON.parse(data);
    replies.dispatchEvent(new CustomEvent(String(detail.id), { detail }));
  });
  let lastId = 0;
  return async (method, params) => {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params }));
    const [{ detail }] = await once(replies, String(id), { signal: AbortSignal.timeout(60_000) });
    if (detail.error) throw new Error(`${method}: ${detail.error.message}`);
    return detail.result;
  };
}

/** In bytes. Taking a snapshot is how workerd's inspector is made to run a full collection. */
export async function usedHeap(inspector: Inspector): Promise<number> {
  await inspector("HeapProfiler.takeHeapSnapshot");
  return (await inspector("Runtime.getHeapUsage")).usedSize;
}
