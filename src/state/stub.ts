import { BoundedMap } from "../lib/bounded-map.ts";

/** An object's methods as a caller sees them. Everything that crosses is plain data. */
export type Stub<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

type Method = (...args: unknown[]) => Promise<unknown>;

/** The waits before the second and the third try, in milliseconds. Each is varied, so that callers do not retry in step. */
const PAUSES = [50, 250];

/**
 * Makes a call to an object again when the runtime says that its error may pass, and never when the object is overloaded.
 * A call that threw may still have run, so this is only for one that does no harm when it runs twice.
 */
export function withRetries<T>(call: (isRetry: boolean) => Promise<T>, tries = 0): Promise<T> {
  return call(tries > 0).catch(async (error: { retryable?: boolean; overloaded?: boolean }) => {
    const pause = PAUSES[tries];
    if (pause === undefined || !error?.retryable || error.overloaded) throw error;
    await scheduler.wait(pause * (0.5 + Math.random()));
    return withRetries(call, tries + 1);
  });
}

const ids = new WeakMap<DurableObjectNamespace, BoundedMap<string, DurableObjectId>>();

/** The runtime works an id out by hashing its name, which need not be done for every call. */
function idOf(namespace: DurableObjectNamespace, name: string): DurableObjectId {
  const known = ids.get(namespace) ?? new BoundedMap<string, DurableObjectId>(500);
  const id = known.get(name) ?? namespace.idFromName(name);
  if (!known.has(name)) ids.set(namespace, known.set(name, id));
  return id;
}

/** `repeatable` names the methods to retry. A stub that has thrown stays broken, so each call here makes a new one. */
export function stubOf<T>(namespace: DurableObjectNamespace, name: string, repeatable?: ReadonlySet<keyof T>): Stub<T> {
  const get =
    (_target: object, method: string): Method =>
    (...args) => {
      const call = (): Promise<unknown> =>
        ((namespace.get(idOf(namespace, name)) as unknown as Record<string, Method>)[method] as Method)(...args);
      return repeatable?.has(method as keyof T) ? withRetries(call) : call();
    };
  return new Proxy({}, { get }) as Stub<T>;
}
