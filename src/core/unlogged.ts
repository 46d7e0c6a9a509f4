import { AsyncLocalStorage } from "node:async_hooks";

const unlogged = new AsyncLocalStorage<true>();
let isInstalled = false;

/**
 * Runs `work`, and all that it starts, with nothing reaching the log. It is `console` itself that falls silent, because
 * libraries and the operator's own hooks write there too.
 */
export function withoutLogs<T>(work: () => T): T {
  for (const level of isInstalled ? [] : (["log", "info", "warn", "error", "debug", "trace"] as const)) {
    const write = console[level].bind(console);
    console[level] = (...values: unknown[]): void => (isUnlogged() ? undefined : write(...values));
  }
  isInstalled = true;
  return unlogged.run(true, work);
}

export function isUnlogged(): boolean {
  return isInstalled && unlogged.getStore() === true;
}
