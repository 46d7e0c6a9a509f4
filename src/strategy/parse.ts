import { distance } from "fastest-levenshtein";
import { type Line, readLines } from "./markdown.ts";
import { hasKey, listIn, mayBeRule, readRule, resemblesRule, withoutComment } from "./rule.ts";
import { MOST_PROBLEMS, type Rule, type Strategy, type StrategyProblem } from "./types.ts";
import { quoted } from "./values.ts";

const GUARDRAILS = "guardrails";
const LONGEST_TITLE = 80;

/** Reads a STRATEGY.md. A strategy that comes with problems is incomplete, and must not be put in force. */
export function parseStrategy(text: string): { strategy: Strategy; problems: StrategyProblem[] } {
  if (text.includes("\0")) {
    const message = "The file holds NUL bytes, as UTF-16 text does. Save it as UTF-8.";
    return { strategy: { sections: [], rules: [] }, problems: [{ line: 1, message }] };
  }
  const { lines, problems } = readLines(text);
  const headings: Line[] = [];
  const rules: Rule[] = [];
  let heading: Line | undefined;
  /** The level of the Guardrails heading, while inside its section. */
  let guardrails: number | undefined;

  for (const line of joinLists(lines)) {
    if (problems.length >= MOST_PROBLEMS) break;
    const report = (message: string): void => void problems.push({ line: line.number, message });
    const level = line.level ?? (isBareTitle(line) ? 6 : undefined);
    if (level === undefined) {
      if (guardrails === undefined) {
        if (resemblesRule(line.text)) report(outsideGuardrails(heading));
      } else if (line.bullet || mayBeRule(line.text)) {
        const rule = readRule(line.text, line.number);
        if ("error" in rule) report(rule.error);
        else rules.push(rule.value);
      }
    } else if (resemblesRule(line.text.replace(/^[-*+] /, ""))) {
      // One # before a rule comments it out.
      if (level > 1) report("This heading looks like a rule. Write it as a bullet under ## Guardrails.");
    } else {
      heading = { ...line, text: titleOf(line.text) };
      headings.push(heading);
      if (guardrails !== undefined && level > guardrails) continue;
      const letters = lettersOf(heading.text);
      const misspelt = !letters.startsWith(GUARDRAILS) && distance(letters, GUARDRAILS) <= 2;
      if (misspelt) report(`No rules are read under ${quoted(heading.text)}. Did you mean Guardrails?`);
      guardrails = misspelt || letters.startsWith(GUARDRAILS) ? level : undefined;
    }
  }
  return { strategy: { sections: sectionsAmong(headings), rules }, problems: problems.sort((a, b) => a.line - b.line) };
}

/** A first heading of level 1 that has all the others under it is the file's title, and no section. */
function sectionsAmong(headings: Line[]): string[] {
  const [first, ...rest] = headings;
  const isTitle =
    first?.level === 1 &&
    rest.length > 0 &&
    rest.every(({ level }) => level !== 1) &&
    !lettersOf(first.text).startsWith(GUARDRAILS);
  return [...new Set((isTitle ? rest : headings).map(({ text }) => text))].filter((title) => title !== "");
}

/** Puts on one line a list that goes on in nested bullets, or wraps. */
function* joinLists(lines: Line[]): Generator<Line> {
  for (let at = 0; at < lines.length; ) {
    const first = lines[at++] as Line;
    const list = first.level === undefined ? listIn(first.text) : undefined;
    if (!list) {
      yield first;
      continue;
    }
    const pieces = [withoutComment(first.text)];
    const hasItems = !/[:=][*_`]{0,3}(?: ?\([^()]*\))*$/.test(withoutComment(first.text));
    let { bullet } = first;
    for (let next = lines[at]; next && continuesList(first, list, pieces.at(-1) ?? "", next); next = lines[++at]) {
      pieces.push(withoutComment(next.text, list === "values"));
      // Under Guardrails every bullet is a rule or an error, and joining must not turn one into prose.
      bullet ||= next.bullet;
    }
    const text = pieces.reduce((joined, piece, index) => joined + (index > 1 || hasItems ? ", " : " ") + piece);
    yield { ...first, bullet, text };
  }
}

function continuesList(first: Line, list: "names" | "values", previous: string, next: Line): boolean {
  const text = withoutComment(next.text, list === "values");
  // A value, such as a URL, may hold a colon. A misspelt rule has a space after its own.
  if (next.level !== undefined || (list === "names" ? /[:=]/.test(text) : hasKey(text) || /[:=](?: |$)/.test(text)))
    return false;
  if (next.bullet) return next.indent > first.indent || !first.bullet;
  return /[,;:[]$/.test(previous) || (next.indent > first.indent && !/\w \w/.test(text));
}

/** `**Guardrails**` or `Guardrails:` on a line of its own. */
function isBareTitle(line: Line): boolean {
  return !line.bullet && line.text.length < LONGEST_TITLE && lettersOf(line.text) === GUARDRAILS;
}

function titleOf(text: string): string {
  return text.slice(0, LONGEST_TITLE).replace(/^[*_` ]+|[*_`#: ]+$/g, "");
}

function lettersOf(title: string): string {
  return title.toLowerCase().replace(/\P{L}/gu, "");
}

function outsideGuardrails(heading: Line | undefined): string {
  const place = heading ? `under ${quoted(heading.text)} (line ${heading.number})` : "before any heading";
  return (
    `This looks like a rule, but it stands ${place}, where nothing would enforce it. ` +
    "Move it under ## Guardrails, or wrap it in <!-- --> if it is not meant to apply."
  );
}
