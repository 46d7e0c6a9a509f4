import { resolve } from "node:path";
import type { Catalog } from "../core/catalog.ts";
import { takesCallerKey } from "../core/config/credentials.ts";
import type { Config } from "../core/config/types.ts";
import { type CompiledConnector, compileConnector } from "./connector.ts";
import { LOCK_FILE, type Lock, readLock } from "./lock/file.ts";
import { lockedNames } from "./lock/hold.ts";
import { loadDescription } from "./openapi/load.ts";
import { OWN_PACKAGE } from "./package.ts";
import type { CompileOptions, Report } from "./report.ts";
import { signInWarnings } from "./sign-in-warnings.ts";
import { readStrategy } from "./strategy.ts";
import type { DraftTool } from "./tools/draft.ts";
import { Names } from "./tools/names.ts";

export interface Compiled {
  catalog: Catalog;
  report: Report;
  /** The local files that were read, as absolute paths. */
  files: string[];
  lock?: Lock;
  /** By tool name, for writing a lock. */
  replyFields: Map<string, DraftTool["replyFields"]>;
}

/** Turns a checked config into the catalog that the Worker loads. Its paths are relative to `baseDir`. */
export async function compile(config: Config, baseDir: string, options: CompileOptions = {}): Promise<Compiled> {
  const report: Report = { tools: [], skipped: [], masked: [], warnings: [], suggestions: [] };
  const { lockFile = resolve(baseDir, LOCK_FILE) } = options;
  const lock = lockFile ? await readLock(lockFile) : undefined;
  const files: string[] = lockFile && lock ? [lockFile] : [];
  const names = claimChosenNames(config, lock);
  const connectors: CompiledConnector[] = [];
  for (const connector of config.connectors) {
    const { id, openapi } = connector;
    if (openapi) options.onProgress?.(`Reading ${id}`);
    const description = openapi ? await loadDescription(openapi, baseDir, options.fetchReferences ?? false) : undefined;
    files.push(...(description?.files ?? []));
    options.onProgress?.(`Compiling ${id}`);
    connectors.push(compileConnector(connector, description, { ...options, names, report, lock }));
    if (takesCallerKey(connector, config.connectors) && !connector.verify) {
      report.warnings.push(
        `Connector "${id}": Without verify, anyone can invent a key, and each new key starts with fresh caps and ` +
          "history. Such a key opens no vault, OAuth, key issuing or operator-paid connector.",
      );
    }
  }
  report.warnings.push(...signInWarnings(config));
  const strategyPath = config.strategy && resolve(baseDir, config.strategy);
  const catalog: Catalog = {
    name: config.name ?? OWN_PACKAGE.name,
    version: config.version ?? OWN_PACKAGE.version,
    strategy: strategyPath && (await readStrategy(strategyPath, config, connectors, report.warnings)),
    connectors: connectors.map(({ entry }) => entry),
  };
  const replyFields = new Map(connectors.flatMap(({ listed }) => listed.map((tool) => [tool.name, tool.replyFields])));
  return { catalog, report, files: strategyPath ? [...files, strategyPath] : files, lock, replyFields };
}

/** Names from the config go first and the lock's next, so that no derived name takes one. */
function claimChosenNames({ connectors }: Config, lock: Lock | undefined): Names {
  const names = new Names();
  for (const { id, prefix = "", operations = {}, tools = [] } of connectors) {
    for (const [key, rules] of Object.entries(operations)) {
      if (rules !== false && rules.name) names.claim(prefix + rules.name, id, key);
    }
    for (const { name } of tools) names.claim(prefix + name, id, `tool ${name}`);
  }
  for (const connector of connectors.filter(({ openapi }) => openapi)) {
    for (const [route, name] of lockedNames(lock?.get(connector.id), connector)) names.keep(name, connector.id, route);
  }
  return names;
}
