import { SECOND } from "../../lib/time.ts";

const MB = 2 ** 20;

/** What one script may use. `docs/scripts.md` states each. */
export const BOUNDS = {
  sourceLength: 20_000,
  /** In the engine's loop turns and calls. Reading its steps' results is not counted. */
  work: 150_000_000,
  memoryBytes: 32 * MB,
  stackBytes: MB / 4,
  steps: 500,
  /** The arguments and results of all its steps together, as JSON. */
  dataBytes: 8 * MB,
  /** After this, a request starts no further step. Clients give up on a call at 60 s. */
  requestMs: 50 * SECOND,
};

/** The memory of all the scripts in an isolate, which has 128 MB. A tenant's scripts share what one script may use. */
export const ISOLATE_BYTES = 64 * MB;

export function inMegabytes(bytes: number): string {
  return `${bytes / MB} MB`;
}
