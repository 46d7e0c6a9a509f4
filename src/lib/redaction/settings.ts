import { hasWord } from "../words.ts";
import { isDistinctive } from "./guesses.ts";
import { SecretNames } from "./names.ts";
import { Redactor } from "./redactor.ts";

/** A reply's field with one of these words is often harmless. A variable's or a header's seldom is. */
const SECRET_WORDS = ["key", "apikey", "token", "secret", "password", "pass", "pat", "auth", "authorization", "cookie"];
const PLACE = /^(?:~?\/\w+[\w .-]*\/|\.{1,2}\/|[a-z]:\\|[a-z][a-z\d+]*:\/\/)/i;
const SHORTEST = 4;

/** The secrets among a program's variables or a server's headers, judged by their names and their forms. */
export function secretsAmong(settings: Record<string, string>): string[] {
  const redactor = new Redactor(new SecretNames([]));
  redactor.json(settings);
  const named = Object.entries(settings).flatMap(([name, value]) =>
    hasWord(name, SECRET_WORDS) && isDistinctive(value) && !PLACE.test(value) ? value : [],
  );
  // The token of a value such as `Bearer x` is as secret without its scheme.
  return [...redactor.found.map(({ value }) => value), ...named]
    .flatMap((value) => [value, value.replace(/^[A-Za-z]+ (?=\S{8,}$)/, "")])
    .filter(({ length }) => length >= SHORTEST);
}
