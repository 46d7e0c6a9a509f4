import { isHeading, isPair } from "./columns.ts";
import type { Mark } from "./cover.ts";
import { isSecretText, type SecretNames } from "./names.ts";

const LINE = /[^\r\n]*(?:\r\n?|\n|$)/g;
const LONGEST_HEADER = 500;
/** Words with single spaces between them. A wider gap ends the cell. */
const CELL = /\S+(?: \S+){0,50}/g;
const HEADING = /^[A-Za-z][A-Za-z_ ()/-]{0,40}$/;

interface Column {
  name: string;
  start: number;
}

/** Finds each column whose heading is a secret's name, in a table that a command lines up with spaces. */
export function findAlignedColumns(text: string, names: SecretNames, mark: Mark): void {
  if (!text.includes("  ") || !text.includes("\n")) return;
  let columns: Column[] | undefined;
  for (const { 0: line, index } of text.matchAll(LINE)) {
    if (!(columns ? /\S +\S/ : /\S {2,}\S/).test(line)) columns = undefined;
    else if (columns) findInRow(line, columns, names, (start, end, name) => mark(index + start, index + end, name));
    else columns = columnsOf(line, names);
  }
}

function columnsOf(line: string, names: SecretNames): Column[] | undefined {
  if (line.length > LONGEST_HEADER || !names.mayBeIn(line)) return undefined;
  const columns = Array.from(line.matchAll(CELL), ({ 0: name, index }) => ({ name, start: index }));
  const headings = columns.map(({ name }) => name);
  if (!headings.every((name) => HEADING.test(name)) || !headings.some((name) => names.hides(name))) return undefined;
  // A list of settings is lined up too, but its names and values are not written alike.
  const isAlike = !/[a-z]/.test(line) || headings.every((name) => /^[A-Z][a-z]|^[A-Z]{2,4}\b/.test(name));
  const hasUsual = headings.some((name) => !names.hides(name) && isHeading(name, names));
  return (isAlike || hasUsual) && !isPair(headings, names) ? columns : undefined;
}

function findInRow(line: string, columns: Column[], names: SecretNames, mark: Mark): void {
  if (/^[\s=+-]*$/.test(line)) return;
  const cells = [...line.slice(0, 20 * LONGEST_HEADER).matchAll(CELL)];
  const byStart = new Map(cells.map((cell) => [cell.index, cell]));
  for (const [number, { name, start }] of columns.entries()) {
    if (!names.hides(name)) continue;
    // Where a cell is empty or fills its column, only its place says which heading it is under.
    const cell = cells.length === columns.length ? cells[number] : (byStart.get(start) ?? wordAt(line, start));
    if (!cell || /^(?:-|<none>)$/.test(cell[0]) || !isSecretText(cell[0], names.treatment(name), name)) continue;
    mark(cell.index, cell.index + cell[0].length, name);
  }
}

function wordAt(line: string, start: number): RegExpExecArray | null {
  const word = /(?<= )\S+/y;
  word.lastIndex = start;
  return word.exec(line);
}
