import { InvalidArguments, isObject, type Json, type JsonObject } from "../../index.ts";
import { toText } from "./text.ts";

/** One argument of a tool: how it is published, and how it goes into the form. */
export interface Field {
  schema: JsonObject;
  required?: boolean;
  /** Sent when the caller gives nothing. */
  default?: Json;
  /** Its name in the form, where that is not the argument in camel case. */
  wire?: string;
  secret?: boolean;
}

export type Fields = Record<string, Field>;
type Options = Omit<Field, "schema">;
type FieldMaker = (description: string, options?: Options) => Field;

function fieldOf(schema: JsonObject): FieldMaker {
  return (description, options) => ({ schema: { ...schema, description }, ...options });
}

export const text = fieldOf({ type: "string" });
export const flag = fieldOf({ type: "boolean" });
export const integer = fieldOf({ type: "integer" });
/** A numeric field. The vendor's own MCP tools take it as text, but a model will as often send a number. */
export const digits = fieldOf({ anyOf: [{ type: "string" }, { type: "integer" }] });
export const amount = fieldOf({ type: "number", minimum: 0 });
export const numbers = fieldOf({ type: "array", items: { type: "string", minLength: 1 } });

export function choice(values: string[], description: string, options?: Options): Field {
  return fieldOf({ type: "string", enum: values })(description, options);
}

export function required(field: Field): Field {
  const notEmpty = field.schema.type === "array" ? { minItems: 1 } : { minLength: 1 };
  return { ...field, required: true, schema: { ...field.schema, ...notEmpty } };
}

export function withDefault(field: Field, value: Json): Field {
  return { ...field, default: value };
}

export const CUSTOM_PROPERTIES: Field = {
  schema: {
    type: "object",
    description: "Your own properties, by name. The names of NetLicensing's own fields are refused.",
    additionalProperties: { type: ["string", "number", "boolean", "null"] },
  },
};

export function inputOf(fields: Fields): JsonObject {
  return { ...objectSchema(fields), "x-empty-is-absent": true };
}

/**
 * A field that is a list of objects. Their properties accept empty values, because `x-empty-is-absent` drops those only
 * from top-level arguments.
 */
export function listOf(fields: Fields, description: string): Field {
  const lenient = Object.entries(fields).map(([name, field]) => {
    const { description, ...type } = field.schema;
    return [name, { schema: { description, anyOf: [type, { type: "null" }, { const: "" }] } }];
  });
  return fieldOf({ type: "array", items: objectSchema(Object.fromEntries(lenient)) })(description);
}

function objectSchema(fields: Fields): JsonObject {
  const entries = Object.entries(fields);
  const names = entries.filter(([, field]) => field.required).map(([name]) => name);
  const properties = entries.map(([name, field]) => [
    name,
    field.default === undefined ? field.schema : { ...field.schema, default: field.default },
  ]);
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    ...(names.length > 0 && { required: names }),
    additionalProperties: false,
  };
}

export function secretsOf(fields: Fields): string[] {
  return Object.keys(fields).filter((name) => fields[name]?.secret);
}

export function wireName(name: string, field: Field): string {
  return field.wire ?? name.replace(/_(.)/g, (_match, letter: string) => letter.toUpperCase());
}

/**
 * Whether an argument has a value. Null, `""` and `[]` do not count, because models fill the fields that they do not
 * care about with those. `false` and `0` do count.
 */
export function isGiven(value: Json | undefined): value is Exclude<Json, null> {
  return value !== undefined && value !== null && value !== "" && !(Array.isArray(value) && value.length === 0);
}

export function formOf(fields: Fields, args: JsonObject): JsonObject {
  const entries = Object.entries(fields).flatMap(([name, field]): [string, Json][] => {
    const value = isGiven(args[name]) ? args[name] : field.default;
    if (value === undefined) return [];
    if (field === CUSTOM_PROPERTIES) return customEntries(value, fields);
    return [[wireName(name, field), Array.isArray(value) ? commaJoined(name, value) : value]];
  });
  return Object.fromEntries(entries);
}

function commaJoined(name: string, values: Json[]): string {
  if (values.some((value) => toText(value).includes(","))) {
    throw new InvalidArguments(`${name} takes one number in each item, and a number cannot contain a comma.`);
  }
  return values.map(toText).join(",");
}

/** Fields that NetLicensing reads from the same form, whether or not the tool at hand offers them. */
const ALWAYS_RESERVED = [
  ...["number", "name", "active", "price", "currency", "logo", "inUse", "forceCascade"],
  ...["productNumber", "productModuleNumber", "licensingModel", "licenseType", "licenseTemplate"],
];

function customEntries(properties: Json, fields: Fields): [string, Json][] {
  const declared = Object.entries(fields).map(([name, field]) => wireName(name, field));
  const reserved = new Set([...ALWAYS_RESERVED, ...declared].map((name) => name.toLowerCase()));
  return Object.entries(isObject(properties) ? properties : {}).flatMap(([name, value]): [string, Json][] => {
    const plain = name.trim().toLowerCase();
    if (plain === "") throw new InvalidArguments("custom_properties has a property with no name.");
    if (reserved.has(plain)) {
      throw new InvalidArguments(
        `custom_properties cannot set "${name}", which is one of NetLicensing's own fields. Use the tool's argument for it, if there is one.`,
      );
    }
    return isGiven(value) ? [[name, value]] : [];
  });
}
