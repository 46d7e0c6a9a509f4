import type { StrategyProblem } from "./types.ts";

/** A line that says something, without its Markdown marker and with single spaces. */
export interface Line {
  number: number;
  text: string;
  /** 1 to 6 for a heading. */
  level?: number;
  bullet: boolean;
  indent: number;
}

const FENCE = /^(?:`{3,}|~{3,})(?: ?\w[^`:]*)?$/;
const HEADING = /^(#{1,6})(?!#) ?(.*)$/;
const UNDERLINE = /^(?:=+|-{2,})$/;
const THEMATIC_BREAK = /^[-*_= ]+$/;
const BULLET = /^(?:[-+•◦▪‣·–—] ?|\* |\d{1,9}[.)] )(?:\[[xX]\] )?/;

/**
 * Reads just enough Markdown to find headings and list items. A full parser would hide too much: what it takes for
 * code, a quotation or a paragraph's tail, its author may have meant as a rule.
 */
export function readLines(source: string): { lines: Line[]; problems: StrategyProblem[] } {
  const { visible, problems } = withoutHtmlComments(source);
  const lines: Line[] = [];
  let fenced = false;
  let wrapped = false;
  for (const [index, raw] of visible.entries()) {
    const { text, indent } = tidy(raw);
    const number = index + 1;
    if (FENCE.test(text)) {
      // A fence that opens the file wraps all of it, as when it was pasted from a chat.
      wrapped ||= lines.length === 0;
      fenced = !fenced && !wrapped;
    } else if (UNDERLINE.test(text) && !fenced && standsAlone(lines, number - 1)) {
      (lines.at(-1) as Line).level = text.startsWith("=") ? 1 : 2;
    } else if (text.startsWith("#")) {
      const [, hashes, title] = HEADING.exec(text) ?? [];
      if (hashes && title && !fenced) lines.push({ number, text: title, level: hashes.length, bullet: false, indent });
    } else if (text !== "" && !text.startsWith("//") && !THEMATIC_BREAK.test(text)) {
      lines.push({ number, text: text.replace(BULLET, ""), bullet: BULLET.test(text), indent });
    }
  }
  return { lines, problems };
}

/** Whether the line at `number` is a paragraph of its own, which an underline makes a heading. */
function standsAlone(lines: Line[], number: number): boolean {
  const [last, before] = [lines.at(-1), lines.at(-2)];
  if (last?.number !== number || last.bullet || last.level || /[:=]./.test(last.text)) return false;
  return before?.number !== number - 1 || before.level !== undefined;
}

function tidy(raw: string): { text: string; indent: number } {
  const plain = raw
    .replace(/\p{Cf}/gu, "")
    .replace(/&nbsp;|\s/g, " ")
    .replace(/\\([_*[\]().$-])/g, "$1")
    .replaceAll("：", ":");
  const text = plain.replace(/^[ >]+/, "");
  return { text: text.replace(/ +/g, " ").trim(), indent: plain.length - text.length };
}

/** Every line as it was typed, less its HTML comments. */
export function visibleLines(source: string): string[] {
  return withoutHtmlComments(source).visible;
}

function withoutHtmlComments(source: string): { visible: string[]; problems: StrategyProblem[] } {
  let openedOn: number | undefined;
  const visible = source.split(/\r\n|[\r\n\u0085\u2028\u2029]/).map((line, index) => {
    let kept = "";
    for (const piece of line.split(/(<!--|-->)/)) {
      if (openedOn !== undefined) openedOn = piece === "-->" ? undefined : openedOn;
      else if (piece === "<!--") openedOn = index + 1;
      else kept += piece;
    }
    return kept;
  });
  const message = "This <!-- comment is never closed, so it hides the rest of the file. End it with -->.";
  return { visible, problems: openedOn === undefined ? [] : [{ line: openedOn, message }] };
}
