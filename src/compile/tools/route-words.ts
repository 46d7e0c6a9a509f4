// What a route says about an operation, in words that can go into its name.

import { SINGLETONS, singular } from "../../core/writes/words.ts";
import { wordsOf } from "../../lib/words.ts";
import { segmentsOf } from "./action.ts";

const VERSION = /^v\d+(?:(?:alpha|beta|p)\d*)*$/;

/** A segment that is not a parameter, with the parameter that follows it, if one does. */
interface Resource {
  words: string[];
  parameter?: string[];
}

export function isVersion(word: string): boolean {
  return VERSION.test(word);
}

export function withoutVersions(words: string[]): string[] {
  return words.filter((word, index) => !isVersion(word) || /^(?:ip|uuid)$/.test(words[index - 1] ?? ""));
}

/** The resources along a key's path, without `/api` and versions. */
export function resourcesOf(key: string): Resource[] {
  const resources: Resource[] = [];
  // Box tells two operations on one path apart by a fragment, such as `#add_shared_link`.
  const fragment = /#([\w-]+)$/.exec(key)?.[1] ?? "";
  for (const part of [...segmentsOf(key), fragment].flatMap((segment) => segment.split(/(\{[^}]*\})|:/))) {
    const words = wordsOf(part ?? "");
    const last = resources.at(-1);
    if (part?.startsWith("{")) {
      if (last) last.parameter = words;
    } else if (!words.every((word) => isVersion(word) || /^(?:\d+|api|apis|rest)$/.test(word))) {
      resources.push({ words });
    }
  }
  return resources;
}

/** The versions in a key's path, such as `v2`, `v1.1` and `2010-04-01`. */
export function versionsOf(key: string): string[] {
  const segments = segmentsOf(key).map(wordsOf);
  return segments.flatMap((words) =>
    words.every((word) => isVersion(word) || /^\d+$/.test(word)) ? words : words.filter(isVersion),
  );
}

/** A noun as it reads for one thing: `block_types` gives `block_type`. */
export function asOne(words: string[]): string[] {
  return withLast(words, (word) => {
    if (SINGLETONS.has(word) || /^(?:news|series|dns|sms|tls|aws|cors|https|kubernetes|.{1,2}|.*[^r]ics)$/.test(word)) {
      return word;
    }
    if (/^(?:movie|cookie|cache|schema|quota|area|persona|replica|api|uri|sku|menu)s$/.test(word))
      return word.slice(0, -1);
    return /^(?:alias|bus)es$/.test(word) ? word.slice(0, -2) : singular(word);
  });
}

export function asMany(words: string[]): string[] {
  return withLast(words, (word) =>
    word.endsWith("s") ? word : `${word.replace(/(?<=[^aeiou])y$/, "ie").replace(/(?:x|ch|sh)$/, "$&e")}s`,
  );
}

export function isMany(words: string[]): boolean {
  return asOne(words).at(-1) !== words.at(-1);
}

/** The words that `known` lacks, in the singular or the plural. */
export function unsaid(words: string[], known: string[]): string[] {
  const said = new Set(known.flatMap((word) => asOne([word])));
  const joined = known.join("");
  // A path may run words together, as Kubernetes's `/podtemplates` does.
  return words.filter((word) =>
    asOne([word]).some((one) => !said.has(one) && !(one.length > 6 && joined.includes(one))),
  );
}

function withLast(words: string[], change: (word: string) => string): string[] {
  return [...words.slice(0, -1), ...words.slice(-1).map(change)];
}
