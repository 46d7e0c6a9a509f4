// Text that its author meant as a rule, and that the parser did not take for one.

import { tryParseJson } from "../lib/json.ts";
import { wordsOf } from "../lib/words.ts";
import { RULE_KINDS } from "./kinds.ts";
import { type Line, readLines, visibleLines } from "./markdown.ts";
import { isScalar } from "./rule.ts";
import { MOST_PROBLEMS, type Strategy, type StrategyProblem } from "./types.ts";
import { quoted } from "./values.ts";

const KEYS = Object.keys(RULE_KINDS);
const LIMITING =
  "max maximum min minimum limit cap block blocked deny denied allow allowed confirm confirmation approve forbid".split(
    " ",
  );

const NAMED = KEYS.filter((key) => !RULE_KINDS[key]?.example.includes("("));
const THEN_VALUE = `[*_\`"'\\\\ ]{0,4}(?:[:=|]|%3[AD])`;
/** A rule anywhere in a line, even glued to the word before it, quoted as JSON or percent-encoded. */
const RULE = new RegExp(
  `(${NAMED.join("|")})${THEN_VALUE}|(?:${NAMED.map((key) => key.replaceAll("_", "[- ]?")).join("|")})[*_\`"' ]{0,4}[:=] ?[*\`$]{0,3}(?:\\d|true\\b|yes\\b|\\w+_)|(?:(?:max|total|min|allowed|blocked|above|items|pct) ?(?:\\(|%28)[\\w*-]+\\.|per_hour ?(?:\\(|%28))[^()]{1,300}?(?:\\)|%29)${THEN_VALUE}`,
  "gi",
);
/** What is left where a line break was taken out or escaped, before a setting. */
const LOST_BREAK =
  /(?:\\[rn]|%0[AD]|<br ?\/?>|guardrails[*_:]{0,3})(?:[-*+]|\d\.|%2A)[ +]|[^\s#/][-*+] [*`]{0,2}[a-z]+_\w+[*`]{0,2}:/i;
const SETTING = /^[*_`"]{0,3}([a-z][\w -]{1,60}?)[*_`"]{0,3} ?(\([^()]*\))?[*_`"]{0,3} ?[:=][*_`]{0,3} ?(.+?),?$/i;

const BROKEN =
  "The line breaks are missing here, so the rules on this line would not be read. curl --data removes them: use --data-binary, and send real line breaks in place of \\n.";

/**
 * Finds what would be lost in silence. It is apart from the parser because a stored strategy must go on working,
 * whatever is learnt later about how rules go astray.
 */
function strayRules(text: string, { rules }: Strategy): StrategyProblem[] {
  const whole = text.replace(/^\uFEFF/, "").trim();
  if (/^[[{"]/.test(whole) && tryParseJson(whole) !== undefined)
    return [{ line: 1, message: "This is JSON, in which no rule is read. Send the Markdown itself." }];
  if (/^@?\S+\.(?:md|markdown|txt)$/i.test(whole))
    return [{ line: 1, message: "This is the name of a file. Send its text, as curl --data-binary @FILE does." }];

  const read = new Map(readLines(text).lines.map((line) => [line.number, line]));
  const firstHeading = [...read.values()].find(({ level }) => level !== undefined)?.number ?? Number.POSITIVE_INFINITY;
  const ruleLines = new Set(rules.map(({ line }) => line));
  const inForce = new Set(rules.map(({ key }) => key));
  const problems = visibleLines(text).flatMap((raw, index) => {
    const line = read.get(index + 1);
    const mentions = [...raw.matchAll(RULE)];
    const afterHeading = /guardrails/i.exec(raw)?.index ?? raw.length;
    // One # or // makes a comment of a line, and a whole file that has lost its line breaks may begin with either.
    const isText = line !== undefined && line.level !== 1 && !ruleLines.has(line.number);
    const lost = mentions.filter(([, key]) => !inForce.has(key?.toLowerCase() ?? ""));
    const isBroken =
      LOST_BREAK.test(raw) && (mentions.length > Number(ruleLines.has(index + 1)) || afterHeading < raw.length);
    if (isBroken || (!isText && lost.some((found) => found.index > afterHeading)))
      return { line: index + 1, message: BROKEN };
    const stray = isText ? (lost[0]?.[0] ?? nearMiss(line, rules.length === 0, index + 1 < firstHeading)) : undefined;
    return stray === undefined ? [] : { line: index + 1, message: outOfPlace(stray) };
  });
  return problems.slice(0, MOST_PROBLEMS);
}

/**
 * A setting whose name is none of ours, and that still reads as a limit. Prose has settings too, so less is suspected
 * where the strategy has rules, and under a heading.
 */
function nearMiss({ text, bullet }: Line, hasNoRules: boolean, isUnheaded: boolean): string | undefined {
  const [, name = "", target, value = ""] =
    SETTING.exec(text) ?? (bullet ? /^(\w+_\w+)() (\S+)$/.exec(text) : null) ?? [];
  if (target) return /^\(\S+\.\S+\)$/.test(target) ? name + target : undefined;
  const words = wordsOf(name);
  const isLikeKey = KEYS.some((key) => key.split("_").filter((word) => words.includes(word)).length >= 2);
  const limits = words.some((word) => LIMITING.includes(word));
  const isIdentifier = /^\w+[_-]\w[\w-]*$|^[a-z]+[A-Z]\w*$/.test(name) || (bullet && /^\w+_[\w*]+(?:,|$)/.test(value));
  if (!isIdentifier) return bullet && isLikeKey && limits && isScalar(value) ? name : undefined;
  return (limits && (isLikeKey || hasNoRules || isUnheaded)) || (isLikeKey && isUnheaded) ? name : undefined;
}

function outOfPlace(text: string): string {
  return (
    `${quoted(text)} looks like a rule, but nothing would enforce it. Write each rule as a bullet of its own under ` +
    "## Guardrails, or wrap this in <!-- --> if it is not meant to apply."
  );
}

/** The parser's problems, and these for the lines on which it found none. */
export function withStrays(text: string, strategy: Strategy, problems: StrategyProblem[]): StrategyProblem[] {
  const strays = strayRules(text, strategy);
  const kept = problems.filter(({ line }) => !strays.some((stray) => stray.line === line && stray.message === BROKEN));
  return [...kept, ...strays.filter(({ line }) => !kept.some((problem) => problem.line === line))];
}

/** Whether a problem says that the whole file arrived mangled, so that no rule in it could have been read. */
export function isMangled({ message }: StrategyProblem): boolean {
  return message === BROKEN;
}
