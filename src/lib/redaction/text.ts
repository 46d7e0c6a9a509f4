import { findPrivateKeys } from "./armour.ts";
import { findAssignments } from "./assignments.ts";
import type { Mark } from "./cover.ts";
import { isOpenName, type SecretNames } from "./names.ts";
import { findShapes } from "./shapes.ts";
import { findColumns } from "./table.ts";
import { findUrlCredentials } from "./urls.ts";

/** No name with a value is shorter. */
const SHORTEST = 5;
const ESCAPE = /%[0-7][0-9A-Fa-f]/g;
const DEEPEST_URL = 3;
const NAME_BEFORE = /([\w-]{1,64})["']?[=:] ?["']?$/;

/** Finds the secrets in text of any format, by shape and by name. `field` is the name of the field that holds it. */
export function findSecrets(text: string, names: SecretNames, mark: Mark, field: string): void {
  if (text.length < SHORTEST) return;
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
  names.stems.lastIndex = 0;
  if (!names.stems.test(text)) return;
  findColumns(text, names, mark);
  findAssignments(text, names, mark);
}
