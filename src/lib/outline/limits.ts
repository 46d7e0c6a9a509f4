import type { JsonObject } from "../json.ts";
import { limits, UNTELLING_FORMATS } from "../schema/publish.ts";
import { hasWord } from "../words.ts";

const WORDS: Record<string, string> = {
  minimum: ">=",
  maximum: "<=",
  exclusiveMinimum: ">",
  exclusiveMaximum: "<",
  minLength: "length >=",
  maxLength: "length <=",
  minItems: "items >=",
  maxItems: "items <=",
};

/**
 * What a field's schema says and a type cannot, such as `date-time` or `<= 100, default 20`. A list has the format of
 * its `element`. Bounds and defaults matter only to whoever sends the field.
 */
export function limitsOf(name: string, keywords: JsonObject, element: JsonObject, isSent: boolean): string {
  const format = keywords.format ?? keywords["x-format"] ?? element.format;
  const said = typeof format === "string" && isTelling(format, name) ? [format.slice(0, 30)] : [];
  const type = typeof keywords.default === "object" ? "array" : typeof keywords.default;
  const bounds = Object.entries(isSent ? limits(keywords, type) : {});
  return [...said, ...bounds.map(([key, value]) => `${WORDS[key] ?? key} ${JSON.stringify(value)}`)].join(", ");
}

/** It goes without saying that `html_url` is a URI and that `email` is an email address. */
function isTelling(format: string, name: string): boolean {
  return !UNTELLING_FORMATS.test(format) && !hasWord(name, format === "uri" ? ["url", "uri", "href"] : [format]);
}
