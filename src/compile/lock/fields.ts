import { canonicalJson, type Json, listOf, objectOf, stringsOf } from "../../lib/json.ts";
import type { FlatSchema, Flatten } from "../../lib/schema/publish-flatten.ts";
import { shortHash } from "../tools/names.ts";
import type { LockedField, LockedFields } from "./file.ts";

export const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
export const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
export const OTHER_LIMITS = ["pattern", "multipleOf", "uniqueItems"];
/** A schema whose objects share their parts can have millions of paths, so only so many of a tool's are listed. */
export const MOST_ARGUMENTS = 1500;
export const MOST_REPLY_FIELDS = 100;
const MOST_VALUES = 100;
const DEEPEST = 12;

/** One field of a schema, at any depth. */
export interface Field {
  /** In the path language, such as `body.items[].price`. */
  path: string;
  keys: string[];
  parent?: Field;
  /** The object around it whose fields it has again. */
  repeats?: Field;
  /** In a union with a tag: that tag, and the values of it under which this field exists. */
  tag?: Tag;
  locked: LockedField;
}

interface Tag {
  key: string;
  values: string[];
}

interface Open {
  field?: Field;
  /** The object that has the fields, which for a list is its element. */
  flat: FlatSchema;
  /** What the paths of those fields start with. */
  start: string;
  outer?: Open;
}

/**
 * The fields of a schema, one whole level at a time for as long as there are at most `most`. The first level is always
 * listed. In a request, a field that only the API may set is left out.
 */
export function fieldsOf(schema: Json | undefined, flatten: Flatten, most: number, side: "request" | "reply"): Field[] {
  const found: Field[] = [];
  let level: Open[] = [{ flat: elementOf(flatten(schema), flatten).flat, start: "" }];
  for (let depth = 1; level.length > 0; depth++) {
    const next: Open[] = [];
    for (const outer of level) {
      const tagOf = side === "request" ? tagsIn(outer.flat, flatten) : undefined;
      for (const [name, member] of membersOf(outer.flat, flatten)) {
        if (side === "request" && member.keywords.readOnly === true) continue;
        const keys = [...(outer.field?.keys ?? []), name];
        const locked = described(member, flatten, side === "request" && outer.flat.required.includes(name), side);
        const tag = tagOf?.(name);
        if (tag && tag.values.length < (tagOf?.(tag.key).values.length ?? 0)) locked.kinds = tag.values;
        const field: Field = { path: outer.start + name, keys, parent: outer.field, tag, locked };
        found.push(field);
        const { flat, lists } = elementOf(member, flatten);
        if (membersOf(flat, flatten).length === 0) continue;
        const earlier = around(outer, flat);
        if (earlier) Object.assign(field, { repeats: earlier.field, locked: { ...locked, unlisted: true } });
        else next.push({ field, flat, start: `${field.path}${"[]".repeat(lists)}.`, outer });
      }
    }
    const count = next.reduce((sum, { flat }) => sum + membersOf(flat, flatten).length, found.length);
    const isLast = count > most || depth === DEEPEST;
    if (isLast) for (const { field } of next) Object.assign(field?.locked ?? {}, { unlisted: true });
    level = isLast ? [] : next;
  }
  return found;
}

/** In the order of their paths, so that a description that only moves its fields changes nothing. */
export function asLocked(fields: Field[]): LockedFields {
  const sorted = fields.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  return Object.fromEntries(sorted.map(({ path, locked }) => [path, locked]));
}

/** Whether a path is inside a field whose own fields are not listed, so that the list says nothing about it. */
export function isUnlisted(path: string, fields: LockedFields): boolean {
  return [...path.matchAll(/(?:\[\])*\./g)].some(({ index }) => fields[path.slice(0, index)]?.unlisted);
}

/** Fields that depend on a condition count too. The entries of a map of objects go by `*`. */
function membersOf({ properties, keywords }: FlatSchema, flatten: Flatten): [string, FlatSchema][] {
  const conditional = [keywords, ...listOf(keywords.allOf).map(objectOf)]
    .flatMap((part) => [part.then, part.else, ...Object.values(objectOf(part.dependentSchemas))])
    .flatMap((part) => [...flatten(part).properties])
    .filter(([name]) => !properties.has(name));
  const named = [...new Map([...properties, ...conditional])].map(([name, schema]): [string, FlatSchema] => [
    name,
    flatten(schema),
  ]);
  const entries = [keywords.additionalProperties, ...Object.values(objectOf(keywords.patternProperties))];
  const entry = entries.map((each) => flatten(each)).find((each) => elementOf(each, flatten).flat.properties.size > 0);
  return entry && named.length === 0 ? [["*", entry]] : named;
}

/** For a union whose branches each fix one field to values of their own, says under which of those a field exists. */
function tagsIn({ properties, variants }: FlatSchema, flatten: Flatten): ((name: string) => Tag) | undefined {
  const valuesOf = (variant: FlatSchema, key: string): string[] =>
    stringsOf(flatten(variant.properties.get(key)).values);
  const key = [...properties.keys()].find((name) => {
    const lists = variants.map((variant) => valuesOf(variant, name)).filter((values) => values.length > 0);
    return lists.length > 1 && new Set(lists.flat()).size === lists.flat().length;
  });
  if (key === undefined) return undefined;
  // A field that no branch has is declared beside the union, and so exists under all of them.
  const having = (name: string): FlatSchema[] => variants.filter((variant) => variant.properties.has(name));
  return (name) => ({
    key,
    values: (having(name).length > 0 ? having(name) : variants).flatMap((each) => valuesOf(each, key)).sort(),
  });
}

function elementOf(flat: FlatSchema, flatten: Flatten, lists = 0): { flat: FlatSchema; lists: number } {
  const isList = flat.items !== undefined && flat.properties.size === 0 && lists < 3;
  return isList ? elementOf(flatten(flat.items), flatten, lists + 1) : { flat, lists };
}

/** Merging a union gives a new object each time round a cycle, so one with the same several fields counts as the same. */
function around(open: Open | undefined, flat: FlatSchema): Open | undefined {
  if (!open) return undefined;
  const [ours, theirs] = [flat.properties, open.flat.properties];
  const isAlike = ours.size > 2 && ours.size === theirs.size && ours.keys().every((name) => theirs.has(name));
  return isAlike || (ours.size > 0 && ours === theirs) ? open : around(open.outer, flat);
}

function described(member: FlatSchema, flatten: Flatten, isRequired: boolean, side: "request" | "reply"): LockedField {
  const { flat: element, lists } = elementOf(member, flatten);
  const typesOf = ({ types }: FlatSchema): string[] => types.filter((type) => type !== "null").sort();
  const own = typesOf(member).flatMap((type) =>
    type === "array" && lists > 0 ? typesOf(element).map((inner) => inner + "[]".repeat(lists)) : type,
  );
  const type = own.join(" | ") || (lists > 0 ? "array" : "any");
  if (side === "reply") return { type };
  const values = new Map(
    element.values.filter((value) => value !== null).map((value) => [canonicalJson(value), value]),
  );
  const limits = [...LOWER_BOUNDS, ...UPPER_BOUNDS, ...OTHER_LIMITS, "default"].flatMap((key) =>
    member.keywords[key] === undefined ? [] : [[key, member.keywords[key]]],
  );
  const sorted = [...values.keys()].sort();
  const isLong = sorted.length > MOST_VALUES;
  return {
    type,
    required: isRequired || undefined,
    enum: sorted.length > 0 && !isLong ? sorted.map((key) => values.get(key)) : undefined,
    values: isLong ? `${sorted.length} (${shortHash(sorted.join())})` : undefined,
    closed: element.keywords.additionalProperties === false || undefined,
    ...Object.fromEntries(limits),
  };
}
