import { afterAll, beforeAll, beforeEach } from "vitest";
import { shopServer } from "./shop.ts";
import { startUpstream, type Upstream } from "./upstream.ts";
import { startWorker, type TestWorker, type WorkerOptions } from "./worker.ts";

/** One Worker in front of the shop for the enclosing suite. Each test starts with an empty shop. */
export function useShop(options: (baseUrl: string) => WorkerOptions) {
  const shop = { ...shopServer(), upstream: {} as Upstream, worker: {} as TestWorker };
  beforeAll(async () => {
    shop.upstream = await startUpstream(shop.handle);
    shop.worker = await startWorker(options(shop.upstream.url));
  });
  beforeEach(() => {
    shop.upstream.reset();
    shop.entities.clear();
  });
  afterAll(async () => {
    await shop.worker.close?.();
    await shop.upstream.close();
  });
  return shop;
}
