import type { Json } from "../../lib/json.ts";
import { messageOf, UserError } from "../user-error.ts";

const DEEPEST = 200;
/**
 * How many times larger YAML aliases may make a file. It stops an alias bomb, and real descriptions come nowhere near
 * it.
 */
const MOST_GROWTH = 20;
const SMALL_ENOUGH = 2_000_000;

/** Parses JSON or YAML. They are told apart by content, since a file's extension is often wrong. */
export async function parseDocument(text: string, name: string): Promise<Json> {
  if (text.trim() === "") throw new UserError(`${name} is empty.`);
  if (/^\s*</.test(text)) throw new UserError(`${name} is HTML or XML, not an OpenAPI description in JSON or YAML.`);
  if (/^\s*```/.test(text)) throw new UserError(`${name} starts with a Markdown code fence; remove it.`);
  if (/^\s*\/[/*]/.test(text)) throw new UserError(`${name} starts with a comment that neither JSON nor YAML allows.`);
  const document = /^\s*\{\s*["/]/.test(text) ? parseJsonFile(text, name) : await parseYaml(text, name);
  if (expandedSize(document, name, new Map(), 0) > Math.max(SMALL_ENOUGH, text.length * MOST_GROWTH)) throw bomb(name);
  return document;
}

function parseJsonFile(text: string, name: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UserError(`${name} is not valid JSON: ${messageOf(error).replace(/\s+/g, " ")}.`);
  }
}

/**
 * Parses with js-yaml, which is ten times faster, and then with `yaml`, which accepts some indentation that js-yaml
 * refuses, such as Docker's.
 */
async function parseYaml(text: string, name: string): Promise<Json> {
  const { CORE_SCHEMA, loadAll, mergeTag } = await import("js-yaml");
  let documents: unknown[];
  try {
    const schema = CORE_SCHEMA.withTags(mergeTag);
    documents = loadAll(text, { schema, json: true, maxDepth: DEEPEST, maxTotalMergeKeys: 200_000 });
  } catch (error) {
    if (/maxTotalMergeKeys/.test(messageOf(error))) throw bomb(name);
    if (/maxDepth/.test(messageOf(error))) throw tooDeep(name);
    documents = [await parseLooseYaml(text, name)];
  }
  const filled = documents.filter((document) => document !== null);
  if (filled.length > 1) throw new UserError(`${name} holds ${filled.length} YAML documents, and should hold one.`);
  return (filled[0] ?? null) as Json;
}

async function parseLooseYaml(text: string, name: string): Promise<unknown> {
  const { parse } = await import("yaml");
  try {
    return parse(text, { merge: true, uniqueKeys: false, maxAliasCount: 1000, logLevel: "error" });
  } catch (error) {
    if (/alias count/i.test(messageOf(error))) throw bomb(name);
    const hint = /^ *\u00a0|:\u00a0/m.test(text) ? "; it has no-break spaces where YAML needs plain ones" : "";
    throw new UserError(`${name} is not valid YAML or JSON: ${messageOf(error).replace(/:?\n[\s\S]*/, "")}${hint}.`);
  }
}

/** About how long the document would be with every alias written out, found without writing any out. */
function expandedSize(node: unknown, name: string, sizes: Map<object, number>, depth: number): number {
  if (typeof node !== "object" || node === null) return typeof node === "string" ? node.length + 1 : 1;
  if (depth > DEEPEST) throw tooDeep(name);
  let size = sizes.get(node);
  if (size !== undefined) return size;
  size = 1;
  for (const child of Object.values(node)) size += expandedSize(child, name, sizes, depth + 1);
  sizes.set(node, size);
  return size;
}

function bomb(name: string): UserError {
  return new UserError(`${name} has YAML aliases that expand it more than ${MOST_GROWTH} times; use $ref instead.`);
}

function tooDeep(name: string): UserError {
  return new UserError(`${name} nests more than ${DEEPEST} levels deep, or has a YAML alias that contains itself.`);
}
