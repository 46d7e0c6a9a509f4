import { fstatSync } from "node:fs";

/** Resolves on a signal to stop, or when nobody is left to read our output. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => resolve());
  });
}

/**
 * Resolves when a parent that holds our input open lets go of it, which is all we hear of its death. A pipe that was
 * closed before `ready` was never being held, as in `true | toolweir dev`.
 */
export function parentLeft(ready: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const input = fstatSync(0);
    if (!input.isFIFO() && !input.isSocket()) return;
    process.stdin.resume();
    ready.then(
      () => process.stdin.once("end", resolve),
      () => {},
    );
  });
}
