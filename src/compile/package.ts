import { readFileSync } from "node:fs";
import { extname, join } from "node:path";

const sources = join(import.meta.dirname, "..");
/** `.ts` in a checkout, and `.js` once installed. */
const extension = extname(import.meta.filename);

export const OWN_PACKAGE: { name: string; version: string } = JSON.parse(
  readFileSync(join(sources, "../package.json"), "utf8"),
);

/** Where a config's imports of this package lead: to the running copy, wherever the config lies. */
export const PACKAGE_ALIASES: Record<string, string> = {
  toolweir: join(sources, `index${extension}`),
  "toolweir/worker": join(sources, `worker${extension}`),
  "toolweir/demo": join(sources, `apis/demo/index${extension}`),
  "toolweir/devhelm": join(sources, `apis/devhelm/index${extension}`),
  "toolweir/netlicensing": join(sources, `apis/netlicensing/index${extension}`),
};
