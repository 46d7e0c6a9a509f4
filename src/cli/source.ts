import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, parse, resolve } from "node:path";
import { type Compiled, type CompileOptions, compile, configFiles, loadConfig, UserError } from "../compile/index.ts";
import { LOCK_FILE, readLock } from "../compile/lock/file.ts";
import { programOf } from "../core/config/local.ts";
import type { Config } from "../core/config/types.ts";
import { type ConfigPlan, configText } from "./config-text.ts";
import { inScratchFolder, writeFiles } from "./files.ts";
import { type Imported, importServers } from "./mcp-config/index.ts";
import type { SourceOptions } from "./options.ts";
import { PACKAGE_ROOT } from "./package.ts";
import { withProgress } from "./progress.ts";
import { countTokens } from "./tokens.ts";
import { withUpstream } from "./upstream.ts";

export const CONFIG_FILE = "toolweir.config.ts";

/** What to serve: a config file, or the config that the other options stand for. */
export type Source = Pick<SourceOptions, "upstream" | "fetchReferences"> &
  ({ file: string; plan?: undefined } | { file?: undefined; plan: ConfigPlan });

export interface Project extends Compiled {
  config: Config;
  /** What the config's paths are relative to. */
  baseDir: string;
  /** The config was made from a client's file. */
  isImported: boolean;
}

export const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

export function resolveSource(options: SourceOptions): Source {
  const { config, openapi, mcp, mcpConfig, api, upstream, fetchReferences } = options;
  const given = Object.entries({
    config,
    openapi: api === "devhelm" ? undefined : openapi,
    mcp,
    "mcp-config": mcpConfig,
    api,
  });
  const flags = given.filter(([, value]) => value !== undefined).map(([name]) => `--${name}`);
  if (flags.length > 1) throw new UserError(`${flags.join(" and ")} cannot be used together: give one source.`);
  if (api === "devhelm" && !openapi) {
    throw new UserError("--api devhelm also needs --openapi, with the path or URL of DevHelm's description.");
  }
  if (flags.length === 0 && !existsSync(CONFIG_FILE)) {
    throw new UserError(`There is no ${CONFIG_FILE} here: name a source, such as --openapi FILE or --api demo.`);
  }
  if (flags.length === 0 || config !== undefined)
    return { file: resolve(config ?? CONFIG_FILE), upstream, fetchReferences };
  if (mcpConfig !== undefined) {
    if (upstream) throw new UserError("--upstream does not apply to --mcp-config.");
    // A client passes its arguments with no shell, so nothing has expanded a `~`.
    return { plan: { id: "servers", mcpConfig: resolve(mcpConfig.replace(/^~(?=[/\\])/, homedir)) } };
  }

  const plan: ConfigPlan = {
    api,
    mcp,
    openapi: openapi === undefined || isUrl(openapi) ? openapi : resolve(openapi),
    id: api ? undefined : mcp ? "remote" : idOf(openapi ?? ""),
    strategy: api === "demo" ? join(PACKAGE_ROOT, "STRATEGY.md") : undefined,
    scripts: api === "demo" || undefined,
  };
  return { plan, upstream, fetchReferences };
}

export async function compileSource(source: Source, options: CompileOptions = {}): Promise<Project> {
  const { upstream, fetchReferences } = source;
  const { config: written, files, warnings } = await load(source);
  if (upstream && programOf(written.connectors[0] ?? {}))
    throw new UserError(`--upstream does not apply to ${written.connectors[0]?.id}, which is a local program.`);
  if (upstream && written.connectors[0]?.serve) {
    throw new UserError(`--upstream does not apply to ${written.connectors[0].id}, which answers inside the Worker.`);
  }
  const config = withUpstream(written, upstream);
  const lockFile = options.lockFile ?? (await lockToObey(source, config));
  const compiled = await withProgress((onProgress) =>
    compile(config, folderOf(source), { ...options, onProgress, fetchReferences, countTokens, lockFile }),
  );
  compiled.report.warnings.unshift(...warnings);
  const isImported = source.plan?.mcpConfig !== undefined;
  return { ...compiled, config, isImported, baseDir: folderOf(source), files: [...compiled.files, ...files] };
}

async function load({ file, plan }: Source): Promise<Imported> {
  if (!plan) return { config: await loadConfig(file), files: await configFiles(file), warnings: [] };
  return plan.mcpConfig ? importServers(plan.mcpConfig) : { config: await loadPlan(plan), files: [], warnings: [] };
}

/** The folder of the config or of the client's file, or else the working folder. */
export function folderOf({ file, plan }: Source): string {
  const path = file ?? plan?.mcpConfig;
  return path ? dirname(path) : process.cwd();
}

export function lockPathOf(source: Source): string {
  return join(folderOf(source), LOCK_FILE);
}

/** Whether a source that options name is being tried in the folder of a project, whose lock is not its own. */
export function isGuest(source: Source): boolean {
  return source.plan !== undefined && existsSync(join(folderOf(source), CONFIG_FILE));
}

/** A source that options name obeys only a lock of its own, and not that of a project in whose folder it is tried. */
async function lockToObey(source: Source, { connectors }: Config): Promise<string | false> {
  const path = lockPathOf(source);
  const lock = source.file || isGuest(source) ? undefined : await readLock(path);
  return (source.file !== undefined || connectors.some(({ id }) => lock?.has(id))) && path;
}

/** A folder name that is the same whenever the same thing is served. */
export function stateName({ file, plan, upstream }: Source): string {
  // The strategy's path is left out, because the demo's is inside the package, which moves when it is reinstalled.
  const identity = JSON.stringify([file ?? plan?.mcpConfig, plan?.api, plan?.openapi, plan?.mcp, upstream]);
  const label = plan ? (plan.api ?? plan.id) : slug(basename(dirname(file)));
  return `${label || "config"}-${createHash("sha256").update(identity).digest("hex").slice(0, 8)}`;
}

export function slug(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 40).replace(/-$/, "");
}

function idOf(description: string): string {
  const id = slug(parse(description).name.replace(/openapi|swagger|toolweir|\bv\d+\b|\?.*/gi, ""));
  return id || "api";
}

function loadPlan(plan: ConfigPlan): Promise<Config> {
  return inScratchFolder((dir) => {
    writeFiles(dir, { [CONFIG_FILE]: configText(plan) });
    return loadConfig(join(dir, CONFIG_FILE));
  });
}
