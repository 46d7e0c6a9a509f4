import { onlyReads } from "../../core/writes/only-reads.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";
import { ownId, segmentsOf, selectedAction } from "./action.ts";

/** WebDAV's methods of reading. */
const READ_METHODS = ["SEARCH", "PROPFIND", "REPORT"];

/** Whether an operation that its method makes a write looks as if it only reads. `fields` are those of its body. */
export function looksLikeRead(operation: ApiOperation, fields: string[], references: References): boolean {
  const { method, key, summary, description, responses } = operation;
  if (method !== "POST") return READ_METHODS.includes(method);
  if (responses.has("201")) return false;
  const lastOf = (text: string): string => text.split(/[/.:#]|\{[^}]*\}/).findLast((part) => /\w/.test(part)) ?? "";
  const ending = lastOf(selectedAction(operation, references) || segmentsOf(key).join("/"));
  // `JobService_ListJobs` has its service first.
  const name = lastOf(ownId(operation)).replace(/^[A-Z]\w*?_(?=[A-Z][a-z])/, "");
  return onlyReads({ ending, name, summary, description, fields });
}
