import { ANY_SEGMENTS } from "../../core/catalog.ts";
import type { JsonObject } from "../../lib/json.ts";

/** A variable with a pattern after `=` is from google.api.http. A `+` is RFC 6570's before the name, and AWS's after it. */
const VARIABLE = /\{(\+?)([^{}=]+?)(\+?)(?:=([^{}]+))?\}/g;

/** The path that an operation's key stands for. */
export interface PathTemplate {
  /** Each variable is a plain `{name}`. */
  path: string;
  /** For each variable that is a resource name, the pattern of its segments. */
  segments: Map<string, string>;
  /** The path with those patterns in it, as `{name=pattern}`. */
  withPatterns: string;
}

/** Some keys end in a fragment or a query, to tell two operations apart. That is no part of the path. */
export function templateOf(key: string, parameters: JsonObject[] = []): PathTemplate {
  const segments = new Map<string, string>();
  const path = key
    .replace(/\{[?&#][^}]*\}/g, "")
    .replace(/[?#].*/, "")
    .replace(/^\/?/, "/")
    .replace(VARIABLE, (_variable, before: string, name: string, after: string, pattern?: string) => {
      const declared = parameters.find(
        (each) => each.in === "path" && [name, name + after].includes(String(each.name)),
      );
      const isOpen = before || after || (declared && keepsReserved(declared));
      const own = declared ? String(declared.name) : name;
      if (pattern ? pattern !== "*" : isOpen) segments.set(own, pattern ?? ANY_SEGMENTS);
      return `{${own}}`;
    });
  const withPatterns = path.replace(/\{([^{}]+)\}/g, (variable, name: string) =>
    segments.has(name) ? `{${name}=${segments.get(name)}}` : variable,
  );
  return { path, segments, withPatterns };
}

/** Whether a parameter is sent with its slashes, in OpenAPI's word for that or in Google's or Azure's. */
export function keepsReserved(parameter: JsonObject): boolean {
  return ["allowReserved", "x-reservedExpansion", "x-ms-skip-url-encoding"].some((key) => parameter[key] === true);
}
