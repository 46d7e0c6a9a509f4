import { isObject, type Json, type JsonObject, objectOf, toText } from "../json.ts";
import { Allowance, TooMuchWork } from "./allowance.ts";
import { BrokenSchema, type SchemaDocument } from "./document.ts";
import { publishedProperties } from "./members.ts";

const LONGEST_EXCERPT = 4000;
const MOST_LISTED = 50;

const SUBSCHEMAS = new Set(["items", "prefixItems", "additionalProperties", "contains", "not", "if", "then", "else"]);
const UNEVALUATED = new Set(["unevaluatedProperties", "unevaluatedItems"]);
const COMPOSITIONS = new Set(["allOf", "anyOf", "oneOf"]);
const SCHEMA_MAPS = new Set(["properties", "patternProperties", "dependentSchemas"]);
const NOISE = /^(?:\$|x-|definitions$|examples?$|title$|xml$|externalDocs$|discriminator$)/;

/**
 * The levels of detail to try, fullest first: how many levels of properties, and how many characters of each
 * description.
 */
const VIEWS = [
  { depth: 4, prose: 200 },
  { depth: 2, prose: 120 },
  { depth: 2, prose: 0 },
  { depth: 1, prose: 60 },
  { depth: 1, prose: 0 },
  { depth: 0, prose: 0 },
];

/** A schema as JSON text with its references filled in, in as much detail as fits a note. */
export function excerpt(document: SchemaDocument, schema: Json): string | undefined {
  for (const { depth, prose } of VIEWS) {
    try {
      const view = { document, prose, allowance: new Allowance(LONGEST_EXCERPT / 4) };
      const text = JSON.stringify(show(view, schema, depth, []));
      if (text.length <= LONGEST_EXCERPT) return text;
    } catch (error) {
      if (!(error instanceof TooMuchWork || error instanceof BrokenSchema)) throw error;
    }
  }
  return undefined;
}

interface View {
  document: SchemaDocument;
  prose: number;
  allowance: Allowance;
}

function show(view: View, schema: Json | undefined, depth: number, entered: Json[]): Json {
  view.allowance.spend();
  if (Array.isArray(schema)) return schema.map((part) => show(view, part, depth, entered));
  if (!isObject(schema)) return schema ?? true;
  if (entered.includes(schema)) return {};
  const within = [...entered, schema];
  const shown: JsonObject = objectOf(show(view, view.document.target(schema), depth, within));
  for (const [keyword, value] of Object.entries(schema)) {
    if (NOISE.test(keyword) || keyword === "__proto__") continue;
    if (keyword === "description") shown[keyword] = toText(value).slice(0, view.prose).toWellFormed() || undefined;
    else if ([COMPOSITIONS, SUBSCHEMAS, UNEVALUATED].some((set) => set.has(keyword)))
      shown[keyword] = show(view, value, depth, within);
    else if (!SCHEMA_MAPS.has(keyword)) shown[keyword] = keyword === "enum" ? shortened(value) : value;
    else if (depth > 0)
      shown[keyword] = { ...objectOf(shown[keyword]), ...showMembers(view, objectOf(value), depth - 1) };
  }
  return shown;
}

function showMembers(view: View, members: JsonObject, depth: number): JsonObject {
  const writable = publishedProperties(members).filter(([, member]) => !view.document.isReadOnly(member));
  return Object.fromEntries(writable.map(([key, member]) => [key, show(view, member, depth, [])]));
}

function shortened(choices: Json | undefined): Json | undefined {
  if (!Array.isArray(choices) || choices.length <= MOST_LISTED) return choices;
  return [...choices.slice(0, MOST_LISTED), `… and ${choices.length - MOST_LISTED} more`];
}
