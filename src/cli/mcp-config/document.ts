// Finds the servers in a client's file, whichever client wrote it.

import { sep } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { decodeText, readBytes } from "../../compile/read.ts";
import { someOf, UserError } from "../../compile/user-error.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import { wordsOf } from "../../lib/words.ts";

interface ClientFile {
  /** By the user's name for each, in the file's order. */
  servers: Map<string, Json | undefined>;
  /** What VS Code would ask the user for. */
  inputs: JsonObject[];
}

export async function readClientFile(path: string): Promise<ClientFile> {
  const root = parsed(decodeText(await readBytes(path), path), path);
  const project = projectIn(root);
  const settings = objectOf(root.settings);
  // The later wins, as Claude Code's servers for one project do over those for all.
  const holders = [objectOf(settings.mcp), objectOf(root.mcp), root, project];
  const lists = [root["mcp.servers"], ...holders.flatMap(({ servers, mcpServers }) => [servers, mcpServers])];
  const given = lists.filter((list) => list !== undefined && list !== null);
  if (!given.every(isObject)) throw new UserError(`${path}: the servers must be an object, with each under its name.`);
  // A plugin's .mcp.json has the servers at its top level.
  const isBare =
    given.length === 0 && Object.values(root).every((each) => objectOf(each).command ?? objectOf(each).url);
  const servers = new Map((isBare ? [root] : given).flatMap((list) => Object.entries(list)));
  if (servers.size === 0) throw new UserError(`${path} lists no servers under "mcpServers" or "servers".${hint(root)}`);
  for (const name of stringsOf(project.disabledMcpServers)) servers.delete(name);
  return { servers, inputs: holders.flatMap(({ inputs }) => listOf(inputs)).filter(isObject) };
}

/** An error says where it is and never quotes the file, which holds keys. */
function parsed(text: string, path: string): JsonObject {
  const errors: ParseError[] = [];
  const root: Json | undefined = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
    const fault = wordsOf(printParseErrorCode(first.error)).join(" ");
    const advice = /escape|unicode/.test(fault) ? " A backslash in a path is written twice." : "";
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    throw new UserError(`${path} is not valid JSON: ${fault} at ${place}.${advice}`);
  }
  if (root === undefined) throw new UserError(`${path} is empty.`);
  if (!isObject(root)) throw new UserError(`${path} must hold an object, with the servers under "mcpServers".`);
  return root;
}

/** Claude Code's settings for the working folder, or for the nearest folder above it that has servers. */
function projectIn({ projects }: JsonObject): JsonObject {
  const plain = (folder: string): string => `${folder.replaceAll(sep, "/").replace(/\/$/, "")}/`;
  const around = Object.entries(objectOf(projects))
    .filter(([folder]) => plain(process.cwd()).startsWith(plain(folder)))
    .sort(([a], [b]) => b.length - a.length)
    .map(([, project]) => objectOf(project));
  return around.find(hasServers) ?? around[0] ?? {};
}

function hasServers(project: Json | undefined): boolean {
  return Object.keys(objectOf(objectOf(project).mcpServers)).length > 0;
}

function hint({ projects }: JsonObject): string {
  const others = Object.entries(objectOf(projects)).flatMap(([folder, project]) => (hasServers(project) ? folder : []));
  return others.length > 0 ? ` It has some for other projects, so run this in one of them: ${someOf(others)}.` : "";
}
