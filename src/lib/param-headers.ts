import { base64 } from "./bytes.ts";
import { isExactNumber, isObject, type Json, type JsonObject, toText } from "./json.ts";
import { valueAt } from "./paths.ts";

// From 2026-07-28, a property marked `x-mcp-header` is also sent as an `Mcp-Param-*` header. The SDK does this only
// inside `Client.callTool`, and exports none of it.

export const HEADER_MARK = "x-mcp-header";
const TOKEN = /^[!#$%&'*+\-.^_`|~\w]+$/;
const PLAIN = /^(?!=\?base64\?.*\?=$)[\x21-\x7e](?:[\t\x20-\x7e]*[\x21-\x7e])?$/;

function* marked(schema: Json | undefined, path: string[] = []): Generator<[JsonObject, string[]]> {
  if (!isObject(schema)) return;
  if (HEADER_MARK in schema) yield [schema, path];
  if (!isObject(schema.properties)) return;
  for (const [name, property] of Object.entries(schema.properties)) yield* marked(property, [...path, name]);
}

/** Why a tool's marks break the rules, in which case a client must not offer the tool. */
export function headerProblem(schema: Json | undefined): string | undefined {
  const seen = new Set<string>();
  for (const [{ [HEADER_MARK]: name, type }, path] of marked(schema)) {
    const isSound = typeof name === "string" && TOKEN.test(name) && !seen.has(name.toLowerCase());
    if (!isSound || !["string", "integer", "number", "boolean"].includes(toText(type)))
      return `the ${HEADER_MARK} of ${path.join(".") || "its root"} is not valid`;
    seen.add(name.toLowerCase());
  }
  return undefined;
}

export function paramHeaders(schema: Json | undefined, args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [property, path] of marked(schema)) {
    const value = valueAt(args, path) ?? null;
    if (value === null || isExactNumber(value) || typeof value === "object") continue;
    headers[`mcp-param-${toText(property[HEADER_MARK])}`] = mirrored(String(value));
  }
  return headers;
}

/** A value from a request's body, as a header carries it. */
export function mirrored(text: string): string {
  return PLAIN.test(text) ? text : `=?base64?${base64(text)}?=`;
}
