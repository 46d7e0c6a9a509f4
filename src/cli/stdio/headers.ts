import { isObject, type Json, type JsonObject } from "../../support/json.ts";

const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

/** The revision that a message names for itself, which only those from 2026-07-28 on do. */
export function ownVersion({ params }: JsonObject): string | undefined {
  const version = isObject(params) && isObject(params._meta) ? params._meta[VERSION_KEY] : undefined;
  return typeof version === "string" ? version : undefined;
}

/** Over HTTP, 2026-07-28 repeats parts of a request in its headers. A client on stdio sends only the body. */
export function mirroredHeaders(message: JsonObject, version: string, inputSchema?: Json): Record<string, string> {
  const params = isObject(message.params) ? message.params : {};
  const values = [
    ["mcp-protocol-version", version],
    ["mcp-method", message.method],
    ["mcp-name", params.name ?? params.uri ?? params.taskId],
    ...markedArguments(inputSchema, params.arguments),
  ] satisfies [string, Json | undefined][];
  return Object.fromEntries(
    values.flatMap(([name, value]) =>
      value === undefined || typeof value === "object" ? [] : [[name, encode(`${value}`)]],
    ),
  );
}

function markedArguments(schema: Json | undefined, value: Json | undefined): [string, Json | undefined][] {
  if (!isObject(schema)) return [];
  if (typeof schema["x-mcp-header"] === "string") return [[`mcp-param-${schema["x-mcp-header"]}`, value]];
  if (!isObject(schema.properties) || !isObject(value)) return [];
  return Object.entries(schema.properties).flatMap(([key, property]) => markedArguments(property, value[key]));
}

function encode(value: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(value) && !value.startsWith("=?base64?");
  return isPlain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}
