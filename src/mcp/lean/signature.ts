import type { Tool } from "../../core/connector.ts";
import { isObject, type Json, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { oneLine } from "../../lib/text.ts";
import { summaryOf } from "./search/profile.ts";

/** How much of a tool one line shows. */
export interface Detail {
  /** Characters of its summary. */
  summary: number;
  /** Optional arguments. With `undefined`, no arguments at all. */
  optional?: number;
  /** Types other than text, and short lists of choices. */
  types?: boolean;
}

const MOST_REQUIRED = 8;
const MOST_CHOICES = 4;

/** Such as `create_issue(repo, body{title, labels?:[], …}) [write] Create an issue`. */
export function toolLine(tool: Tool, detail: Detail, showServer = false): string {
  const labels = [showServer && tool.connector.id, tool.effect !== "read" && tool.effect].filter(Boolean);
  const summary = detail.summary > 0 && oneLine(summaryOf(tool) || tool.description, detail.summary);
  return [signature(tool, detail), labels.length > 0 && `[${labels.join(", ")}]`, summary].filter(Boolean).join(" ");
}

export function signature({ name, detail: { published } }: Tool, detail: Omit<Detail, "summary">): string {
  const shown = oneLine(name, 128);
  return detail.optional === undefined ? shown : `${shown}(${members(published, detail, true)})`;
}

export function requiredOf(schema: JsonObject): string[] {
  return Array.isArray(schema.required) ? schema.required.filter((name) => typeof name === "string") : [];
}

function members(schema: JsonObject, detail: Omit<Detail, "summary">, isTop: boolean): string {
  const properties = objectOf(schema.properties);
  const required = requiredOf(schema);
  // Descriptions often forget to mark a body as required, and a write is rarely any use without it.
  const first = isTop && "body" in properties && !required.includes("body") ? [...required, "body"] : required;
  const optional = Object.keys(properties).filter((name) => !first.includes(name));
  const names = [...first.slice(0, MOST_REQUIRED), ...optional.slice(0, detail.optional)];
  const shown = names.map((name) => {
    const inner = properties[name];
    const opens = isTop && first.includes(name) && isObject(inner) && isObject(inner.properties);
    const shape = opens ? `{${members(inner, detail, false)}}` : detail.types ? typeOf(inner) : "";
    return `${oneLine(name, 64)}${required.includes(name) ? "" : "?"}${shape}`;
  });
  return [...shown, ...(names.length < first.length + optional.length ? ["…"] : [])].join(", ");
}

function typeOf(schema: Json | undefined): string {
  if (!isObject(schema)) return "";
  const choices = Array.isArray(schema.enum) ? schema.enum.filter((choice) => choice !== null) : [];
  const isShort = choices.length <= MOST_CHOICES && choices.every((choice) => /^[\w.-]{1,20}$/.test(toText(choice)));
  if (choices.length > 0 && isShort) return `:${choices.map(toText).join("|")}`;
  const [type] = [schema.type].flat();
  const names: Record<string, string> = { integer: "int", number: "num", boolean: "bool", array: "[]", object: "{}" };
  return typeof type === "string" && Object.hasOwn(names, type) ? `:${names[type]}` : "";
}

/** A call as the model should make it, such as `auth({"server":"acme"})`. */
export function invocation(tool: string, args: JsonObject): string {
  return `${tool}(${JSON.stringify(args)})`;
}

/** A `call` of this tool, with a blank for each argument that it needs. */
export function exampleCall(tool: Tool): string {
  return invocation("call", {
    tool: tool.name,
    arguments: blanks(tool.detail.published, 2),
    server: tool.connector.id,
  });
}

function blanks(schema: JsonObject, depth: number): JsonObject {
  const properties = objectOf(schema.properties);
  const entries = requiredOf(schema)
    .slice(0, MOST_REQUIRED)
    .map((name) => {
      const inner = properties[name];
      return [oneLine(name, 64), depth > 1 && isObject(inner) && inner.properties ? blanks(inner, depth - 1) : "…"];
    });
  return Object.fromEntries(entries);
}
