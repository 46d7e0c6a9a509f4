// One route may take any statement in SQL or GraphQL, so that only a call's arguments say whether it reads.

import type { JsonObject } from "../../lib/json.ts";
import { scalarsIn } from "../../lib/strings.ts";
import type { Tool } from "../connector.ts";

const HOLDS_STATEMENT = /^(?:q|query|sql|statement|stmt|body)$/i;
const WRITING_WORD = /\b(?:insert|update|delete|merge|create|drop|alter|truncate|call|exec|execute|into|mutation)\b/i;
const STARTS_WRITE =
  /^\s*(?:insert\s+into|update\s+\S+\s+set|delete\s+from|(?:create|drop|alter|truncate)\s+table|mutation\b[^{]*\{)/i;
const GRAPHQL_QUERY = /^\s*(?:query\b[^{]*)?\{/;
const SELECT = /^\s*(?:select|show|with)\b[^;]*;?\s*$/i;
/** A function of the database's own may write, whatever statement calls it. */
const OTHER_FUNCTION =
  /\b(?!(?:count|sum|avg|min|max|coalesce|now|lower|upper|in|as|from|and|or|where|exists|join|on)\b)\w+\s*\(/i;

/** Whether this call to a tool that is guarded as a write only reads. */
export function onlyReads({ detail: { readsWhen } }: Pick<Tool, "detail">, args: JsonObject): boolean {
  if (!readsWhen) return false;
  const statements = scalarsIn(args).flatMap(([text, name]) => (HOLDS_STATEMENT.test(name) ? text : []));
  if (readsWhen === "always") return !statements.some((text) => STARTS_WRITE.test(text));
  return statements.length > 0 && statements.every(isReading);
}

function isReading(statement: string): boolean {
  if (WRITING_WORD.test(statement)) return false;
  return GRAPHQL_QUERY.test(statement) || (SELECT.test(statement) && !OTHER_FUNCTION.test(statement));
}
