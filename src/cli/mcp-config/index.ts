// `--mcp-config`: the servers of a client's file, as a config.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { UserError } from "../../compile/user-error.ts";
import { programOf } from "../../core/config/local.ts";
import type { Config, ConnectorConfig } from "../../core/config/types.ts";
import { type JsonObject, objectOf, stringsOf, toText } from "../../lib/json.ts";
import { oneLine } from "../../lib/text.ts";
import { inheritedEnvironment } from "../programs/environment.ts";
import { readClientFile } from "./document.ts";
import { connectorOf, type Place } from "./entry.ts";

export interface Imported {
  config: Config;
  /** Every file that the config depends on, or would if it existed. */
  files: string[];
  warnings: string[];
}

const STRATEGY_FILE = "STRATEGY.md";
const VALID_ID = /^[A-Za-z0-9][\w-]{0,63}$/;
const LONGEST_MADE_ID = 40;
/** Tells a toolweir that one of our programs starts, by whatever script, which files are already being served. */
const SERVED_VARIABLE = "MCP_CONFIGS_SERVED";

/** A server that cannot be used is left out with a warning, as clients do, so that it does not take the others with it. */
export async function importServers(path: string): Promise<Imported> {
  const { servers, inputs } = await readClientFile(path);
  const served = process.env[SERVED_VARIABLE]?.split(delimiter) ?? [];
  if (served.includes(realpathSync(path)))
    throw new UserError(`${path} is already served by the toolweir that started this one, which would be a loop.`);
  const project = projectOf(path);
  const strategies = [...new Set([dirname(path), project ?? []].flat())].map((folder) => join(folder, STRATEGY_FILE));
  const place: Place = {
    env: inheritedEnvironment(),
    inputs,
    workspace: project ?? process.cwd(),
    baseDir: project ?? dirname(path),
    files: [path, ...strategies],
  };

  const enabled = [...servers].filter(([, entry]) => !isDisabled(objectOf(entry)));
  const ids = idsOf(enabled.map(([name]) => name));
  const connectors: ConnectorConfig[] = [];
  const warnings: string[] = [];
  for (const [index, [name, entry]] of enabled.entries()) {
    try {
      if (isOurselves(objectOf(entry))) throw new UserError("it is toolweir itself");
      const connector = await connectorOf(ids[index] ?? name, entry, place);
      const program = programOf(connector);
      if (program) program.env = { ...program.env, [SERVED_VARIABLE]: [...served, realpathSync(path)].join(delimiter) };
      connectors.push(connector);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      warnings.push(`The server "${oneLine(name, 80)}" is left out, because ${error.message}.`);
    }
  }
  if (connectors.length === 0) {
    const reasons = warnings.length > 0 ? warnings : ["Every one is disabled."];
    throw new UserError([`${path} has no server that can be used.`, ...reasons].join("\n  "));
  }
  const strategy = strategies.find((file) => existsSync(file));
  return { config: { surface: "lean", strategy, connectors }, files: place.files, warnings };
}

/** The project that a file belongs to, if it is in one of the places where clients look for a project's servers. */
function projectOf(path: string): string | undefined {
  const folder = dirname(path);
  if (/^\.mcp\.json$|\.code-workspace$/.test(basename(path))) return folder;
  return /^\.(?:vscode|cursor)$/.test(basename(folder)) && dirname(folder) !== homedir() ? dirname(folder) : undefined;
}

function isDisabled({ disabled, enabled }: JsonObject): boolean {
  return /^true$/i.test(toText(disabled)) || /^false$/i.test(toText(enabled));
}

/** People add toolweir to the very file that it serves. A toolweir with another source is a server like any other. */
function isOurselves({ command, args }: JsonObject): boolean {
  const line = [...stringsOf(command), ...stringsOf(args)].join(" ");
  return /(?:^|\s)(?:stdio|dev)\s(?:.*\s)?--mcp-config\b/.test(line);
}

/** A name that is a valid id keeps it. Any other gets the nearest id that is free. */
function idsOf(names: string[]): string[] {
  const isKept = (name: string): boolean => VALID_ID.test(name) && name.toLowerCase() !== "toolweir";
  const taken = new Set(["toolweir", ...names.filter(isKept).map((name) => name.toLowerCase())]);
  return names.map((name) => {
    if (isKept(name)) return name;
    const words = name
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g);
    const base = words?.join("-").slice(-LONGEST_MADE_ID).replace(/^-/, "") ?? "server";
    let id = base;
    for (let count = 2; taken.has(id); count++) id = `${base}-${count}`;
    taken.add(id);
    return id;
  });
}
