import { appendFileSync, existsSync, readFileSync, renameSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import { catalogFiles } from "../compile/index.ts";
import { refuseClientFile, requireDeployable } from "./deployable.ts";
import { writeFiles } from "./files.ts";
import { printFindings } from "./findings.ts";
import type { SourceOptions } from "./options.ts";
import { newSecret } from "./secret.ts";
import { CONFIG_FILE, compileSource } from "./source.ts";

const CATALOG_TYPES = `declare const catalog: Parameters<typeof import("toolweir/worker").createWorker>[1];
export default catalog;
`;

export async function build(options: SourceOptions): Promise<void> {
  refuseClientFile(options);
  const { config = CONFIG_FILE, fetchReferences } = options;
  const { catalog, report, config: settings } = await compileSource({ file: resolve(config), fetchReferences });
  requireDeployable(settings);
  printFindings(report);
  const dir = join(dirname(config), ".toolweir");
  // Each file is written under another name and then renamed, because a bundler may be reading it.
  const draft = `draft.${process.pid}`;
  for (const [name, content] of Object.entries({ "catalog.d.ts": CATALOG_TYPES, ...catalogFiles(settings, catalog) })) {
    writeFiles(dir, { [draft]: content });
    renameSync(join(dir, draft), join(dir, name));
  }
  if (process.env.WRANGLER_COMMAND === "dev") addDevSecret();
  console.log(`Compiled ${report.tools.length} tools into ${relative(".", join(dir, "catalog.js"))}.`);
}

/**
 * Adds a secret for plain `wrangler dev`. That reads .dev.vars, or else .env, so a new .dev.vars must not hide an
 * existing .env.
 */
function addDevSecret(): void {
  const file = [".dev.vars", ".env"].find((name) => existsSync(name));
  const text = file ? readFileSync(file, "utf8") : "";
  if (parseEnv(text).TOOLWEIR_SECRET) return;
  const newline = text === "" || text.endsWith("\n") ? "" : "\n";
  appendFileSync(file ?? ".dev.vars", `${newline}TOOLWEIR_SECRET=${newSecret()}\n`, { mode: 0o600 });
}
