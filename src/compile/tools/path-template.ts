import { ANY_SEGMENTS } from "../../core/catalog.ts";
import { type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { textOf } from "../openapi/nodes.ts";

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
        (each) => each.in === "path" && [name, name + after].includes(toText(each.name)),
      );
      const isOpen = before || after || (declared && keepsReserved(declared));
      const own = declared ? toText(declared.name) : name;
      const wanted = pattern ?? (isOpen ? ANY_SEGMENTS : declared && segmentsIn(declared));
      if (wanted !== undefined && wanted !== "*") segments.set(own, wanted);
      return `{${own}}`;
    });
  const withPatterns = path.replace(/\{([^{}]+)\}/g, (variable, name: string) =>
    segments.has(name) ? `{${name}=${segments.get(name)}}` : variable,
  );
  return { path, segments, withPatterns };
}

/** grpc-gateway takes a variable's pattern out of the path, and writes it as `projects/[^/]+/jobs/[^/]+`. */
function segmentsIn({ pattern, schema }: JsonObject): string | undefined {
  const written = textOf(pattern ?? objectOf(schema).pattern).replace(/^\^|\$$/g, "");
  const segments = written.replaceAll("[^/]+", "*").replace(/\/\.[+*]$/, `/${ANY_SEGMENTS}`);
  return written.includes("[^/]+") && /^[\w*-]+(?:\/(?:[\w-]+|\*\*?))+$/.test(segments) ? segments : undefined;
}

/** Whether a parameter is sent with its slashes, in OpenAPI's word for that or in Google's or Azure's. */
export function keepsReserved(parameter: JsonObject): boolean {
  return ["allowReserved", "x-reservedExpansion", "x-ms-skip-url-encoding"].some((key) => parameter[key] === true);
}

/** The `name=value` pairs of the query in a key. */
export function pairsIn(key: string): string[] {
  return (/^[^#]*?(?<!\{)\?([^#]*)/.exec(key)?.[1] ?? "").split("&").filter(Boolean);
}

/** Those that are always sent. Azure tells overloads apart with one that is not meant to be. */
export function fixedPairsIn(key: string): string[] {
  return pairsIn(key).filter((pair) => !pair.includes("{") && !pair.startsWith("_overload="));
}
