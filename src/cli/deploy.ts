import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { loadConfig } from "../compile/load-config.ts";
import { UserError } from "../compile/user-error.ts";
import { refuseClientFile, requireDeployable } from "./deployable.ts";
import { inScratchFolder } from "./files.ts";
import { keptSecret } from "./secret.ts";
import { CONFIG_FILE } from "./source.ts";

interface DeployOptions {
  env?: string;
  name?: string;
  dryRun?: boolean;
  outdir?: string;
  mcpConfig?: string;
}

/** What makes `wrangler secret` work on one Worker. */
interface Target {
  args: string[];
  env: NodeJS.ProcessEnv;
}

const SECRET = "TOOLWEIR_SECRET";
/** Wrangler removes any variable that a deploy does not give, so each deploy that is to serve the demo must ask again. */
const ALLOW_DEMO = "TOOLWEIR_ALLOW_DEMO";
const NOT_DEPLOYED = "wrangler could not deploy the Worker.";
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
  const args = [
    ...["deploy", "--env", env],
    ...(name ? ["--name", name] : []),
    ...(outdir ? ["--outdir", outdir] : []),
    ...(process.env[ALLOW_DEMO] === "true" ? ["--var", `${ALLOW_DEMO}:true`] : []),
  ];
  if (dryRun) return void wrangler([...args, "--dry-run"], { stdio: "inherit" }, NOT_DEPLOYED);
  const target = targetOf(await upload(args), env);
  if (hasSecret(target)) return;

  const file = join(".toolweir", "secrets", [name, env || "default"].filter(Boolean).join("-"));
  const input = process.env[SECRET] || keptSecret(file);
  const failure = `The Worker is deployed, but answers 503 until ${SECRET} is set: deploy again.`;
  const stdio: SpawnSyncOptions["stdio"] = ["pipe", "inherit", "inherit"];
  wrangler(["secret", "put", SECRET, ...target.args], { env: target.env, input, stdio }, failure);
  if (process.env[SECRET]) return;
  console.log(`Generated ${SECRET}. Keep the copy in ${file}: Cloudflare never shows it, and rotating it needs it.`);
}

/**
 * Runs `wrangler deploy`, and gives the Worker's name from wrangler's own record of the run. The options do not settle
 * it: Workers Builds overrides the name, and a build tool can redirect the settings, both for `deploy` alone.
 */
function upload(args: string[]): Promise<string> {
  return inScratchFolder(async (scratch) => {
    // A CI system that reads this record too must still find it where it asked for it.
    const { WRANGLER_OUTPUT_FILE_PATH: path, WRANGLER_OUTPUT_FILE_DIRECTORY: folder } = process.env;
    const record = path || join(folder || scratch, `wrangler-output-${randomUUID()}.json`);
    const read = (): string => (existsSync(record) ? readFileSync(record, "utf8") : "");
    const earlier = read().length;
    wrangler(args, { env: { ...process.env, WRANGLER_OUTPUT_FILE_PATH: record }, stdio: "inherit" }, NOT_DEPLOYED);
    const lines = read().slice(earlier).split("\n").filter(Boolean);
    const entries = lines.map((line): { type: string; worker_name?: string } => JSON.parse(line));
    const worker = entries.findLast(({ type }) => type === "deploy")?.worker_name;
    if (!worker) throw new UserError(`wrangler did not say which Worker it deployed, so ${SECRET} was left alone.`);
    return worker;
  });
}

/**
 * `wrangler secret` appends `--env` to `--name`, which `wrangler deploy` does not. The environment may choose the
 * account, so it is given as a variable, with the files of variables that `--env` would have loaded.
 */
function targetOf(worker: string, environment: string): Target {
  const files = [".env", `.env.${environment}`].flatMap((file) => [file, `${file}.local`]);
  // Node takes `--env-file` for its own option, even after the script's name, so this is wrangler's other spelling.
  const selection = environment ? files.map((file) => `--envFile=${file}`) : ["--env", ""];
  return { args: ["--name", worker, ...selection], env: { ...process.env, CLOUDFLARE_ENV: environment } };
}

function hasSecret(target: Target): boolean {
  const failure = `The Worker is deployed, but its secrets could not be listed, so ${SECRET} was left alone.`;
  // wrangler prints the list through its logger, which a quieter level would silence.
  const env = { ...target.env, WRANGLER_LOG: "log" };
  const listed = wrangler(
    ["secret", "list", "--format", "json", ...target.args],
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
