import { findPrivateKeys } from "./armour.ts";
import { findAssignments } from "./assignments.ts";
import type { Mark } from "./cover.ts";
import { isOpenName, type SecretNames } from "./names.ts";
import { findShapes } from "./shapes.ts";
import { findColumns } from "./table.ts";
import { findUrlCredentials } from "./urls.ts";

/** No name with a value is shorter. */
const SHORTEST = 5;
/** Shorter than any key, and with no room for a name and a value. */
const ONE_WORD = /^[\w./-]{0,15}$|^\d{4}-\d\d-\d\dT[\d:.Z+-]{5,24}$/;
const LONG_WORD = 16;
/** A short secret that has a shape is in a URL, or after a flag or SQL's `IDENTIFIED BY`. */
const LEADS = /[%@']| -/;
const ESCAPE = /%[0-7][0-9A-Fa-f]/g;
const DEEPEST_URL = 3;
const NAME_BEFORE = /([\w-]{1,64})["']?[=:] ?["']?$/;

/** A quick test that most strings fail, and that saves them every search. */
export function mayHoldSecret(text: string, names: SecretNames): boolean {
  if (text.length < SHORTEST || ONE_WORD.test(text)) return false;
  return hasLongWord(text) || LEADS.test(text) || names.mayBeIn(text);
}

function hasLongWord(text: string): boolean {
  let start = 0;
  while (start + LONG_WORD <= text.length) {
    const space = text.lastIndexOf(" ", start + LONG_WORD - 1);
    if (space < start) return true;
    start = space + 1;
  }
  return false;
}

/** Finds the secrets in text of any format, by shape and by name. `field` is the name of the field that holds it. */
export function findSecrets(text: string, names: SecretNames, mark: Mark, field: string): void {
  findAsWritten(text, names, mark, field);
  if (text.includes("%")) findEscaped(text, names, mark, DEEPEST_URL);
}

/** A URL's parameter may be another URL, or a whole file, in which no secret looks like itself. */
function findEscaped(text: string, names: SecretNames, mark: Mark, depth: number): void {
  const plain = text.replace(ESCAPE, (code) => decodeURIComponent(code));
  if (plain.length === text.length) return;
  let places: Uint32Array | undefined;
  const markEscaped: Mark = (start, end, name, value = plain.slice(start, end)) => {
    places ??= placesIn(text, plain);
    mark(places[start] ?? 0, places[end] ?? text.length, name, value);
  };
  findAsWritten(plain, names, markEscaped, "");
  if (depth > 1) findEscaped(plain, names, markEscaped, depth - 1);
}

/** Where each character of the unescaped text stands in the escaped one. */
function placesIn(text: string, plain: string): Uint32Array {
  const places = new Uint32Array(plain.length);
  for (let index = 0, at = 0; index < plain.length; index++) {
    places[index] = at;
    at += text[at] === "%" && text.slice(at, at + 3).search(ESCAPE) === 0 ? 3 : 1;
  }
  return places;
}

function findAsWritten(text: string, names: SecretNames, mark: Mark, field: string): void {
  const nameAt = (at: number): string =>
    at === 0 ? field : (NAME_BEFORE.exec(text.slice(Math.max(0, at - 70), at))?.[1] ?? "");
  findShapes(text, mark, (at) => isOpenName(nameAt(at)) || names.treatment(nameAt(at)) === "unmask");
  findPrivateKeys(text, mark);
  findUrlCredentials(text, mark);
  if (!names.mayBeIn(text)) return;
  findColumns(text, names, mark);
  findAssignments(text, names, mark);
}
