// Says what a schema accepts in the way that a config is written, for messages about a config's mistakes.

import * as z from "zod";

const MOST_KEYS = 6;
const PLAIN: Record<string, string[]> = { string: ["text"], number: ["a number"], boolean: ["true", "false"] };

/** Such as `false, a function or { tool, arguments? }`. */
export function acceptedBy(schema: z.core.$ZodType): string {
  const forms = [...new Set(formsOf(schema))];
  return [forms.slice(0, -1).join(", "), forms.at(-1)].filter(Boolean).join(" or ");
}

/** A schema's own description wins, since a pattern or a custom check cannot be read. */
function formsOf(schema: z.core.$ZodType): string[] {
  const described = z.globalRegistry.get(schema)?.description;
  if (described) return [described];
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  if (schema instanceof z.ZodOptional) return formsOf(schema.unwrap());
  if (schema instanceof z.ZodPipe) return formsOf(schema.out);
  if (schema instanceof z.ZodLiteral) return [...schema.values].map((value) => JSON.stringify(value));
  if (schema instanceof z.ZodEnum) return schema.options.map((value) => JSON.stringify(value));
  if (schema instanceof z.ZodArray) return [`a list of ${acceptedBy(schema.element)}`];
  if (schema instanceof z.ZodRecord) return [`an object whose values are ${acceptedBy(schema.valueType)}`];
  if (schema instanceof z.ZodObject) return [shapeOf(schema)];
  return PLAIN[schema._zod.def.type] ?? [schema._zod.def.type];
}

function shapeOf({ shape }: z.ZodObject): string {
  const keys = Object.entries(shape).map(([key, value]) => {
    if (value instanceof z.ZodOptional) return `${key}?`;
    return value instanceof z.ZodObject || value instanceof z.ZodLiteral ? `${key}: ${acceptedBy(value)}` : key;
  });
  const sorted = keys.toSorted((a, b) => +a.endsWith("?") - +b.endsWith("?"));
  return `{ ${(sorted.length > MOST_KEYS ? [...sorted.slice(0, MOST_KEYS - 1), "…"] : sorted).join(", ")} }`;
}
