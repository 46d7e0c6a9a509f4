import { type ReadsWhen, readsWhen } from "../../core/writes/only-reads.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";
import { ownId, segmentsOf, selectedAction } from "./action.ts";

/** WebDAV's methods of reading. */
const READ_METHODS = ["SEARCH", "PROPFIND", "REPORT"];

/** Whether an operation that its method makes a write looks as if it only reads. `fields` are those of its query and body. */
export function readsByPost(operation: ApiOperation, fields: string[], references: References): ReadsWhen | undefined {
  const { method, key, summary, description, responses } = operation;
  if (method !== "POST") return READ_METHODS.includes(method) ? "always" : undefined;
  if (responses.has("201")) return undefined;
  const lastOf = (text: string): string => text.split(/[/.:#]|\{[^}]*\}/).findLast((part) => /\w/.test(part)) ?? "";
  const path = segmentsOf(key)
    .join("/")
    .replace(/(batch|bulk)\/(?=\w+$)/, "$1_");
  const ending = lastOf(selectedAction(operation, references) || path);
  // `JobService_ListJobs` has its service first.
  const name = lastOf(ownId(operation)).replace(/^[A-Z]\w*?_(?=[A-Z][a-z])/, "");
  return readsWhen({ ending, name, summary, description, fields, isAddressed: key.includes("{") });
}
