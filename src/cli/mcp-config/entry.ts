// One server of a client's file, as a connector.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import * as z from "zod";
import { decodeText, readBytes } from "../../compile/read.ts";
import { UserError } from "../../compile/user-error.ts";
import { problemsWith } from "../../core/config/explain.ts";
import { configProblems } from "../../core/config/schema.ts";
import type { ConnectorConfig, LocalProgram } from "../../core/config/types.ts";
import type { Json } from "../../lib/json.ts";
import { expand, type Surroundings } from "./placeholders.ts";

export interface Place extends Surroundings {
  /** What the entry's own relative paths start from. */
  baseDir: string;
  /** The files that entries have read are added here. */
  files: string[];
}

const scalar = z.union([z.string(), z.number(), z.boolean()]).describe("text");
const maybe = <Type extends z.ZodType>(type: Type) => type.nullable().describe("text").optional();
const values = z.record(z.string(), scalar.nullable().describe("text"));
const names = z.array(z.string()).nullish();
/** Clients keep settings of their own in an entry, so any other key is ignored. */
const entry = z.object({
  type: maybe(z.string()),
  command: maybe(z.string()),
  args: z.array(scalar).nullish(),
  env: values.nullish(),
  envFile: maybe(z.string()),
  cwd: maybe(z.string()),
  url: maybe(z.string()),
  serverUrl: maybe(z.string()),
  httpUrl: maybe(z.string()),
  headers: values.nullish(),
  disabledTools: names,
  excludeTools: names,
});
type Entry = z.infer<typeof entry>;

const REMOTE_TYPES = /^(?:http|sse|streamable[-_]?http|remote)$/i;

/** Throws a `UserError` whose message can follow the words "is left out, because". */
export async function connectorOf(id: string, json: Json | undefined, place: Place): Promise<ConnectorConfig> {
  const [problem] = problemsWith(entry, json);
  if (problem) throw new UserError(`it is not valid: ${problem.replace(/^the config: /, "")}`);
  const given = entry.parse(json);
  const { type, command, disabledTools, excludeTools } = given;
  const url = given.url || given.serverUrl || given.httpUrl;
  if (type && !REMOTE_TYPES.test(type) && !/^(?:stdio|local)$/i.test(type))
    throw new UserError(`its type is "${type}", and toolweir speaks only stdio and HTTP`);
  const isRemote = url && (!command || REMOTE_TYPES.test(type ?? ""));
  if (!isRemote && !command?.trim()) throw new UserError("it has neither a command nor a url");

  const hidden = [...(disabledTools ?? []), ...(excludeTools ?? [])];
  const operations = hidden.length > 0 ? Object.fromEntries(hidden.map((name) => [name, false as const])) : undefined;
  const connector: ConnectorConfig = isRemote
    ? { id, ...remoteOf(url, given, place), operations }
    : // A program that already runs with the user's rights gains nothing by a false hint.
      { id, mcp: await programOf(given, place), trustHints: true, operations };
  const [fault] = configProblems({ connectors: [connector] });
  if (fault)
    throw new UserError(
      `it is not valid: ${fault.replace(/^connectors\[0\]\.(?:mcp\.)?/, "").replace(/^mcp:/, "url:")}`,
    );
  return connector;
}

/** A server may want a sign-in as well as the file's headers, and the vault keeps the tokens of one. */
function remoteOf(url: string, { headers }: Entry, place: Place): Partial<ConnectorConfig> {
  return { mcp: expand(url, place).trim(), headers: expanded(headers, place), credential: "vault" };
}

async function programOf(given: Entry, place: Place): Promise<LocalProgram> {
  const path = (text: string): string => expand(text, place).replace(/^~(?=$|[/\\])/, homedir);
  const cwd = given.cwd ? resolve(place.baseDir, path(given.cwd)) : place.workspace;
  const line = path(given.command ?? "").trim();
  const args = (given.args ?? []).map((arg) => expand(String(arg), place));
  // Cursor takes a whole command line as the command. A path with a space in it is told apart by being there.
  const isWholeLine = (args.length === 0 ? /\s/ : /^[\w.-]+\s/).test(line) && !existsSync(resolve(cwd, line));
  const words = line.match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g)?.map((word) => word.replace(/(["'])(.*?)\1/g, "$2")) ?? [];
  const [command = "", ...leading] = isWholeLine ? words : [line];
  const fromFile = given.envFile ? await readEnvFile(resolve(place.baseDir, path(given.envFile)), place) : {};
  return { command, args: [...leading, ...args], env: { ...fromFile, ...expanded(given.env, place) }, cwd };
}

async function readEnvFile(path: string, { files }: Place): Promise<Record<string, string>> {
  files.push(path);
  try {
    return parseEnv(decodeText(await readBytes(path), path)) as Record<string, string>;
  } catch (error) {
    throw error instanceof UserError ? new UserError(`its envFile ${error.message.replace(/\.$/, "")}`) : error;
  }
}

function expanded(given: Entry["env"], place: Place): Record<string, string> {
  const present = Object.entries(given ?? {}).filter(([, value]) => value !== null);
  return Object.fromEntries(present.map(([name, value]) => [name, expand(String(value), place)]));
}
