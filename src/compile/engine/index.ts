import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { metered } from "./meter.ts";
import { withRejectionTracker } from "./rejections.ts";

let engine: Uint8Array | undefined;

/** QuickJS as the sandbox needs it. */
export function scriptEngine(): Uint8Array {
  const file = createRequire(import.meta.url).resolve("@jitl/quickjs-wasmfile-release-sync/wasm");
  engine ??= metered(withRejectionTracker(readFileSync(file)));
  return engine;
}
