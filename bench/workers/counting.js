// toolweir with a meter on everything that Durable Objects and KV bill for. It is never timed.
// Local workerd runs the Worker and its objects in one isolate, so they share the counts and the clock.
import worker, * as product from "./toolweir.js";

const zero = () => ({ SESSION: 0, TENANT: 0, DIRECTORY: 0, rowsWritten: 0, rowsRead: 0, kvReads: 0 });
const BINDINGS = ["SESSION", "TENANT", "DIRECTORY"];
const stubs = new Map();
const meteredEnvs = new WeakMap();
const realNow = Date.now;
const inKv = new Map();
let counts = zero();
let offset = 0;
let storageIsMetered = false;
Date.now = () => realNow() + offset;

/** Bare workerd has no KV. This is as much of one as a sign-in and its token need. */
const OAUTH_KV = {
  async get(key, as) {
    counts.kvReads++;
    const value = inKv.get(key) ?? null;
    return (as?.type ?? as) === "json" ? JSON.parse(value) : value;
  },
  getWithMetadata: async (key, as) => ({ value: await OAUTH_KV.get(key, as), metadata: null }),
  list: async ({ prefix = "" } = {}) => ({
    keys: [...inKv.keys()].filter((name) => name.startsWith(prefix)).map((name) => ({ name })),
    list_complete: true,
  }),
  put: async (key, value) => void inKv.set(key, value),
  delete: async (key) => void inKv.delete(key),
};

/** `target`, with each method call's result passed through `after`. */
function observed(target, after) {
  return new Proxy(target, {
    get: (_, name) =>
      typeof target[name] === "function" && name !== "then" ? (...args) => after(target[name](...args)) : target[name],
  });
}

function meteredNamespace(namespace, binding) {
  return observed(namespace, (stub) => {
    if (!stub.id) return stub;
    stubs.set(String(stub.id), binding);
    return observed(stub, (result) => {
      counts[binding]++;
      return result;
    });
  });
}

function meteredEnv(env) {
  if (!meteredEnvs.has(env)) {
    const namespaces = BINDINGS.map((binding) => [binding, meteredNamespace(env[binding], binding)]);
    meteredEnvs.set(env, { ...env, OAUTH_KV, ...Object.fromEntries(namespaces) });
  }
  return meteredEnvs.get(env);
}

function meterMethod(instance, name, after) {
  const prototype = Object.getPrototypeOf(instance);
  const original = prototype[name];
  prototype[name] = function (...args) {
    const result = original.apply(this, args);
    after(result);
    return result;
  };
}

function meterStorage(storage) {
  if (storageIsMetered) return;
  storageIsMetered = true;
  // A cursor's counts are final once its caller has read it, which happens before the next microtask.
  meterMethod(storage.sql, "exec", (cursor) =>
    queueMicrotask(() => {
      counts.rowsWritten += cursor.rowsWritten;
      counts.rowsRead += cursor.rowsRead;
    }),
  );
  const oneRow = () => counts.rowsWritten++;
  for (const name of ["put", "delete", "deleteAll", "setAlarm", "deleteAlarm"]) meterMethod(storage, name, oneRow);
  for (const name of ["put", "delete"]) meterMethod(storage.kv, name, oneRow);
}

function metered(Base, binding) {
  return class extends Base {
    constructor(ctx, env) {
      meterStorage(ctx.storage);
      super(ctx, meteredEnv(env));
    }

    alarm() {
      counts[binding]++;
      return super.alarm?.();
    }

    async ringAlarm() {
      if ((await this.ctx.storage.getAlarm()) !== null) await this.alarm();
    }
  };
}

export const Session = metered(product.Session, "SESSION");
export const Tenant = metered(product.Tenant, "TENANT");
export const Directory = metered(product.Directory, "DIRECTORY");

export default {
  async fetch(request, env, context) {
    const [, command, ms] = /\/meter\/(\w+)(?:\/(\d+))?$/.exec(request.url) ?? [];
    if (!command) return worker.fetch(request, meteredEnv(env), context);
    if (command === "advance") offset += Number(ms);
    if (command === "alarms") {
      for (const [id, binding] of stubs) await env[binding].get(env[binding].idFromString(id)).ringAlarm();
    }
    if (command !== "take") return Response.json({});
    // Work left to waitUntil belongs to the calls before it.
    await scheduler.wait(200);
    const taken = counts;
    counts = zero();
    return Response.json(taken);
  },
};
