import { randomUUID } from "node:crypto";
import { deflateRawSync } from "node:zlib";
import type { Catalog } from "../core/catalog.ts";
import type { Config } from "../core/config/types.ts";
import { scriptEngine } from "./engine/index.ts";

export const ENGINE_FILE = "engine.wasm";

/** These fields are one line of JSON each, and are most of a catalog. */
const BULKY = ["detail", "replies", "hints"];
/** A part of this length is inflated in well under a millisecond. */
const PART_LENGTH = 60_000;

const READER = `let open = [];
function text(part, line) {
  if (open[0] !== part) {
    const { Buffer } = process.getBuiltinModule("node:buffer");
    const bytes = process.getBuiltinModule("node:zlib").inflateRawSync(Buffer.from(parts[part], "base64"));
    open = [part, bytes.toString().split("\\n")];
  }
  return open[1][line];
}`;

/**
 * The files that a Worker imports as its catalog, with `catalog.js` last. A Worker cannot compile WebAssembly while it
 * runs, so the script engine is a file beside the catalog. Only a deployment with scripts has it.
 */
export function catalogFiles({ scripts }: Config, catalog: Catalog): Record<string, string | Uint8Array> {
  if (!scripts) return { "catalog.js": catalogModule(catalog) };
  const source = `import engine from "./${ENGINE_FILE}";\n${catalogModule(catalog, "engine,")}`;
  return { [ENGINE_FILE]: scriptEngine(), "catalog.js": source };
}

/** Start-up grows with the length of the script, so the bulky fields are compressed until something reads them. */
function catalogModule(catalog: Catalog, more = ""): string {
  const mark = randomUUID();
  const parts: string[][] = [];
  let length = PART_LENGTH;
  const json = JSON.stringify(catalog, function (this: object, key: string, value: unknown) {
    // A definition may have any name, and is not one of those fields.
    const isBulky = BULKY.includes(key) && !catalog.connectors.some(({ definitions }) => definitions === this);
    if (!isBulky || typeof value !== "string") return value;
    if (length + value.length > PART_LENGTH) {
      parts.push([]);
      length = 0;
    }
    length += value.length;
    return `${mark}${parts.length - 1},${(parts.at(-1) as string[]).push(value) - 1}`;
  });
  const fields = json.slice(1).replace(new RegExp(`"(\\w+)":"${mark}([\\d,]+)"`, "g"), "get $1(){return text($2)}");
  const packed = parts.map((lines) => deflateRawSync(lines.join("\n")).toString("base64"));
  return `const parts = ${JSON.stringify(packed)};\n${READER}\nexport default {${more}${fields};\n`;
}
