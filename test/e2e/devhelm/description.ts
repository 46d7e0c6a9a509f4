import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Validator } from "@cfworker/json-schema";
import type { Seen } from "../../support/upstream.ts";

export const DESCRIPTION = resolve(import.meta.dirname, "../../../../shared/openapi/devhelm.json");
const document = JSON.parse(readFileSync(DESCRIPTION, "utf8"));

/** The vendor's operation for a request. A literal segment beats a placeholder, as on the real server. */
export function operationFor({ method, url }: Pick<Seen, "method" | "url">) {
  const segments = url.split("?")[0]!.split("/");
  const matches = Object.entries<any>(document.paths).flatMap(([template, item]) => {
    const parts = template.split("/");
    const operation = item[method.toLowerCase()];
    if (!operation || parts.length !== segments.length) return [];
    if (!parts.every((part, at) => part.startsWith("{") || part === segments[at])) return [];
    const values = parts.flatMap((part, at) => (part.startsWith("{") ? [[part.slice(1, -1), segments[at]]] : []));
    return [{ operation, values: values as [string, string][] }];
  });
  return matches.sort((a, b) => a.values.length - b.values.length)[0];
}

/** Everything about a request that the description does not allow, unknown parameters and fields included. */
export function problemsWith(seen: Pick<Seen, "method" | "url" | "headers" | "json">): string[] {
  const found = operationFor(seen);
  if (!found) return ["no such operation"];
  const { parameters = [], requestBody } = found.operation;
  const schemas = new Map<string, any>([["page", { type: "integer" }]]);
  for (const parameter of parameters) {
    const schema = strict(parameter.schema);
    // An object in the query is flat on the wire.
    for (const [name, part] of Object.entries(schema.properties ?? { [parameter.name]: schema }))
      schemas.set(name, part);
  }
  const query = new URL(seen.url, "http://127.0.0.1").searchParams;
  const problems = [...found.values, ...query].flatMap(([name, text]) => {
    const schema = schemas.get(name);
    if (!schema) return [`unknown parameter ${name}`];
    const scalar = schema.items ?? schema;
    return violations(name, scalar, ["integer", "boolean"].includes(scalar.type) ? JSON.parse(text) : text);
  });
  if (seen.json === undefined) return requestBody?.required ? [...problems, "body is missing"] : problems;
  if (!requestBody) return [...problems, "takes no body"];
  if (!seen.headers["content-type"]?.startsWith("application/json")) problems.push("body is not labelled as JSON");
  return [...problems, ...violations("body", strict(requestBody.content["application/json"].schema), seen.json)];
}

/** A successful reply with only the fields that the description requires. */
export function sampleReply(seen: Pick<Seen, "method" | "url">): { status: number; json?: any } {
  const { responses } = operationFor(seen)!.operation;
  const [status, { content }] = Object.entries<any>(responses).find(([code]) => code.startsWith("2"))!;
  return { status: Number(status), ...(content && { json: sample(Object.values<any>(content)[0].schema) }) };
}

function sample(node: any, name = ""): unknown {
  const schema = resolved(node);
  if (schema.oneOf || schema.allOf) return sample((schema.oneOf ?? schema.allOf)[0], name);
  if (schema.enum) return schema.enum[0];
  if (schema.type === "array") return [sample(schema.items, name)];
  if (schema.type === "boolean") return !["hasNext", "hasMore"].includes(name);
  if (schema.type === "string") return `some ${name}`;
  if (schema.type === "integer" || schema.type === "number") return 7;
  return Object.fromEntries((schema.required ?? []).map((key: string) => [key, sample(schema.properties[key], key)]));
}

function violations(name: string, schema: any, value: unknown): string[] {
  return new Validator(schema, "4").validate(value).errors.map(({ error }) => `${name}: ${error}`);
}

function resolved(schema: any): any {
  return schema.$ref ? document.components.schemas[schema.$ref.split("/").at(-1)] : schema;
}

/** Plain draft 4 with closed objects. `oneOf` becomes `anyOf`, since a TCP config also fits the ICMP branch. */
function strict(node: any): any {
  const { nullable, oneOf, allOf, items, properties, additionalProperties, ...rest } = resolved(node);
  const schema = {
    ...rest,
    ...(oneOf && { anyOf: oneOf.map(strict) }),
    ...(allOf && { allOf: allOf.map(strict) }),
    ...(items && { items: strict(items) }),
    ...(additionalProperties && { additionalProperties: strict(additionalProperties) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, strict(value)])),
      additionalProperties: false,
    }),
  };
  return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
}
