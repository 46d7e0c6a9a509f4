import type { Dice } from "./seed.ts";

/** How many times over the generated tests run, for a longer hunt by hand. */
export const ROUNDS = Number(process.env.FAULTS_ROUNDS ?? 1);

/** JSON that `JSON.stringify` would not write by itself. */
const raw = (text: string) => (JSON as any).rawJSON(text);

// None is the address of another machine, so nothing that follows one can leave this one.
const TEXTS = [
  ...["", " ", "a", "0", "-1", "1e999", "NaN", "true", "null", "{}", "[]", '{"a":', '{"__proto__":{"a":1}}', "[[1]]"],
  ...["__proto__", "constructor", "toString", "hasOwnProperty", "toJSON", "length", "then", "valueOf", "rawJSON"],
  ...[
    ".",
    "..",
    "%",
    "%zz",
    "%00",
    "%ff",
    "%2e%2e",
    "a/b",
    "a?b#c",
    "a,b",
    "a.b",
    "*",
    "**",
    "?",
    "(",
    "[",
    "\\",
    "{a}",
  ],
  ...["\0", "\r\n", "a\nb", "\t", "\ud800", "a\udc00", "\u2028", "\ufeff", "\u202e", "é", "ß", "İ", "日本語", "😀"],
  ...["<script>", "'", '"', "`", "$&", "$1", "****", "#", "#/", "=?base64?!?=", "act_1_00000000", "cf_0", "a:b"],
  ...["x".repeat(300), "😀".repeat(400), "9".repeat(400), "a ".repeat(5000)],
];
const NUMBERS = [0, 1, -1, 2, 0.1, 1.5, 1e21, 1e308, -1e308, 5e-324, 2 ** 31, 2 ** 53];
const LITERALS = [
  "1e999",
  "-1e999",
  "-0",
  "1e-999",
  "12345678901234567890",
  "0.1234567890123456789012",
  "9".repeat(400),
];

export function text(luck: Dice): string {
  return luck.oneIn(4) ? luck.pick(TEXTS) + luck.pick(TEXTS) : luck.pick(TEXTS);
}

/** Any JSON. `words` are strings that mean something where it is going. */
export function value(luck: Dice, words: readonly string[] = [], depth = 2): unknown {
  const word = () => (words.length > 0 && luck.oneIn(2) ? luck.pick(words) : text(luck));
  const some = <T>(make: () => T) => Array.from({ length: luck.below(4) }, make);
  const scalars = [
    word,
    word,
    word,
    () => luck.pick(NUMBERS),
    () => raw(luck.pick(LITERALS)),
    () => luck.pick([null, true, false]),
  ];
  const nested = [
    () => some(() => value(luck, words, depth - 1)),
    () => Object.fromEntries(some(() => [word(), value(luck, words, depth - 1)])),
  ];
  return luck.pick<() => unknown>(depth > 0 ? [...scalars, ...nested] : scalars)();
}

/** A copy with a few parts replaced, added or removed. Input that is nearly right gets furthest. */
export function mutated(luck: Dice, original: object, words: readonly string[] = [], changes = 1 + luck.below(2)): any {
  const copy = JSON.parse(JSON.stringify(original));
  for (let change = 0; change < changes; change++) {
    const places = placesIn(copy);
    const [parent, key] = places.length > 0 ? luck.pick(places) : [copy, "a"];
    const kind = luck.below(8);
    if (kind === 0) delete parent[key];
    else {
      const name = kind > 2 || Array.isArray(parent) ? key : luck.pick([text(luck), ...words]);
      const next = typeof parent[key] === "string" && luck.oneIn(2) ? text(luck) : value(luck, words);
      Object.defineProperty(parent, name, { value: next, enumerable: true, writable: true, configurable: true });
    }
  }
  return copy;
}

function placesIn(node: any): [parent: any, key: string][] {
  if (typeof node !== "object" || node === null || Object.isFrozen(node)) return [];
  return Object.keys(node).flatMap((key) => [[node, key] as [any, string], ...placesIn(node[key])]);
}

/** Text with a few stretches cut out, or with something put in. */
export function garbled(luck: Dice, original: string, changes = 1 + luck.below(3)): string {
  if (changes === 0) return original;
  const at = luck.below(original.length + 1);
  const changed = original.slice(0, at) + (luck.oneIn(3) ? "" : text(luck)) + original.slice(at + luck.below(6));
  return garbled(luck, changed, changes - 1);
}
