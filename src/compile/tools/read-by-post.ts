import { onlyReads } from "../../core/writes/only-reads.ts";
import type { ApiOperation } from "../openapi/operations.ts";

/** WebDAV's methods of reading. */
const READ_METHODS = ["SEARCH", "PROPFIND", "REPORT"];

/** Whether an operation that its method makes a write looks as if it only reads. `fields` are those of its body. */
export function looksLikeRead(
  { method, key, id, summary, description, responses }: ApiOperation,
  fields: string[],
): boolean {
  if (method !== "POST") return READ_METHODS.includes(method);
  if (responses.has("201")) return false;
  const action = /[#?&](?:action|x-amz-target|op|method)=([^&]*)/i.exec(key)?.[1];
  const literal = key.replace(/[?#].*/, "").replace(/\{[^}]*\}|\.(?:json|xml)$/g, "");
  const lastOf = (text: string): string => text.split(/[/.:]/).findLast((part) => /\w/.test(part)) ?? "";
  // `JobService_ListJobs` has its service first.
  const name = lastOf(id).replace(/^[A-Z]\w*?_(?=[A-Z][a-z])/, "");
  return onlyReads({ ending: lastOf(action ?? literal), name, summary, description, fields });
}
