import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Catalog } from "../../core/catalog.ts";
import type { Config } from "../../core/config/types.ts";
import { catalogModule } from "../compile.ts";
import { metered } from "./meter.ts";
import { withRejectionTracker } from "./rejections.ts";

export const ENGINE_FILE = "engine.wasm";

let engine: Uint8Array | undefined;

/**
 * The files that a Worker imports as its catalog, with `catalog.js` last. A Worker cannot compile WebAssembly while it
 * runs, so the script engine is a file beside the catalog. Only a deployment with scripts has it.
 */
export function catalogFiles({ scripts }: Config, catalog: Catalog): Record<string, string | Uint8Array> {
  if (!scripts) return { "catalog.js": catalogModule(catalog) };
  const file = createRequire(import.meta.url).resolve("@jitl/quickjs-wasmfile-release-sync/wasm");
  engine ??= metered(withRejectionTracker(readFileSync(file)));
  const source = `import engine from "./${ENGINE_FILE}";\nexport default { engine, ...${JSON.stringify(catalog)} };\n`;
  return { [ENGINE_FILE]: engine, "catalog.js": source };
}
