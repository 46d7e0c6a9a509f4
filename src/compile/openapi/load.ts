import { relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { decodeText, download, readBytes, shownUrl } from "../read.ts";
import { messageOf, UserError } from "../user-error.ts";
import { parseDocument } from "./parse.ts";
import { MissingFile, References, withoutFragment } from "./references.ts";

const MOST_FILES = 10_000;

export interface Description {
  /** The description's name in messages. */
  name: string;
  url: URL;
  root: JsonObject;
  references: References;
  /** The local files that it was read from. */
  files: string[];
}

/** Reads a description and the files that it refers to. Those on the network are fetched only when that is asked for. */
export async function loadDescription(
  source: string | JsonObject,
  baseDir: string,
  fetchReferences: boolean,
): Promise<Description> {
  const url = locate(source, baseDir);
  const name = isObject(source) ? "The description" : nameOf(url);
  const files: string[] = [];
  const read = async (from: URL): Promise<Json> => {
    const path = from.protocol === "file:" ? fileURLToPath(from.href) : undefined;
    const bytes = await (path ? readBytes(path) : download(from));
    if (path) files.push(path);
    return parseDocument(decodeText(bytes, nameOf(from)), nameOf(from));
  };
  const root = checkVersion(isObject(source) ? source : await read(url), name);
  const documents = new Map<string, Json | MissingFile>([[withoutFragment(url), root]]);
  const wanted = new Set<string>();
  index(root, url, { documents, wanted, isRoot: true });
  for (const address of wanted) {
    if (documents.has(address)) continue;
    if (documents.size > MOST_FILES) throw new UserError(`${name} refers to more than ${MOST_FILES} files.`);
    const from = new URL(address);
    try {
      checkReachable(from, url, fetchReferences);
      const document = await read(from);
      documents.set(address, document);
      index(document, from, { documents, wanted, isRoot: false });
    } catch (error) {
      documents.set(address, new MissingFile(relativeName(from, url), `The referenced file ${messageOf(error)}`));
    }
  }
  return { name, url, root, references: new References(url, documents), files };
}

/** Resolves references inside a schema that stands alone, such as a code tool's input. */
export function localReferences(root: JsonObject): References {
  const url = new URL("schema:/root");
  return new References(url, new Map([[url.href, root]]));
}

function locate(source: string | JsonObject, baseDir: string): URL {
  if (isObject(source)) return pathToFileURL(resolve(baseDir, "inline-description"));
  return (/^(?:https?|file):\/\//i.test(source) && URL.parse(source)) || pathToFileURL(resolve(baseDir, source));
}

function nameOf(url: URL): string {
  return url.protocol === "file:" ? fileURLToPath(url.href) : shownUrl(url);
}

/**
 * A file's path relative to the root document. It is the file's URL when either has no local path, as with `%ff` in a
 * name.
 */
function relativeName(file: URL, root: URL): string {
  try {
    return relative(fileURLToPath(new URL(".", root).href), fileURLToPath(file.href));
  } catch {
    return file.href;
  }
}

function checkReachable(from: URL, root: URL, fetchReferences: boolean): void {
  if (from.protocol === "file:") {
    if (root.protocol !== "file:") throw new UserError(`${from.href} is local, and the description is not.`);
  } else if (!/^https?:$/.test(from.protocol)) {
    throw new UserError(`${from.href} is neither a path nor an http URL.`);
  } else if (from.origin !== root.origin && !fetchReferences) {
    throw new UserError(`${shownUrl(from)} is on the network, and is fetched only with --fetch-references.`);
  }
}

function checkVersion(root: Json, name: string): JsonObject {
  // Unquoted in YAML, 3.0 and 2.0 arrive as the numbers 3 and 2.
  const version = isObject(root) ? (root.openapi ?? root.swagger ?? root.swaggerVersion) : undefined;
  if (!isObject(root) || version === undefined) {
    throw new UserError(`${name} is not an OpenAPI description: it has no "openapi" or "swagger" version at the top.`);
  }
  if (!/^[23](?:\.|$)/.test(String(version).trim())) {
    throw new UserError(`${name} has version ${JSON.stringify(version)}; only Swagger 2.0 and OpenAPI 3.x are read.`);
  }
  return root;
}

interface Index {
  documents: Map<string, Json | MissingFile>;
  wanted: Set<string>;
  isRoot: boolean;
}

/**
 * Collects the files that a document refers to. In any document but the root, it also rewrites each reference as an
 * absolute URL.
 */
function index(node: Json | undefined, base: URL, found: Index): void {
  if (typeof node !== "object" || node === null) return;
  if (isObject(node)) {
    const { $ref, $id, $anchor } = node;
    if (typeof $id === "string" && URL.canParse($id) && !found.documents.has($id)) found.documents.set($id, node);
    if (typeof $anchor === "string") found.documents.set(`${withoutFragment(base)}#${$anchor}`, node);
    const url = typeof $ref === "string" && !(found.isRoot && $ref.startsWith("#")) && URL.parse($ref, base.href);
    if (url) {
      found.wanted.add(withoutFragment(url));
      if (!found.isRoot) node.$ref = url.href;
    }
  }
  for (const child of Object.values(node)) index(child, base, found);
}
