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
  const values = Array.isArray(value) ? value : [value];
  const texts = values.filter((each) => typeof each === "string").filter((text) => /^\s*["'[{]/.test(text));
  if (texts.length === 0) return value;
  const isGuarded = hasPathInto(tool, keys);
  if (isSettled && !isGuarded) return value;
  for (const text of texts) {
    const problem = problemOf(text, isGuarded);
    if (problem) throw new InvalidArguments(`body.${clip(keys.join("."), 100)} holds ${problem}.`);
  }
  if (isSettled) return value;
  return Array.isArray(value) ? value.map((each) => parsedText(each) ?? each) : (parsedText(value) ?? value);
}

function problemOf(text: string, isGuarded: boolean): string | undefined {
  if (mayHoldJson(text) && nestsDeeperThan(text, DEEPEST_IN_TEXT))
    return `JSON that nests deeper than ${DEEPEST_IN_TEXT}`;
  const parsed = parsedText(text);
  if (parsed === undefined)
    return isGuarded && OPENS_OBJECT.test(text) ? "text that is not strict JSON, so it cannot be checked" : undefined;
  return countMembers(text) > countMembers(JSON.stringify(parsed)) ? "JSON that gives one key twice" : undefined;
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
