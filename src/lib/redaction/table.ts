import type { Hide } from "./mask.ts";
import type { SecretNames } from "./names.ts";

const FIRST_LINE = /^[^\r\n,;\t]{0,100}([,;\t])[^\r\n]{0,10000}(?=\r?\n)/;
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

/** Masks each column of CSV or TSV text whose heading is a secret name. Any other text comes back as it is. */
export function redactTable(text: string, names: SecretNames, hide: Hide): string {
  const [header = "", separator] = FIRST_LINE.exec(text) ?? [];
  if (separator === undefined) return text;
  const headings = Array.from(cellsOf(header, separator), ({ value }) => value.trim());
  const isSecret = headings.map((heading) => names.treatment(heading) !== null);
  if (!isSecret.includes(true)) return text;
  const rows = text.slice(header.length);
  if (!isTable(headings, cellsOf(rows, separator))) return text;
  let result = header;
  const pieces: string[] = [];
  let copiedTo = 0;
  for (const { start, end, value, column } of cellsOf(rows, separator)) {
    if (!isSecret[column] || value === "") continue;
    pieces.push(rows.slice(copiedTo, start), hide(value, headings[column]).replaceAll('"', '""'));
    // The pieces are joined in batches, because each takes far more memory than its few characters until then.
    if (pieces.length > 1000) result += pieces.splice(0).join("");
    copiedTo = end;
  }
  return result + pieces.join("") + rows.slice(copiedTo);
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
  const cell = new RegExp(`([ \\uFEFF]*)(?:((?:"[^"]*")+) *(?=[${ends}]|$)|([^${ends}]*))(${separator}?)`, "y");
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
