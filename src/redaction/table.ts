import type { SecretNames } from "./names.ts";

const HEADER = /^\uFEFF?[\w ."'()#/-]{0,100}([,;\t])[^\r\n]{0,10000}(?=\r?\n)/;

/** Masks each column of CSV or TSV text whose heading is a secret name. Any other text comes back as it is. */
export function redactTable(text: string, names: SecretNames, hide: (secret: string, name: string) => string): string {
  const [header = "", separator] = HEADER.exec(text) ?? [];
  if (separator === undefined) return text;
  // A quoted cell may hold separators and line ends (RFC 4180).
  const cell = new RegExp(`((?:"[^"]*")*[^${separator}\\r\\n]*)(${separator}|[\\r\\n]+|$)`, "g");
  const secretColumns = Array.from(header.matchAll(cell), ([, heading = ""]) => {
    const name = unquoted(heading.trim());
    return names.treatment(name) ? name : undefined;
  });
  if (secretColumns.every((name) => name === undefined)) return text;
  let column = 0;
  const rows = text.slice(header.length).replace(cell, (whole, given: string, end: string) => {
    const name = secretColumns[column];
    column = end === separator ? column + 1 : 0;
    const value = unquoted(given);
    if (name === undefined || value === "") return whole;
    const hidden = hide(value, name);
    return (value === given ? hidden : `"${hidden.replaceAll('"', '""')}"`) + end;
  });
  return header + rows;
}

function unquoted(cell: string): string {
  return cell.length > 1 && cell.startsWith('"') && cell.endsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell;
}
