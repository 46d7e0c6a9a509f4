import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join, parse, resolve } from "node:path";
import { type Compiled, type CompileOptions, compile, configFiles, loadConfig, UserError } from "../compile/index.ts";
import { LOCK_FILE, readLock } from "../compile/lock/file.ts";
import type { Config } from "../core/config/types.ts";
import { type ConfigPlan, configText } from "./config-text.ts";
import { inScratchFolder, writeFiles } from "./files.ts";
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
}

export const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

export function resolveSource({ config, openapi, mcp, api, upstream, fetchReferences }: SourceOptions): Source {
  const given = Object.entries({ config, openapi: api === "devhelm" ? undefined : openapi, mcp, api });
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
  const { file, upstream, fetchReferences } = source;
  const written = source.plan ? await loadPlan(source.plan) : await loadConfig(source.file);
  if (upstream && written.connectors[0]?.serve) {
    throw new UserError(`--upstream does not apply to ${written.connectors[0].id}, which answers inside the Worker.`);
  }
  const config = withUpstream(written, upstream);
  const baseDir = file ? dirname(file) : process.cwd();
  const lockFile = options.lockFile ?? (await lockToObey(source, config));
  const compiled = await withProgress((onProgress) =>
    compile(config, baseDir, { ...options, onProgress, fetchReferences, countTokens, lockFile }),
  );
  return { ...compiled, config, files: [...compiled.files, ...(file ? await configFiles(file) : [])] };
}

/** Beside the config, or else in the working folder. */
export function lockPathOf({ file }: Source): string {
  return resolve(file ? dirname(file) : ".", LOCK_FILE);
}

/** A source that options name obeys only a lock of its own, and not that of a project in whose folder it is tried. */
async function lockToObey(source: Source, { connectors }: Config): Promise<string | false> {
  const path = lockPathOf(source);
  const isOwn = source.file || (!existsSync(CONFIG_FILE) && (await readLock(path))?.has(connectors[0]?.id ?? ""));
  return Boolean(isOwn) && path;
}

/** A folder name that is the same whenever the same thing is served. */
export function stateName({ file, plan, upstream }: Source): string {
  // The strategy's path is left out, because the demo's is inside the package, which moves when it is reinstalled.
  const identity = JSON.stringify([file, plan?.api, plan?.openapi, plan?.mcp, upstream]);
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
