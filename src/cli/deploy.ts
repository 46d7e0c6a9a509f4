import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { loadConfig } from "../compile/load-config.ts";
import { UserError } from "../compile/user-error.ts";
import { refuseClientFile, requireDeployable } from "./deployable.ts";
import { keptSecret } from "./secret.ts";
import { CONFIG_FILE } from "./source.ts";

export interface DeployOptions {
  env?: string;
  name?: string;
  dryRun?: boolean;
  outdir?: string;
  mcpConfig?: string;
}

const SECRET = "TOOLWEIR_SECRET";
const WRANGLER = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin/wrangler.js");

/**
 * Deploys the Worker, then sets its secret if it has none. In that order the list of secrets can always be read, so a
 * failed read is never mistaken for an empty list.
 */
export async function deploy(options: DeployOptions): Promise<void> {
  refuseClientFile(options);
  const { env = process.env.CLOUDFLARE_ENV ?? "", name, dryRun, outdir } = options;
  const settings = ["toml", "json", "jsonc"].map((ending) => `wrangler.${ending}`).find((file) => existsSync(file));
  // The build reports any other fault of the config, and judges another config if wrangler's settings name one.
  const buildsAnother = settings !== undefined && readFileSync(settings, "utf8").includes("--config");
  if (!buildsAnother) await loadConfig(CONFIG_FILE).then(requireDeployable, () => {});
  if (settings === undefined) {
    throw new UserError("There is no wrangler.toml here: run this in a project made by toolweir init.");
  }
  const target = ["--env", env, ...(name ? ["--name", name] : [])];
  const extras = [...(dryRun ? ["--dry-run"] : []), ...(outdir ? ["--outdir", outdir] : [])];
  wrangler(["deploy", ...target, ...extras], { stdio: "inherit" }, "wrangler could not deploy the Worker.");
  if (dryRun || hasSecret(target)) return;

  const file = join(".toolweir", "secrets", [name, env || "default"].filter(Boolean).join("-"));
  const input = process.env[SECRET] || keptSecret(file);
  const failure = `The Worker is deployed, but answers 503 until ${SECRET} is set: deploy again.`;
  wrangler(["secret", "put", SECRET, ...target], { input, stdio: ["pipe", "inherit", "inherit"] }, failure);
  if (process.env[SECRET]) return;
  console.log(`Generated ${SECRET}. Keep the copy in ${file}: Cloudflare never shows it, and rotating it needs it.`);
}

function hasSecret(target: string[]): boolean {
  const failure = `The Worker is deployed, but its secrets could not be listed, so ${SECRET} was left alone.`;
  // wrangler prints the list through its logger, which a quieter level would silence.
  const env = { ...process.env, WRANGLER_LOG: "log" };
  const listed = wrangler(
    ["secret", "list", "--format", "json", ...target],
    { env, stdio: ["ignore", "pipe", "inherit"] },
    failure,
  );
  const list = /^\[(\]|$[\s\S]*^\])$/m.exec(listed.replaceAll("\r", ""))?.[0];
  if (list === undefined) throw new UserError(failure);
  return (JSON.parse(list) as { name: string }[]).some(({ name }) => name === SECRET);
}

function wrangler(args: string[], options: SpawnSyncOptions, failure: string): string {
  const { status, stdout } = spawnSync(process.execPath, [WRANGLER, ...args], options);
  if (status !== 0) throw new UserError(failure);
  return stdout?.toString() ?? "";
}
