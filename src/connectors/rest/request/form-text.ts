// A form carries an object as JSON text, so a server cannot tell the text from the object.

import type { Tool } from "../../../core/connector.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import { NEXT_ELEMENT } from "../../../lib/fields.ts";
import { DEEPEST_IN_TEXT, type Json, mayHoldJson, nestsDeeperThan, parsedText } from "../../../lib/json.ts";
import { foldName, splitPath } from "../../../lib/paths.ts";
import { clip } from "../../../lib/text.ts";

/** How an object starts for a lenient parser, alone, in a list or in quotes. */
const OPENS_OBJECT = /^[\s"'[]*\{/;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/**
 * A form field's value as the guards read it. Where the field's type is not settled, JSON text is the object that it
 * spells. Text that a server might read otherwise than the guards do is refused.
 */
export function readFormText(tool: Tool, keys: string[], value: Json, isSettled: boolean): Json {
  const read = (each: Json): Json => {
    if (typeof each !== "string" || !/^\s*["'[{]/.test(each)) return each;
    const isGuarded = hasPathInto(tool, keys);
    if (isSettled && !isGuarded) return each;
    const parsed = parsedText(each);
    const problem = problemOf(each, parsed, isGuarded);
    if (problem) throw new InvalidArguments(`body.${clip(keys.join("."), 100)} holds ${problem}.`);
    return isSettled ? each : (parsed ?? each);
  };
  if (!Array.isArray(value)) return read(value);
  const elements = value.map(read);
  return elements.every((element, index) => element === value[index]) ? value : elements;
}

function problemOf(text: string, parsed: Json | undefined, isGuarded: boolean): string | undefined {
  if (parsed !== undefined)
    return countMembers(text) > countMembers(JSON.stringify(parsed)) ? "JSON that gives one key twice" : undefined;
  if (mayHoldJson(text) && nestsDeeperThan(text, DEEPEST_IN_TEXT))
    return `JSON that nests deeper than ${DEEPEST_IN_TEXT}`;
  return isGuarded && OPENS_OBJECT.test(text) ? "text that is not strict JSON, so it cannot be checked" : undefined;
}

function countMembers(json: string): number {
  return json.replace(JSON_STRING, "").split(":").length - 1;
}

/** Whether the config names a field inside this one. */
function hasPathInto({ rules, connector }: Tool, keys: string[]): boolean {
  const { force = {}, hide = [], budget, confirm } = rules;
  const confirmed = (typeof confirm === "object" ? confirm : connector.config.confirm)?.fields ?? [];
  const paths = [...Object.keys(force), ...hide, ...confirmed, ...(budget ? [budget.daily, budget.lifetime] : [])];
  const own = namesIn(["body", ...keys]);
  return paths.some((path = "") => {
    const names = namesIn(splitPath(path));
    return names.length > own.length && own.every((name, depth) => name === names[depth]);
  });
}

function namesIn(keys: string[]): string[] {
  return keys.filter((key) => key !== NEXT_ELEMENT && !/^(?:\d+|\*)$/.test(key)).map(foldName);
}
