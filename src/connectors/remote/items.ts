import { specTypeSchemas } from "@modelcontextprotocol/server";
import { isObject, type Json, type JsonObject, nestsDeeperThan, objectOf, sameJson } from "../../lib/json.ts";
import { headerProblem } from "../../lib/param-headers.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { mapStrings } from "../../lib/strings.ts";
import { clip } from "../../lib/text.ts";
import { isWidgetOnly } from "./declarations.ts";
import type { ListKind } from "./pages.ts";

const KINDS = {
  tools: { type: "Tool", key: "name" },
  prompts: { type: "Prompt", key: "name" },
  resources: { type: "Resource", key: "uri" },
  resourceTemplates: { type: "ResourceTemplate", key: "uriTemplate" },
} as const;

const DEEPEST = 64;
const TYPES: Json[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const GROUPS = ["properties", "items", "prefixItems", "allOf", "anyOf", "oneOf", "$defs", "definitions"];
const NAME = /^[^\s\p{C}]{1,128}$/u;

/** The well-formed items of a list, redacted, and a line on each of the others. */
export function vetItems(
  kind: ListKind,
  listed: Json[],
  redactor: Redactor,
): { items: JsonObject[]; skipped: string[] } {
  const kept = new Map<Json | undefined, JsonObject>();
  const skipped: string[] = [];
  for (const [index, given] of listed.entries()) {
    const item = kind === "tools" && isObject(given) ? withObjectInput(given) : given;
    const key = isObject(item) ? item[KINDS[kind].key] : undefined;
    const earlier = kept.get(key);
    const problem = problemOf(kind, item) ?? (earlier && !sameJson(earlier, item) ? "it is listed twice" : undefined);
    const label = typeof key === "string" ? JSON.stringify(clip(redactor.text(key), 100)) : `number ${index + 1}`;
    if (!problem) kept.set(key, item as JsonObject);
    // The model reads these lines too, and is never told of a widget's tool.
    else if (!isWidgetOnly(objectOf(item))) skipped.push(`${label} is skipped: ${clip(redactor.scrub(problem), 200)}.`);
  }
  return { items: [...kept.values()].map((item) => redacted(item, redactor)), skipped };
}

/**
 * A tool's arguments are always an object, so a schema that does not say so, or is missing, is taken to mean it. Go
 * writes an empty map or list as `null`, and PHP writes an empty map as `[]`.
 */
function withObjectInput(tool: JsonObject): JsonObject {
  const isEmpty = (value: Json | undefined): boolean => (value ?? null) === null || sameJson(value, []);
  const given = isEmpty(tool.inputSchema) || tool.inputSchema === true ? {} : tool.inputSchema;
  if (!isObject(given) || ![given.type ?? "object"].flat().includes("object")) return tool;
  const inputSchema: JsonObject = { ...given, type: "object" };
  if (given.properties !== undefined && isEmpty(given.properties)) inputSchema.properties = {};
  if (given.required === null) delete inputSchema.required;
  return { ...tool, inputSchema };
}

function problemOf(kind: ListKind, item: Json): string | undefined {
  if (!isObject(item)) return "it is not an object";
  if (nestsDeeperThan(JSON.stringify(item), DEEPEST)) return `it nests deeper than ${DEEPEST}`;
  const [issue] = specTypeSchemas[KINDS[kind].type]["~standard"].validate(item).issues ?? [];
  if (issue) return `${issue.path?.join(".")}: ${issue.message}`;
  if (kind !== "tools") return undefined;
  if (!NAME.test(item.name as string)) return "its name is empty, too long, or has spaces or control characters";
  return schemaProblem(item.inputSchema, "inputSchema") ?? headerProblem(item.inputSchema);
}

/**
 * Why a schema is malformed, if it is. A malformed one would let any value through unchecked, and some clients reject a
 * whole list that holds one.
 */
function schemaProblem(schema: Json | undefined, path: string): string | undefined {
  if (typeof schema === "boolean") return undefined;
  if (!isObject(schema)) return `${path} is not a schema`;
  if (![schema.type ?? []].flat().every((type) => TYPES.includes(type))) return `${path}.type is not a JSON type`;
  const groups = GROUPS.flatMap((keyword): [string, Json | undefined][] => {
    const group = schema[keyword];
    if (keyword === "items" && isObject(group)) return [[keyword, group]];
    const members = isObject(group) || Array.isArray(group) ? Object.entries(group) : [];
    return members.map(([name, member]) => [`${keyword}.${name}`, member]);
  });
  return groups.map(([step, member]) => schemaProblem(member, `${path}.${step}`)).find(Boolean);
}

/**
 * Redacts an item. In its schemas only known secrets are masked, because a property may rightly be called `password`.
 */
function redacted({ inputSchema, outputSchema, _meta, ...rest }: JsonObject, redactor: Redactor): JsonObject {
  const scrubbed = mapStrings({ inputSchema, outputSchema, _meta }, (text) => redactor.scrub(text)) as JsonObject;
  const prose = mapStrings(rest, (text) => redactor.text(text)) as JsonObject;
  return JSON.parse(JSON.stringify({ ...prose, ...scrubbed }));
}
