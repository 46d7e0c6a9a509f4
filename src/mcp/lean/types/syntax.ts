// Whatever a description or a server wrote becomes TypeScript through these, so that it can only ever be data.

import type { Literal } from "../../../lib/outline/outline.ts";
import { oneLine } from "../../../lib/text.ts";
import { LONGEST_NAME, wordsOf } from "../../../lib/words.ts";

const LONGEST_COMMENT = 400;
const MOST_WORDS = 4;

export function literal(value: Literal): string {
  return JSON.stringify(value).replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`,
  );
}

/** A method that is called `new` must be quoted too, or it would declare a constructor. */
export function propertyName(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== "new" ? name : literal(name);
}

/** The compiler reads a comment that starts with `@` as a directive. */
export function comment(text: string): string {
  return `/* ${oneLine(text, LONGEST_COMMENT)
    .replaceAll("*/", "* /")
    .replace(/^[@/*\s]+/, "")} */`;
}

/** Such as `SimpleUser`, from `simple-user`. A number tells it from the names that are taken. */
export function typeName(hint: string, taken: string[]): string {
  // A definition that was derived from another has a suffix after a dot, and a Java class has its package before one.
  const own = hint.split(".").findLast((part) => /^[A-Z]/.test(part)) ?? hint;
  const words = wordsOf(own.slice(0, LONGEST_NAME)).slice(-MOST_WORDS);
  const stem = words
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("")
    .replace(/^\d+/, "");
  const usable = /^[A-Z]/.test(stem) && stem !== "Promise" ? stem : `Item${stem}`;
  let name = usable;
  for (let count = 2; taken.includes(name); count++) name = usable + count;
  return name;
}
