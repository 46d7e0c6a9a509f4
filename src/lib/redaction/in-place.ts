import { isObject, type Json, type JsonObject, tryParseJson } from "../json.ts";

/** A bracket, the start of a string, or a whole number, boolean or null. */
const TOKEN = /["[\]{}]|[^\s,:"[\]{}]+/g;
const IN_STRING = /\\.|"/g;

/**
 * JSON text in which only the strings and numbers that differ between `before`, which it spells, and `after` are
 * rewritten. A model that edits a file quotes it, so the rest has to stay as it is. Gives `undefined` if more differs
 * than that, or if an object repeats a key: parsing dropped the first value, so nothing has searched it.
 */
export function editedInPlace(text: string, before: Json, after: Json): string | undefined {
  const editor = new Editor(text);
  if (!editor.value(before, after)) return undefined;
  const edited = editor.result;
  return JSON.stringify(tryParseJson(edited)) === JSON.stringify(after) ? edited : undefined;
}

/** Reads valid JSON once, from start to end. Each method says whether its part could be edited. */
class Editor {
  readonly #text: string;
  #edited = "";
  #copiedTo = 0;
  /** Where the token that was last read ends. */
  #end = 0;

  constructor(text: string) {
    this.#text = text;
  }

  get result(): string {
    return this.#edited + this.#text.slice(this.#copiedTo);
  }

  value(before: Json | undefined, after: Json | undefined): boolean {
    const token = this.#next();
    if (token === "{") return isObject(before) && isObject(after) && this.#object(before, after);
    if (token === "[") return Array.isArray(before) && Array.isArray(after) && this.#array(before, after);
    if (before === undefined || after === undefined) return false;
    if (before !== after) this.#replace(token, after);
    return true;
  }

  #array(before: Json[], after: Json[]): boolean {
    return before.every((element, index) => this.value(element, after[index])) && this.#next() === "]";
  }

  #object(before: JsonObject, after: JsonObject): boolean {
    // A key that was masked keeps its place among the others.
    const masked = Object.keys(after)
      .filter((key) => !Object.hasOwn(before, key))
      .values();
    const seen = new Set<string>();
    for (let token = this.#next(); token !== "}"; token = this.#next()) {
      const key: string = JSON.parse(token);
      const shown = Object.hasOwn(after, key) ? key : masked.next().value;
      if (seen.has(key) || shown === undefined) return false;
      seen.add(key);
      if (shown !== key) this.#replace(token, shown);
      if (!this.value(before[key], after[shown])) return false;
    }
    return true;
  }

  #next(): string {
    TOKEN.lastIndex = this.#end;
    const start = TOKEN.exec(this.#text)?.index ?? 0;
    this.#end = TOKEN.lastIndex;
    if (this.#text[start] === '"') {
      IN_STRING.lastIndex = this.#end;
      while (IN_STRING.exec(this.#text)?.[0].length === 2);
      this.#end = IN_STRING.lastIndex;
    }
    return this.#text.slice(start, this.#end);
  }

  #replace(token: string, value: Json): void {
    const written = token.startsWith('"') && typeof value === "string" ? respelt(token, value) : JSON.stringify(value);
    this.#edited += this.#text.slice(this.#copiedTo, this.#end - token.length) + written;
    this.#copiedTo = this.#end;
  }
}

/** A string's literal for a new value. The start and end that the two share keep their escapes, such as `\/`. */
function respelt(literal: string, value: string): string {
  if (!literal.includes("\\")) return JSON.stringify(value);
  const old: string = JSON.parse(literal);
  const shortest = Math.min(old.length, value.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === value[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === value.at(-1 - tail)) tail++;
  const middle = JSON.stringify(value.slice(head, value.length - tail)).slice(1, -1);
  return literal.slice(0, placeOf(literal, head)) + middle + literal.slice(placeOf(literal, old.length - tail));
}

/** Where a literal spells the character that has this index in its value. */
function placeOf(literal: string, index: number): number {
  let at = 1;
  for (let count = 0; count < index; count++) at += literal[at] !== "\\" ? 1 : literal[at + 1] === "u" ? 6 : 2;
  return at;
}
