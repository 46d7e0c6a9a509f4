import type { Env } from "../../core/env.ts";
import { SECOND } from "../../lib/time.ts";

const PAUSE = 1.1 * SECOND;
const MOST_TRIES = 4;

/**
 * The Worker's bindings, with a KV that waits when it is told to. Cloudflare allows one write a second to a key, and the
 * OAuth library writes a grant's key at consent and again at the exchange, which a client makes at once.
 */
export function withPatientKv(env: Env): Env {
  const kv = env.OAUTH_KV;
  if (!kv) return env;
  const patient = {
    get: kv.get.bind(kv),
    list: kv.list.bind(kv),
    getWithMetadata: kv.getWithMetadata.bind(kv),
    put: (...args: Parameters<KVNamespace["put"]>) => patiently(() => kv.put(...args)),
    delete: (key: string) => patiently(() => kv.delete(key)),
  };
  return { ...env, OAUTH_KV: patient as KVNamespace };
}

async function patiently(write: () => Promise<void>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      if (tries === MOST_TRIES || !(error instanceof Error && /\b429\b/.test(error.message))) throw error;
      await scheduler.wait(PAUSE);
    }
  }
}
