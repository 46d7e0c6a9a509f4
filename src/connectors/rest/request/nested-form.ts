import type { HttpBody } from "../../../core/catalog.ts";
import type { Tool } from "../../../core/connector.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import { keyParts, NEXT_ELEMENT } from "../../../lib/fields.ts";
import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { foldName, splitPath, valueAt } from "../../../lib/paths.ts";
import { clip } from "../../../lib/text.ts";
import { styleOf } from "./body.ts";
import { readFormText } from "./form-text.ts";
import { refuseTakenNames } from "./names.ts";
import { spreads } from "./styles.ts";

/** Rack's parser stops at this depth, and the others sooner. */
const DEEPEST = 32;

type Placed = [keys: string[], value: Json];

/**
 * A form as a server reads it, for the guards: `{"budget[daily]": 5}` becomes `{budget: {daily: 5}}`. The form is still
 * sent as it was given, since for some APIs that is the only way to reach a nested field.
 */
export function nestedForm(tool: Tool, form: JsonObject, described?: HttpBody): JsonObject {
  const { fields = {} } = described ?? {};
  const declared = tool.schema.propertiesAt(["body"]) ?? [];
  const placed = Object.entries(form).flatMap(([name, value]): Placed[] => {
    if (value === undefined) return [];
    const styled = Object.hasOwn(fields, name) ? styleOf({ ...fields[name], name, value }) : undefined;
    if (styled && spreads(styled, value)) {
      const bases = Object.keys(value).map((key) => keyParts(key)[0] ?? key);
      const others = [...declared, ...operatorsFields(tool)].filter((other) => other !== name);
      refuseTakenNames(`body.${name}`, bases, others);
    }
    const keys = keysOf(name, declared);
    if (described) refusePieceOfForced(tool, name, keys);
    // A field's type is settled by its schema, or by the code of the tool that made the form.
    return numbered(keys, readFormText(tool, keys, value, !described || declared.includes(name)));
  });
  const isSame = placed.every(([keys, value]) => keys.length === 1 && valueAt(form, keys) === value);
  return isSame ? form : (nest(placed, []) as JsonObject);
}

/** A forced value is put into the field as a whole, so a piece that is sent apart would go without it. */
function refusePieceOfForced({ rules }: Tool, name: string, [base = "", ...inner]: string[]): void {
  if (inner.length === 0) return;
  const paths = Object.keys(rules.force ?? {}).map(splitPath);
  if (!paths.some(([top, field = ""]) => top === "body" && foldName(field) === foldName(base))) return;
  throw new InvalidArguments(
    `body.${clip(name, 100)} cannot be sent apart from ${clip(base, 100)}. Give that as one nested object or list.`,
  );
}

/** Gives empty brackets their index. A list repeats its name, so each of its values makes an element. */
function numbered(keys: string[], value: Json): Placed[] {
  const last = keys.lastIndexOf(NEXT_ELEMENT);
  if (last < 1) return [[keys, value]];
  return (Array.isArray(value) ? value : [value]).map((element, index) => [
    keys.map((key, at) => (key === NEXT_ELEMENT ? String(at === last ? index : 0) : key)),
    element,
  ]);
}

/** The body's fields that are forced, hidden or published under another name, and so are missing from its schema. */
function operatorsFields({ rules, detail }: Tool): string[] {
  const paths = [...Object.keys(rules.force ?? {}), ...(rules.hide ?? [])].map(splitPath);
  return [...paths, ...Object.values(detail.http?.moves ?? {})].flatMap(([top, name]) =>
    top === "body" && name !== undefined ? name : [],
  );
}

/** A dot means nesting only to some servers, so it counts only after the name of a declared field. */
function keysOf(name: string, declared: string[]): string[] {
  if (declared.includes(name) || !/[[\].\0]/.test(name)) return [name];
  const dotted = keyParts(name, "dots too");
  const base = declared.find((each) => foldName(each) === foldName(dotted[0] ?? ""));
  const keys = base === undefined ? keyParts(name) : [base, ...dotted.slice(1)];
  if (keys.length > DEEPEST) throw new InvalidArguments(`body.${clip(name, 100)} nests deeper than ${DEEPEST}.`);
  return keys.length === 0 ? [name] : keys;
}

function nest(placed: Placed[], path: string[]): Json {
  const whole = placed.find(([keys]) => keys.length === path.length);
  if (whole && placed.length > 1) {
    const field = clip(path.join("."), 100);
    throw new InvalidArguments(`body has a second field that a server would read as ${field}. Give it once.`);
  }
  if (whole) return whole[1];
  const groups = Map.groupBy(placed, ([keys]) => keys[path.length] as string);
  const object = Object.fromEntries([...groups].map(([key, group]) => [key, nest(group, [...path, key])]));
  const isList = path.length > 0 && [...groups.keys()].every((key) => /^\d+$/.test(key));
  return isList ? Object.values(object) : object;
}

/** The arguments with a form body nested, or `undefined` when that changes nothing. */
export function withNestedForm(tool: Tool, args: JsonObject, body?: HttpBody): JsonObject | undefined {
  const form = valueAt(args, ["body"]);
  if (!isObject(form) || (body?.kind !== "form" && body?.kind !== "multipart")) return undefined;
  const nested = nestedForm(tool, form, body);
  return nested === form ? undefined : { ...args, body: nested };
}
