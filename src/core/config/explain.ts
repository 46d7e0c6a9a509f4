// Turns zod's complaints about a config into messages that say what would have been accepted.

import * as z from "zod";
import { isObject } from "../../lib/json.ts";
import { nearest } from "../../lib/nearest.ts";
import { acceptedBy } from "./forms.ts";

/** Everything in `value` that `schema` refuses, each as `where: what`. */
export function problemsWith(schema: z.ZodType, value: unknown): string[] {
  const { error } = schema.safeParse(value, { error: messageOf, reportInput: true });
  return error?.issues.flatMap((issue) => explain(issue, [])) ?? [];
}

/** A message never repeats the value, which may be a secret. */
function messageOf(issue: z.core.$ZodRawIssue): string | undefined {
  const { code, inst, input } = issue;
  if (code === "invalid_type" && issue.expected === "int") return "expected a whole number";
  if (!(inst instanceof z.ZodType)) return undefined;
  const expected = `expected ${acceptedBy(inst)}`;
  if (code === "unrecognized_keys" && inst instanceof z.ZodObject) {
    const meant = issue.keys.map((key) => nearest(key, Object.keys(inst.shape))[0]);
    const unknown = issue.keys.map(
      (key, index) => `unknown key "${key}".${meant[index] ? ` Did you mean ${meant[index]}?` : ""}`,
    );
    const isWorthListing = meant.includes(undefined) && !expected.includes("…");
    return [...unknown, ...(isWorthListing ? [`The form is ${acceptedBy(inst)}.`] : [])].join(" ");
  }
  if (code !== "invalid_union" && code !== "invalid_type") return undefined;
  return input === undefined ? `is missing; ${expected}` : expected;
}

function explain(issue: z.core.$ZodIssue, parent: PropertyKey[]): string[] {
  const path = [...parent, ...issue.path];
  const where = z.core.toDotPath(path) || "the config";
  if (issue.code === "invalid_key") return [`${where}: the key ${issue.issues[0]?.message}`];
  if (issue.code !== "invalid_union") return [`${where}: ${issue.message.replace(/^Invalid (?:input|option): /, "")}`];
  const meant = meantBranch(issue);
  if (meant) return meant.flatMap((inner) => explain(inner, path));
  const [misspelling = ""] = issue.errors
    .flat()
    .flatMap(
      (inner) => (inner.path.length === 0 && /unknown key "[^"]*"\. Did you mean \w+\?/.exec(inner.message)) || [],
    );
  return [`${where}: ${issue.message}${misspelling && `; ${misspelling}`}`];
}

/**
 * For a union, zod says only that nothing matched. When the value was plainly meant as one of its forms, that form has
 * the useful complaint. Otherwise the message lists them all.
 */
function meantBranch({ errors, input }: z.core.$ZodIssueInvalidUnion): z.core.$ZodIssue[] | undefined {
  const entered = errors.filter((branch) =>
    branch.every(({ code, path }) => path.length > 0 || !/^invalid_(?:type|value|union)$|^custom$/.test(code)),
  );
  if (!isObject(input)) return entered[0];
  const knownKeys = (branch: z.core.$ZodIssue[]): number => {
    const unknown = branch.find(({ code, path }) => code === "unrecognized_keys" && path.length === 0);
    const count = unknown?.code === "unrecognized_keys" ? unknown.keys.length : 0;
    return Object.keys(input).length - count;
  };
  const most = Math.max(...entered.map(knownKeys));
  const [best, rival] = entered.filter((branch) => knownKeys(branch) === most);
  return most > 0 && !rival ? best : undefined;
}
