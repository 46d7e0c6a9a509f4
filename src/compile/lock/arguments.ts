// Holds back the arguments that a tool has gained since the lock was written.

import type { HeldField } from "../../core/catalog.ts";
import { type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { publishSchema } from "../../lib/schema/publish.ts";
import type { Definitions } from "../schemas/definitions.ts";
import { withField } from "../schemas/fields.ts";
import type { DraftTool } from "../tools/draft.ts";
import { type Field, fieldsOf, isUnlisted, MOST_ARGUMENTS } from "./fields.ts";
import type { LockedField, LockedFields } from "./file.ts";

/** Gives the paths of what it holds back. They stay in the full schema, so that rules and undos can still name them. */
export function holdArguments(tool: DraftTool, locked: LockedFields, definitions: Definitions): string[] {
  const { detail } = tool;
  // The schema may have grown past the bound, and the levels that the lock has must still be reached.
  const fields = fieldsOf(detail.input, definitions.flatten, 10 * MOST_ARGUMENTS, "request");
  const lockedAs = matcher(fields, locked);
  const parents = new Set(Object.keys(locked).map((path) => plain(path).replace(/\.?[^.]*$/, "")));
  // An object that listed no fields took any, so those that it now lists were sent before too.
  const tookAny = ({ path }: Field, { type = "any", closed }: LockedField): boolean =>
    /object|any|array/.test(type) && !closed && !parents.has(plain(path));
  const isNew = (field: Field): boolean => {
    const { parent } = field;
    if (lockedAs(field) || isUnlisted(field.path, locked) || isOperatorsOwn(tool, field)) return false;
    const earlier = parent && lockedAs(parent);
    return !parent || (earlier !== undefined && !tookAny(parent, earlier));
  };
  const added = fields.filter(isNew);
  const widened = fields.flatMap((field) => newKindsOf(field, lockedAs(field)) ?? []);
  if (added.length + widened.length === 0) return [];

  let { input } = detail;
  const held = [...widened];
  for (const field of added) {
    const { path, keys } = field;
    // A required parameter that the description fills in is still sent, with that value and no other.
    const filled = detail.defaults?.[path];
    const edit = filled === undefined ? { unpublishes: true } : { replacement: { enum: [filled], default: filled } };
    input = withField(input, keys, { definitions, ...edit });
    if (filled !== undefined) continue;
    const isExact = fields.some((other) => other !== field && plain(other.path) === plain(path)) || undefined;
    held.push(...[keys, ...againAt(fields, keys)].map((each) => ({ keys: each, isExact })));
  }
  Object.assign(detail, { input, published: published(input, held, definitions), heldFields: held });
  return [
    ...added.map(({ path }) => path),
    ...widened.map(({ keys, kinds }) => `${keys.join(".")} (${kinds?.values})`),
  ];
}

function plain(path: string): string {
  return foldName(path.replaceAll("[]", ""));
}

/** Finds a field in the lock. One that has become a list, or has been respelt, is still the same field. */
function matcher(fields: Field[], locked: LockedFields): (field: Field) => LockedField | undefined {
  const today = new Set(fields.map(({ path }) => path));
  const gone = new Map(
    Object.entries(locked).flatMap(([path, field]) => (today.has(path) ? [] : [[plain(path), field]])),
  );
  return ({ path }) => (Object.hasOwn(locked, path) ? locked[path] : gone.get(plain(path)));
}

/** A path cannot be sent without its variables, and the operator has seen an argument that the config names. */
function isOperatorsOwn({ detail, rules }: DraftTool, { path, parent }: Field): boolean {
  const isInPath = detail.http?.parameters.some((each) => each.in === "path" && each.argument === path);
  return !parent && (isInPath || Object.hasOwn({ ...rules.arguments, ...objectOf(rules.defaults) }, path));
}

/** In a union with a tag: the kinds that are new, or that have gained a field which only other kinds had. */
function newKindsOf({ keys, tag }: Field, earlier: LockedField | undefined): HeldField | undefined {
  const before = keys.at(-1) === tag?.key ? earlier?.enum : earlier?.kinds;
  const values = (before && tag?.values.filter((value) => !before.includes(value))) ?? [];
  return tag && values.length > 0 ? { keys, kinds: { key: tag.key, values } } : undefined;
}

/** Where a schema holds itself, a new field is there again at every depth. */
function againAt(fields: Field[], keys: string[]): string[][] {
  return fields.flatMap(({ keys: place, repeats }) => {
    const isAround = repeats?.keys.every((key, at) => key === keys[at]) && repeats.keys.length < keys.length;
    return isAround ? [[...place, "**", ...keys.slice(repeats?.keys.length)]] : [];
  });
}

function published(input: JsonObject, held: HeldField[], definitions: Definitions): JsonObject {
  // A schema that holds itself still refers to its shared definition, which other tools may have in full.
  const repeated = held.filter(({ keys }) => keys.includes("**")).map(({ keys }) => keys.slice(-1));
  const whole = publishSchema(input, (name) =>
    repeated.reduce(
      (shared, keys) => withField(shared, keys, { definitions, unpublishes: true }),
      definitions.get(name) ?? {},
    ),
  );
  for (const { keys, kinds } of held.filter((each) => each.keys.at(-1) === each.kinds?.key)) {
    const tag = keys.reduce(
      (schema, key) => objectOf(objectOf(objectOf(schema.items ?? schema).properties)[key]),
      whole,
    );
    if (tag.enum) tag.enum = listOf(tag.enum).filter((value) => !kinds?.values.includes(value as string));
  }
  return whole;
}
