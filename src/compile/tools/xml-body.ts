import type { HttpBody } from "../../core/catalog.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../lib/json.ts";
import { splitPath } from "../../lib/paths.ts";
import { nameInReference } from "../openapi/references.ts";
import type { RequestContext } from "./context.ts";

/** Text that starts as JSON is an object which a client has stringified, and is repaired as one. */
const DOCUMENT = { type: "string", not: { pattern: "^\\s*[{[]" } };

interface XmlBody {
  xml: NonNullable<HttpBody["xml"]>;
  schema: JsonObject;
}

/** An XML body as an object, when its schema describes one. `declared` is the name of Swagger's body parameter. */
export function readXmlBody(raw: Json | undefined, declared: string, context: RequestContext): XmlBody | undefined {
  const { converter, definitions, claimed } = context;
  const schema = converter.convert(withComponentNames(raw, context));
  const component = componentOf(raw);
  const { types, properties, items, keywords } = definitions.flatten(schema);
  if (types.includes("string") || !(properties.size > 0 || items || isObject(keywords.additionalProperties))) {
    return undefined;
  }
  definitions.use(schema);
  // Some descriptions give the root element as the one property of a schema that has no name.
  const [only, ...others] = [...properties.values()].map((property) => definitions.flatten(property));
  const isWrapper =
    !component && !keywords.xml && !keywords.anyOf && others.length === 0 && only?.types.includes("object");
  // A field cannot be forced into text, hidden from it or moved into it, if the text is to be sent as given.
  const isEdited = [...claimed].map(splitPath).some(([top, field]) => top === "body" && field !== undefined);
  const name = [component, declared].find((each) => each && each !== "body" && /^[\p{L}_][\p{L}\d_.-]*$/u.test(each));
  const root = isWrapper ? { ...schema, xml: { nodeType: "none" } } : schema;
  return {
    xml: { schema: root, name: name ?? "root" },
    schema: isEdited ? schema : { anyOf: [schema, { ...DOCUMENT }] },
  };
}

/** The root's items and branches have no property to name them, so they take the names of their components. */
function withComponentNames(raw: Json | undefined, context: RequestContext): Json {
  const { converter, definitions, references } = context;
  const named = (part: Json | undefined): Json => {
    const { keywords } = definitions.flatten(converter.convert(part));
    const name = objectOf(keywords.xml).name ?? componentOf(part);
    return { ...objectOf(part), xml: { ...objectOf(keywords.xml), name } };
  };
  const resolved = references.resolve(raw);
  if (isObject(resolved.items)) return { ...resolved, items: named(resolved.items) };
  const unions = ["oneOf", "anyOf"].filter((key) => objectOf(raw)[key]);
  return { ...objectOf(raw), ...Object.fromEntries(unions.map((key) => [key, listOf(objectOf(raw)[key]).map(named)])) };
}

function componentOf(raw: Json | undefined): string | undefined {
  const ref = [raw, ...listOf(objectOf(raw).allOf)].map((part) => objectOf(part).$ref).find(Boolean);
  return typeof ref === "string" ? nameInReference(ref) : undefined;
}
