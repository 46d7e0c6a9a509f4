import { isObject, type Json, type JsonObject, listOf, stringsOf, toText } from "../json.ts";
import { pointerKeys } from "../paths.ts";
import { flagIn, hasType } from "../schema/assertions.ts";
import { type Resolve, SchemaDocument, unionsOf } from "../schema/document.ts";
import { type FlatSchema, type Flatten, flattener } from "../schema/publish-flatten.ts";
import { limitsOf } from "./limits.ts";
import { eitherOf, type Field, type Literal, type Outline, type Outlined } from "./outline.ts";

/** A request has no fields that only the API sets, and a reply none that are only sent. */
type Side = "request" | "reply";

/** A union of more branches is merged into one object, whose fields are optional unless every branch needs them. */
const MOST_BRANCHES = 6;
const MOST_VALUES = 100;
const LONGEST_VALUE = 100;
/** The schemas that one field's outline may visit. Unions that share their branches could otherwise multiply. */
const MOST_STEPS = 200;
const STRUCTURE = ["properties", "items", "enum", "const", "required", "$ref", "allOf", "anyOf", "oneOf"];

interface Walk {
  steps: number;
  open: Set<JsonObject>;
}

/** Makes outlines of schemas. An object's fields are worked out only when asked for, so a cycle does no harm. */
export class Outliner {
  readonly #follow: (ref: string, from: JsonObject) => Json | undefined;
  readonly #side: Side;
  readonly #flatten: Flatten;
  /** By a schema's text, so that one which a description repeats in place is still kept once. */
  readonly #ids = new Map<string, string>();
  readonly #known = new WeakMap<JsonObject, string>();
  readonly #objects = new Map<string, FlatSchema>();
  readonly #fields = new Map<string, Field[]>();

  constructor(follow: (ref: string, from: JsonObject) => Json | undefined, side: Side) {
    this.#follow = follow;
    this.#side = side;
    this.#flatten = flattener(follow);
  }

  outline(schema: Json | undefined): Outline {
    return this.#outline(schema, "", { steps: MOST_STEPS, open: new Set() });
  }

  readonly fieldsOf = (id: string): Field[] => {
    const { properties = [], required = [] } = this.#objects.get(id) ?? {};
    const fields =
      this.#fields.get(id) ??
      [...properties].flatMap(([name, schema]) => this.#field(name, schema, required.includes(name)));
    this.#fields.set(id, fields);
    return fields;
  };

  #field(name: string, schema: Json, isRequired: boolean): Field[] {
    const { keywords, items } = this.#flatten(schema);
    const isRequest = this.#side === "request";
    if (schema === false || (isRequest ? flagIn(keywords.readOnly) && !isRequired : flagIn(keywords.writeOnly)))
      return [];
    const field: Field = [name, this.outline(schema), isRequired ? 1 : 0];
    const limits = limitsOf(name, keywords, this.#flatten(items).keywords, isRequest);
    const description = isRequest && typeof keywords.description === "string" ? keywords.description : "";
    if (limits || description) field[3] = limits;
    if (description) field[4] = description;
    return [field];
  }

  #outline(schema: Json | undefined, name: string, walk: Walk): Outline {
    if (!isObject(schema) || walk.open.has(schema) || walk.steps-- <= 0) return "unknown";
    walk.open.add(schema);
    const outline = this.#composed(schema, name, walk) ?? this.#merged(schema, name, walk);
    walk.open.delete(schema);
    const isNullable =
      flagIn(schema.nullable) || flagIn(schema["x-nullable"]) || stringsOf(schema.type).includes("null");
    return isNullable ? eitherOf([outline, "null"]) : outline;
  }

  /** The outline of a schema that is no more than a reference, a wrapper or a small union. */
  #composed(schema: JsonObject, name: string, walk: Walk): Outline | undefined {
    if (STRUCTURE.filter((keyword) => schema[keyword] !== undefined).length !== 1) return undefined;
    const { $ref, allOf } = schema;
    if (typeof $ref === "string")
      return this.#outline(this.#follow($ref, schema), pointerKeys($ref).at(-1) ?? "", walk);
    if (listOf(allOf).length === 1) return this.#outline(listOf(allOf)[0], name, walk);
    const [branches = []] = unionsOf(schema);
    const flats = branches.map(this.#flatten);
    // A branch with no type only adds a condition to the type that stands beside the union.
    const isCondition = schema.type !== undefined && flats.some(({ types }) => types.length === 0);
    const objects = flats.filter(({ properties }) => properties.size > 0);
    if (branches.length === 0 || isCondition || objects.length > MOST_BRANCHES) return undefined;
    return eitherOf(branches.map((branch) => this.#outline(branch, name, walk)));
  }

  #merged(schema: JsonObject, name: string, walk: Walk): Outline {
    const flat = this.#flatten(schema);
    const entry = flat.keywords.additionalProperties;
    // Flattening leaves out the branches that allow only null.
    const isNull = (branch: Json): boolean => this.#flatten(branch).types.join() === "null";
    const types = flat.types.length === 0 && isObject(entry) ? ["object"] : flat.types;
    const outlines = types.map((type): Outline => {
      if (type === "array") return { list: this.#outline(flat.items, "", walk) };
      if (type !== "object") return scalarOf(type, flat.values);
      if (flat.properties.size > 0) return { object: this.#idOf(schema, name, flat) };
      const map = this.#outline(entry, "", walk);
      return map === "unknown" ? "object" : { map };
    });
    return eitherOf(outlines.length > 0 && unionsOf(schema).flat().some(isNull) ? [...outlines, "null"] : outlines);
  }

  #idOf(schema: JsonObject, name: string, flat: FlatSchema): string {
    let id = this.#known.get(schema);
    if (id !== undefined) return id;
    const text = JSON.stringify(schema);
    id = this.#ids.get(text) ?? `${name}#${this.#ids.size}`;
    this.#ids.set(text, id);
    this.#known.set(schema, id);
    this.#objects.set(id, flat);
    return id;
  }
}

/** The outline of a whole JSON Schema. What a broken reference stands for is unknown. */
export function outlineSchema(schema: JsonObject, side: Side, resolve?: Resolve): Outlined {
  const document = new SchemaDocument(schema, resolve);
  const outliner = new Outliner((_ref, from) => document.targetIfAny(from), side);
  return { root: outliner.outline(schema), fieldsOf: outliner.fieldsOf };
}

function scalarOf(type: string, all: Json[]): Outline {
  const plain = type === "integer" ? "number" : type;
  if (plain !== "string" && plain !== "number" && plain !== "boolean") return plain === "null" ? plain : "unknown";
  const values = all.filter((value) => hasType(value, type));
  const isShort = (value: Json): value is Literal => typeof value === plain && toText(value).length <= LONGEST_VALUE;
  const kept = values.filter(isShort).slice(0, MOST_VALUES);
  return kept.length === 0 ? plain : { values: kept, more: values.length - kept.length || undefined };
}
