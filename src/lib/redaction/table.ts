import { isPair } from "./columns.ts";
import type { Mark } from "./cover.ts";
import { isWord } from "./guesses.ts";
import { isSecretText, type SecretNames } from "./names.ts";

const FIRST_LINE = /^[^\r\n,;\t]{0,100}([,;\t])[^\r\n]{0,10000}(?=\r?\n)/;
/** A table as Markdown or a database's shell draws it, anywhere in a text: a header, a rule, and rows. */
const DRAWN =
  /^([^\r\n|]{0,200}\|[^\r\n]{0,10000})\r?\n[ |:+-]{3,10000}\r?\n[\s\S]*?(?=\n[^|\n]*(?:\n|(?![\s\S]))|(?![\s\S]))/gm;
const RULE = /^[ |:+-]+$/m;
/** Matches a column heading, perhaps with a unit in brackets. It rejects a line of code and the end of a sentence. */
const HEADING = /^[\p{L}\p{N}_ .'#%/&:-]{0,100}(?<![.:])(?:[([][^()[\]]{1,20}[)\]])?$/u;
/** How many rows must be as wide as the header for text to count as a table. */
const ROWS_JUDGED = 3;

interface Cell {
  /** Its place in the text, within any quotes. */
  start: number;
  end: number;
  value: string;
  column: number;
  endsRow: boolean;
}

/** Finds each column whose heading is a secret's name, in CSV, TSV or a table drawn with `|`. */
export function findColumns(text: string, names: SecretNames, mark: Mark): void {
  const [header = "", separator] = FIRST_LINE.exec(text) ?? [];
  if (separator !== undefined) findInTable(text, header, separator, names, mark);
  if (!text.includes("|")) return;
  for (const { 0: table, 1: heading = "", index } of text.matchAll(DRAWN)) {
    const rows = table.replace(RULE, (rule) => "\n".repeat(rule.length));
    findInTable(rows, heading, "|", names, (start, end, ...rest) => mark(index + start, index + end, ...rest));
  }
}

function findInTable(text: string, header: string, separator: string, names: SecretNames, mark: Mark): void {
  const headings = Array.from(cellsOf(header, separator), ({ value }) => value.trim());
  // In a table of settings, each row names its own value.
  const valueColumn = headings.findIndex((heading) => /^value$/i.test(heading));
  if (valueColumn < 0 && !headings.some((heading) => names.hides(heading))) return;
  const rows = text.slice(header.length);
  // Two columns with a tab between them may be a list of settings, whose first line is no header.
  const isSettings =
    separator === "\t" &&
    isPair(headings, names) &&
    (/_.*[A-Z]$/.test(headings[0] ?? "") || !isWord(headings[1] ?? ""));
  if (isSettings || !isTable(headings, cellsOf(rows, separator))) return;
  let label: string | undefined;
  for (const { start, end, value, column } of cellsOf(rows, separator)) {
    if (column === 0) label = undefined;
    const secret = value.trim();
    if (column < valueColumn && names.hides(secret)) label = secret;
    const name = (column === valueColumn && label) || (headings[column] ?? "");
    // A manual's table of settings describes each in a sentence.
    if (name === label && secret.split(" ", 4).length > 3) continue;
    if (secret === "" || !isSecretText(secret, names.treatment(name), name)) continue;
    mark(header.length + start, header.length + end - (value.length - value.trimEnd().length), name, secret);
  }
}

/**
 * Whether text really is a table, judged by its headings and the width of its first rows. Prose and code have commas
 * too, and often the word "password".
 */
function isTable(headings: string[], cells: Iterable<Cell>): boolean {
  const named = headings.filter((heading) => heading !== "");
  if (named.length < 2 || named.filter((heading) => HEADING.test(heading)).length <= named.length / 2) return false;
  let rows = 0;
  for (const { column, endsRow } of cells) {
    if (column >= headings.length || (endsRow && column < headings.length - 1)) return false;
    if (endsRow && ++rows === ROWS_JUDGED) break;
  }
  return true;
}

/**
 * Yields the cells one at a time, because a list of them all could exceed the Worker's memory. A quoted cell may hold
 * separators and line breaks (RFC 4180).
 */
function* cellsOf(text: string, separator: string): Generator<Cell> {
  const ends = `${separator}\\r\\n`;
  const cell = new RegExp(`([ \\uFEFF]*)(?:((?:"[^"]*")+) *(?=[${ends}]|$)|([^${ends}]*))([${separator}]?)`, "y");
  for (let at = 0, column = 0; at < text.length || column > 0; at = cell.lastIndex) {
    if (column === 0) while (text[at] === "\r" || text[at] === "\n") at++;
    if (column === 0 && at === text.length) return;
    cell.lastIndex = at;
    const [, indent = "", quoted, bare = "", more] = cell.exec(text) ?? [];
    const written = quoted?.slice(1, -1) ?? bare;
    const start = at + indent.length + (quoted ? 1 : 0);
    const value = quoted ? written.replaceAll('""', '"') : written;
    yield { start, end: start + written.length, value, column, endsRow: !more };
    column = more ? column + 1 : 0;
  }
}
