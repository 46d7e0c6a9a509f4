import type { JsonObject } from "../../lib/json.ts";
import { stringsOf } from "../../lib/json.ts";
import { FORM } from "../../lib/media-types.ts";
import { flagIn } from "../../lib/schema/assertions.ts";
import { textOf } from "./nodes.ts";

const MULTIPART = "multipart/form-data";
const DELIMITED: Record<string, string> = { ssv: "spaceDelimited", tsv: "tabDelimited", pipes: "pipeDelimited" };

/** A Swagger 2.0 operation's parameters and body in the terms of OpenAPI 3. Its schemas need no change. */
export function upgradeRequest(
  declared: JsonObject[],
  consumes: string[],
  canHaveBody: boolean,
): { parameters: JsonObject[]; requestBody?: JsonObject } {
  const body = declared.find((parameter) => parameter.in === "body");
  const fields = canHaveBody ? declared.filter((parameter) => parameter.in === "formData") : [];
  const parameters = declared
    .filter((parameter) => parameter.in !== "body" && !fields.includes(parameter))
    .map((parameter) => ({
      ...parameter,
      ...styleOf(parameter),
      in: parameter.in === "formData" ? "query" : parameter.in,
      schema: schemaOf(parameter),
    }));
  if (body) return { parameters, requestBody: { ...body, content: contentOf(consumes, body) } };
  return { parameters, requestBody: fields.length > 0 ? formBody(fields, consumes) : undefined };
}

/** What OpenAPI 3 calls `content`, for a body parameter or a response. */
export function contentOf(mediaTypes: string[], { schema }: JsonObject): JsonObject {
  return Object.fromEntries((mediaTypes.length > 0 ? mediaTypes : ["application/json"]).map((t) => [t, { schema }]));
}

export function swaggerServers(root: JsonObject): JsonObject[] {
  const host = textOf(root.host);
  const basePath = textOf(root.basePath).replace(/^\/?/, "/");
  if (!host) return [{ url: basePath }];
  const schemes = stringsOf(root.schemes);
  const scheme = schemes.includes("http") && !schemes.includes("https") ? "http" : "https";
  return [{ url: `${host.includes("://") ? "" : `${scheme}://`}${host.replace(/\/$/, "")}${basePath}` }];
}

function formBody(fields: JsonObject[], consumes: string[]): JsonObject {
  const offers = (mediaType: string): boolean => consumes.some((each) => each.startsWith(mediaType));
  const isMultipart = fields.some(({ type }) => type === "file") || (offers(MULTIPART) && !offers(FORM));
  const byName = (read: (field: JsonObject) => JsonObject): JsonObject =>
    Object.fromEntries(fields.map((field) => [textOf(field.name), read(field)]));
  const required = fields.filter((field) => flagIn(field.required)).map(({ name }) => textOf(name));
  const schema = { type: "object", properties: byName(schemaOf), required };
  return {
    required: required.length > 0,
    content: { [isMultipart ? MULTIPART : FORM]: { schema, encoding: byName(styleOf) } },
  };
}

/** Swagger writes a parameter's schema on the parameter itself. */
function schemaOf(parameter: JsonObject): JsonObject {
  const { required: _required, schema, ...keywords } = parameter;
  return schema && !keywords.type ? { allOf: [schema], description: keywords.description } : keywords;
}

function styleOf({ type, collectionFormat, in: place }: JsonObject): JsonObject {
  if (type !== "array") return {};
  const plain = place === "path" || place === "header" ? "simple" : "form";
  return { style: DELIMITED[textOf(collectionFormat)] ?? plain, explode: collectionFormat === "multi" };
}
