import { isReference } from "./code.ts";
import type { Mark } from "./cover.ts";
import { isSecretText, type SecretNames } from "./names.ts";
import { matchAt } from "./scan.ts";

const INSERT = /\bINTO\s{1,20}[^\s(]{1,200}\s{0,20}\(([^()]{1,5000})\)\s{0,200}VALUES\s{0,200}(?=\()/gi;
/** A quote, a bracket, a comma, or a run of anything else. */
const TOKEN = /['"(),;]|[^'"(),;]+/y;

/** Finds the strings that SQL's `INSERT` gives to a column with a secret's name. */
export function findInserted(text: string, names: SecretNames, mark: Mark): void {
  INSERT.lastIndex = 0;
  for (let match = INSERT.exec(text); match; match = INSERT.exec(text)) {
    const columns = (match[1] ?? "").split(",").map((column) => column.replace(/[\s"`[\]\\]/g, ""));
    if (columns.some((name) => names.hides(name)))
      INSERT.lastIndex = findInRows(text, INSERT.lastIndex, columns, names, mark);
  }
}

/** Gives the place where the rows end. */
function findInRows(text: string, from: number, columns: string[], names: SecretNames, mark: Mark): number {
  let at = from;
  for (let depth = 0, column = 0; at < text.length; ) {
    const token = matchAt(TOKEN, text, at) ?? ";";
    if (token === ";" || (depth === 0 && !/^[\s,(]+$/.test(token))) break;
    at += token.length;
    if (token === "(") depth++;
    else if (token === ")") depth--;
    else if (token === "," && depth <= 1) column = depth === 0 ? 0 : column + 1;
    else if (token === "'" || token === '"') {
      const end = endOfString(text, at, token);
      const [value, name] = [text.slice(at, end), columns[column] ?? ""];
      // A string inside a call, as in `crypt('x', gen_salt('bf'))`, is the password before it is hashed.
      if (depth <= 2 && value !== "" && !isReference(value) && isSecretText(value, names.treatment(name), name))
        mark(at, end, name);
      at = end + 1;
    }
  }
  return at;
}

/** A quote inside a string is doubled, or follows a backslash. */
function endOfString(text: string, start: number, quote: string): number {
  for (let at = start; at < text.length; at++) {
    if (text[at] === "\\" || (text[at] === quote && text[at + 1] === quote)) at++;
    else if (text[at] === quote) return at;
  }
  return text.length;
}
