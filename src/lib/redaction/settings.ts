import { hasWord } from "../words.ts";
import { isDistinctive, looksRandom } from "./guesses.ts";
import { SecretNames } from "./names.ts";
import { Redactor } from "./redactor.ts";

/** A reply's field with one of these words is often harmless. A variable's or a header's seldom is. */
const SECRET_WORDS = ["key", "apikey", "token", "secret", "password", "pass", "pat", "auth", "authorization", "cookie"];
/** With one of these a name is of something that replies are about, as in `AUTH_USER` and `JIRA_PROJECT_KEY`. */
const NAMES_THING =
  /(?:^|[_-])(?:ids?|user|username|name|type|mode|method|provider|region|(?:project|space|public)[_-]key)$/i;
const PLACE = /^(?:~?\/\w+[\w .-]*\/|\.{1,2}\/|[a-z]:\\|[a-z][a-z\d+]*:\/\/)/i;
/** The passwords that development databases come with. To mask these everywhere would spoil names and prose. */
const STOCK =
  /^(?:password|pass|secret|changeme|admin|root|user|guest|test|example|default|postgres|mysql|redis|neo4j)$/i;
const SHORTEST = 4;

/**
 * The secrets among a program's variables or a server's headers, judged by their names and their forms. With
 * `anyRandom`, a value that looks generated is one under almost any name.
 */
export function secretsAmong(settings: Record<string, string>, { anyRandom = false } = {}): string[] {
  const redactor = new Redactor(new SecretNames([]));
  redactor.json(settings);
  const named = Object.entries(settings).flatMap(([name, value]) => {
    if (NAMES_THING.test(name) || PLACE.test(value)) return [];
    return (hasWord(name, SECRET_WORDS) && isDistinctive(value)) || (anyRandom && looksRandom(value)) ? value : [];
  });
  // The token of a value such as `Bearer x` is as secret without its scheme.
  return [...redactor.found.map(({ value }) => value), ...named]
    .flatMap((value) => [value, value.replace(/^[A-Za-z]+ (?=\S{8,}$)/, "")])
    .filter((value) => value.length >= SHORTEST && !STOCK.test(value));
}
