import { endsInRead, singular } from "../../core/writes/words.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import { isJson } from "../../lib/media-types.ts";
import { Outliner } from "../../lib/outline/outliner.ts";
import { foldName } from "../../lib/paths.ts";
import { type Flatten, flattener } from "../../lib/schema/publish-flatten.ts";
import { wordsOf } from "../../lib/words.ts";
import { asLocked, fieldsOf, MOST_REPLY_FIELDS } from "../lock/fields.ts";
import type { LockedFields } from "../lock/file.ts";
import { lineageOf } from "./lineage.ts";
import type { ApiOperation } from "./operations.ts";
import type { References } from "./references.ts";

const LOOKS_SECRET =
  /(?:secret|password|passphrase|token|credential|(?:api|access|private|signing|routing|license)_?key|webhook_?url)s?$/i;
const PAGING = /page|next|prev|cursor|continu|sync|_tokens$|Tokens$|^(?:has|is)[_A-Z]/;

/** An operation's Accept header: JSON where every successful response offers it, and otherwise whatever is declared. */
export function acceptHeader(operation: ApiOperation): string | undefined {
  const offers = successes(operation).map((content) => Object.keys(content).filter((type) => /^[ -~]+$/.test(type)));
  const chosen = offers.flatMap(
    (types) => types.find((type) => type === "application/json") ?? types.find(isJson) ?? types,
  );
  return chosen.length === 0 || chosen.includes("*/*") ? undefined : [...new Set(chosen)].join(", ");
}

/** The names of the headers that an operation's successful replies declare. */
export function replyHeaders({ responses }: ApiOperation): string[] {
  const successful = [...responses].filter(([status]) => status.startsWith("2")).map(([, response]) => response);
  const declared = (successful.length > 0 ? successful : [responses.get("default")]).flatMap((response) =>
    Object.keys(objectOf(response?.headers)),
  );
  return [...new Set(declared)].filter((name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name));
}

function successes({ responses }: ApiOperation): JsonObject[] {
  return [...responses].filter(([status]) => status.startsWith("2")).map(([, { content }]) => objectOf(content));
}

function successSchemas(operation: ApiOperation): Json[] {
  return successes(operation).flatMap((content) => schemasOf({ content }));
}

function schemasOf(holder: JsonObject | undefined): Json[] {
  return Object.values(objectOf(holder?.content)).map((media) => objectOf(media).schema ?? {});
}

interface Scan {
  passwords: string[];
  /** The other fields that hold text. */
  texts: string[];
  /** The fields that are maps of text. */
  maps: string[];
  /** The references that it holds, and the subtypes that may stand in for what they refer to. */
  refs: (string | JsonObject[])[];
}

/** Reads the names of fields from an operation's reply schemas. The schemas are never used to validate a reply. */
export class Replies {
  /** Broken references met on the way. */
  readonly faults: unknown[] = [];
  readonly #references: References;
  readonly #scans = new Map<string | JsonObject[], Scan>();
  readonly #flatten: Flatten = flattener((ref) => this.#follow(ref));

  constructor(references: References) {
    this.#references = references;
  }

  /** The paths of a successful reply's plain fields, one envelope deep. */
  fields(operation: ApiOperation): string[] {
    const [reply] = successSchemas(operation);
    const { properties } = this.#flatten(reply);
    return [...properties].flatMap(([name, schema]) => {
      const inner = [...this.#flatten(schema).properties.keys()];
      return inner.length > 0 ? inner.map((key) => `${name}.${key}`) : [name];
    });
  }

  /** The fields of the successful replies, or of their elements, as a lock lists them. */
  lockedFields(operation: ApiOperation): LockedFields {
    const anyOf = successSchemas(operation);
    return asLocked(fieldsOf({ anyOf }, this.#flatten, MOST_REPLY_FIELDS, "reply"));
  }

  outliner(): Outliner {
    return new Outliner((ref) => this.#follow(ref), "reply");
  }

  /** Whether a reply may link to a next page: it declares such a link, or declares nothing and is of a collection. */
  mayLinkOn(operation: ApiOperation): boolean {
    const fields = this.fields(operation);
    const last = wordsOf(operation.key.replace(/[?#].*|\.json$/, "").replace(/^.*\/(?=.)/, "")).at(-1) ?? "";
    const isList = !/\}\/?$/.test(operation.key) && (singular(last) !== last || endsInRead(last));
    const isDeclared = [...fields, ...replyHeaders(operation)].some((name) =>
      /next(?!_?(?:cursor|token))|^_?links?\b/i.test(name),
    );
    return isDeclared || (fields.length === 0 && isList);
  }

  /** The top-level fields of the successful replies, each with the values that its schema lists. */
  choices(operation: ApiOperation): Map<string, Json[]> {
    const replies = successSchemas(operation);
    const fields = replies.flatMap((reply) => [...this.#flatten(reply).properties]);
    return new Map(fields.map(([name, schema]) => [name, this.#flatten(schema).values]));
  }

  /**
   * The first key of a path that the successful replies do not declare, with the keys that they do declare at that
   * place.
   */
  strayIn(operation: ApiOperation, keys: string[]): { key: string; known: string[] } | undefined {
    let schemas = successSchemas(operation);
    for (const key of keys.filter((each) => !/^\d+$/.test(each))) {
      const properties = schemas
        .map((schema) => this.#flatten(schema))
        .flatMap((flat) => [...(flat.items ? this.#flatten(flat.items) : flat).properties]);
      if (key.startsWith("*") || properties.length === 0) return undefined;
      schemas = properties.filter(([name]) => foldName(name) === foldName(key)).map(([, schema]) => schema);
      if (schemas.length === 0) return { key, known: properties.map(([name]) => name) };
    }
    return undefined;
  }

  /** The names marked `format: password` anywhere in the request or the replies. */
  passwordFields(operation: ApiOperation): string[] {
    const headers = [...operation.responses.values()].flatMap((response) =>
      Object.entries(objectOf(response.headers)).map(([name, header]): JsonObject => ({ ...objectOf(header), name })),
    );
    const named = [...operation.parameters, ...headers];
    const parameters = { properties: Object.fromEntries(named.map((each) => [each.name, each.schema ?? each])) };
    return this.passwordsIn([
      parameters,
      ...[operation.requestBody, ...operation.responses.values()].flatMap(schemasOf),
    ]);
  }

  passwordsIn(schemas: Json[]): string[] {
    return [...new Set(this.#reach(schemas).flatMap(({ passwords }) => passwords))].sort();
  }

  /** Text fields of the successful replies whose names suggest a secret. */
  secretLookingFields(operations: ApiOperation[]): string[] {
    return this.textFields(operations).filter((name) => LOOKS_SECRET.test(name) && !PAGING.test(name));
  }

  /** The names of the successful replies' text fields, at any depth. */
  textFields(operations: ApiOperation[]): string[] {
    const schemas = operations.flatMap(successSchemas);
    return [...new Set(this.#reach(schemas).flatMap(({ texts }) => texts))].sort();
  }

  hasTextMap(operation: ApiOperation, name: string): boolean {
    const schemas = successSchemas(operation);
    return this.#reach(schemas).some(({ maps }) => maps.includes(name));
  }

  #reach(schemas: Json[]): Scan[] {
    const scans = [this.#scan({ allOf: schemas })];
    const seen = new Set<string | JsonObject[]>();
    for (const { refs } of scans) {
      for (const ref of refs) {
        if (seen.has(ref)) continue;
        seen.add(ref);
        const scan = this.#scans.get(ref) ?? this.#scan(typeof ref === "string" ? this.#follow(ref) : { anyOf: ref });
        this.#scans.set(ref, scan);
        scans.push(scan);
      }
    }
    return scans;
  }

  #scan(schema: Json | undefined, scan: Scan = { passwords: [], texts: [], maps: [], refs: [] }): Scan {
    if (!isObject(schema)) return scan;
    if (typeof schema.$ref === "string") scan.refs.push(schema.$ref);
    const lineage = lineageOf(this.#references);
    const properties = Object.entries(objectOf(schema.properties));
    for (const [name, property] of properties) {
      const flat = this.#flatten(property);
      const { types, keywords } = flat.items ? this.#flatten(flat.items) : flat;
      if (keywords.format === "password") scan.passwords.push(name);
      else if (types.includes("string")) scan.texts.push(name);
      else if (objectOf(objectOf(property).additionalProperties).type === "string") scan.maps.push(name);
    }
    const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.prefixItems].flatMap(listOf);
    for (const child of [
      ...properties.map(([, each]) => each),
      ...branches,
      schema.items,
      schema.additionalProperties,
    ]) {
      this.#scan(child, scan);
      const isParent = lineage.nameOf(schema) !== undefined && listOf(schema.allOf).includes(child ?? null);
      const standIns = isParent ? undefined : lineage.subtypesIn(lineage.familyOf(child));
      if (standIns) scan.refs.push(standIns.subtypes);
    }
    return scan;
  }

  #follow(ref: string): Json | undefined {
    try {
      return this.#references.target(ref);
    } catch (error) {
      this.faults.push(error);
      return undefined;
    }
  }
}
