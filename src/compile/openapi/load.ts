import { relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isObject, type Json, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { pointerKeys, valueAt } from "../../lib/paths.ts";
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
  // Indexing rewrites references, so a description that the config holds is copied.
  const root = checkVersion(isObject(source) ? JSON.parse(JSON.stringify(source)) : await read(url), name);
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
  if (!/^[23](?:\.|$)/.test(toText(version).trim())) {
    throw new UserError(`${name} has version ${JSON.stringify(version)}; only Swagger 2.0 and OpenAPI 3.x are read.`);
  }
  return root;
}

interface Index {
  documents: Map<string, Json | MissingFile>;
  wanted: Set<string>;
  isRoot: boolean;
}

/** A place that holds a reference, and the base URI that the nearest `$id` gives it. */
interface Link {
  holder: JsonObject;
  key: string;
  scope: URL;
}

/**
 * Collects the files that a document refers to. In any document but the root, and wherever an `$id` changes what a
 * reference means, it also rewrites the reference as an absolute URL.
 */
function index(document: Json, file: URL, { documents, wanted, isRoot }: Index): void {
  const links: Link[] = [];
  collect(document, { file, scope: file }, documents, links);
  for (const { holder, key, scope } of links) {
    const ref = toText(holder[key]);
    // Many descriptions give a schema an `$id` and still refer from the file, so the `$id` counts only where it works.
    const scoped = scope === file ? null : URL.parse(ref, scope.href);
    if (scoped && leadsSomewhere(scoped, documents)) holder[key] = scoped.href;
    else {
      const url = !(isRoot && ref.startsWith("#")) && URL.parse(ref, file.href);
      if (url) wanted.add(withoutFragment(url));
      if (url && !isRoot) holder[key] = url.href;
    }
  }
}

/** Registers each `$id` and `$anchor`, and lists the references. */
function collect(
  node: Json | undefined,
  at: { file: URL; scope: URL },
  documents: Index["documents"],
  links: Link[],
): void {
  if (typeof node !== "object" || node === null) return;
  let within = at;
  if (isObject(node)) {
    const { $ref, $id, $anchor, discriminator } = node;
    const id = typeof $id === "string" && !/#./.test($id) ? URL.parse($id, at.scope.href) : null;
    if (id && !documents.has(withoutFragment(id))) {
      documents.set(withoutFragment(id), node);
      within = { ...at, scope: id };
    }
    const { file, scope } = within;
    if (typeof $anchor === "string") {
      documents.set(`${withoutFragment(scope)}#${$anchor}`, node);
      const inFile = `${withoutFragment(file)}#${$anchor}`;
      if (!documents.has(inFile)) documents.set(inFile, node);
    }
    if (typeof $ref === "string") links.push({ holder: node, key: "$ref", scope });
    const mapping = objectOf(objectOf(discriminator).mapping);
    // A mapping's value is a component's name unless it looks like a place.
    for (const [key, place] of Object.entries(mapping)) {
      if (typeof place === "string" && /[/#]|\.(?:json|ya?ml)$/i.test(place))
        links.push({ holder: mapping, key, scope });
    }
  }
  for (const child of Object.values(node)) collect(child, within, documents, links);
}

function leadsSomewhere(url: URL, documents: Index["documents"]): boolean {
  const resource = documents.get(withoutFragment(url));
  const [anchor, ...keys] = pointerKeys(url.hash.slice(1));
  return anchor ? documents.has(url.href) : !(resource instanceof MissingFile) && valueAt(resource, keys) !== undefined;
}
