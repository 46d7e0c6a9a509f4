import type { Store } from "../core/config/code.ts";
import { sha256 } from "../lib/crypto.ts";
import type { Json } from "../lib/json.ts";
import { RecordSet } from "../state/record-set.ts";
import type { TenantRef } from "../state/tenant-stub.ts";

const values = new RecordSet<null, Json>("store");
const MOST_VALUES = 100;
const MOST_TRIES = 100;

/**
 * The store in which a connector's `serve` keeps values for one tenant. Keys are hashed and values sealed, since either
 * may hold a secret.
 */
export function storeFor(ref: TenantRef | undefined, connectorId: string): Store {
  const locate = async (key: string): Promise<[TenantRef, string]> => {
    if (!ref) throw new Error("There is no store while a key is being verified.");
    return [ref, await sha256(`${connectorId}\n${key}`)];
  };
  return {
    get: async (key) => (await values.get(...(await locate(key))))?.open(),
    async update(key, change) {
      const [tenant, id] = await locate(key);
      for (let tries = 0; tries < MOST_TRIES; tries++) {
        const current = await values.get(tenant, id);
        const next = { meta: null, secret: change(await current?.open()) };
        if (await values.put(tenant, id, next, { ifVersion: current?.version ?? null, capacity: MOST_VALUES })) return;
      }
      throw new Error("The store is full or too busy.");
    },
  };
}
