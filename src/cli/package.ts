import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** The running copy of toolweir: a checkout, or an installed package. */
export const PACKAGE_ROOT: string = resolve(import.meta.dirname, "../..");

export const manifest: { version: string; dependencies: { wrangler: string } } = JSON.parse(
  readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"),
);

export const runsFromSource: boolean = import.meta.filename.endsWith(".ts");

/** The file of a module in this folder, such as `local/host`, in whichever form is running. */
export function cliModule(name: string): string {
  return join(import.meta.dirname, name + (runsFromSource ? ".ts" : ".js"));
}
