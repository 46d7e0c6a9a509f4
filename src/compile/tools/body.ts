import type { HttpBody } from "../../core/catalog.ts";
import type { Json, JsonObject } from "../../lib/json.ts";
import { listOf, objectOf } from "../../lib/json.ts";
import { FORM, isJson } from "../../lib/media-types.ts";
import { flagIn } from "../../lib/schema/assertions.ts";
import type { FlatSchema } from "../../lib/schema/publish-flatten.ts";
import { textOf } from "../openapi/nodes.ts";
import { type ApiOperation, canHaveBody } from "../openapi/operations.ts";
import { withField } from "../schemas/fields.ts";
import { annotations } from "../schemas/keywords.ts";
import { partial } from "../schemas/partial.ts";
import type { RequestContext } from "./context.ts";
import { fieldMaskOf } from "./field-mask.ts";
import { styleOf } from "./parameters.ts";
import { readXmlBody } from "./xml-body.ts";

/** The kinds of request body, most preferred first. */
const KINDS: HttpBody["kind"][] = ["json", "form", "multipart", "binary", "text"];

interface Body {
  http: HttpBody;
  schema: JsonObject;
  credentials: string[];
}

interface Offer {
  mediaType: string;
  kind: HttpBody["kind"];
  /** The schema as the description has it. */
  raw: Json | undefined;
  schema: JsonObject;
  flat: FlatSchema;
  encoding: JsonObject;
  /** The multipart fields that hold a file or a list of files. */
  files: string[];
}

export function readBody(operation: ApiOperation, context: RequestContext): Body | undefined {
  const { method, requestBody } = operation;
  if (!requestBody || !canHaveBody(method)) return undefined;
  const content = Object.entries(objectOf(requestBody.content));
  const offers = content.map(([mediaType, media]) => readOffer(mediaType, context.references.resolve(media), context));
  const [offer] = offers.sort((a, b) => rank(a) - rank(b));
  if (!offer) return undefined;

  const { mediaType, kind, flat, files } = offer;
  const isForm = kind === "form" || kind === "multipart";
  const credentials = [...(isForm ? flat.properties : [])]
    .map(([name, field]) => ({ name, in: "form", description: descriptionOf(field, context) }))
    .filter((field) => !context.claimed.has(`body.${field.name}`) && context.isCredential(field))
    .map(({ name }) => name);
  const isXml = kind === "text" && /[/+]xml\s*(?:;|$)/i.test(mediaType);
  const described = isXml ? readXmlBody(offer.raw, textOf(requestBody.name), context) : undefined;
  let schema = described?.schema ?? wholeSchema(offer);
  const mask = fieldMaskOf(operation, flat, context);
  if (mask !== undefined) {
    schema = { ...partial(schema, context.definitions), ...(flat.required.includes(mask) && { required: [mask] }) };
  }
  for (const name of files) {
    const replacement = fileField(flat.properties.get(name), context);
    schema = withField(schema, [name], { definitions: context.definitions, replacement });
  }
  const fields = isForm ? fieldEncodings(offer) : {};
  return {
    http: {
      mediaType,
      kind,
      required: flagIn(requestBody.required) === true,
      ...(described && { xml: described.xml }),
      ...(mask !== undefined && { mask }),
      ...(Object.keys(fields).length > 0 && { fields }),
    },
    schema: { ...schema, ...annotations({ description: requestBody.description }) },
    credentials: credentials.map((name) => `body.${name}`),
  };
}

function readOffer(declared: string, media: JsonObject, context: RequestContext): Offer {
  const schema = context.converter.convert(media.schema);
  const flat = context.definitions.flatten(schema);
  const encoding = objectOf(media.encoding);
  const kind = kindOf(declared.toLowerCase(), flat);
  const fallback = { json: "application/json", text: "text/plain" }[kind as string] ?? "application/octet-stream";
  const mediaType = (kind === "multipart" ? declared.replace(/;.*/, "") : declared).replace(
    /(?<=^multipart\/)\*/i,
    "form-data",
  );
  const isUntypedFile = (name: string, field: Json): boolean =>
    context.definitions.flatten(field).types.length === 0 &&
    (name === "file" || /^(?!text\/plain|.*json)./.test(textOf(objectOf(encoding[name]).contentType)));
  const files = [...(kind === "multipart" ? flat.properties : [])]
    .filter(([name, field]) => holdsFile(field, context, 0) || isUntypedFile(name, field))
    .map(([name]) => name);
  return {
    mediaType: mediaType.includes("*") ? fallback : mediaType,
    kind,
    raw: media.schema,
    schema,
    flat,
    encoding,
    files,
  };
}

function kindOf(mediaType: string, { types, keywords }: FlatSchema): HttpBody["kind"] {
  if (mediaType.startsWith(FORM)) return "form";
  if (mediaType.startsWith("multipart/")) return types.join() === "string" ? "text" : "multipart";
  if (keywords.format === "binary") return "binary";
  if (isJson(mediaType) || /^(?:\*|application)\/\*/.test(mediaType)) return "json";
  if (/^text\/|[/+](?:xml|yaml|x-yaml|graphql|sql|x-ndjson|jsonl|jwt)\b/.test(mediaType)) return "text";
  return types.join() === "string" && keywords.format === undefined && !/^image|octet|pdf|zip/.test(mediaType)
    ? "text"
    : "binary";
}

/** Only multipart can carry a file. Of the JSON types, a JSON Patch is the least like the schema that it is given. */
function rank({ kind, mediaType, files, flat }: Offer): number {
  if (files.length > 0) return -1;
  const isMisfit = isJson(mediaType) ? kind === "binary" || (/json-patch/.test(mediaType) && !flat.items) : false;
  return KINDS.indexOf(kind) * 3 + (isMisfit ? 2 : mediaType === "application/json" ? 0 : 1);
}

function wholeSchema({ kind, mediaType, schema, flat }: Offer): JsonObject {
  if (kind === "binary") return fileSchema(textOf(flat.keywords.description));
  if (kind === "text" && /^multipart\//i.test(mediaType)) {
    return {
      type: "string",
      description: `${textOf(flat.keywords.description)} The whole body, as ${mediaType}.`.trim(),
    };
  }
  if (kind === "text") {
    return flat.types.includes("string") ? schema : { type: "string", description: `The document, as ${mediaType}.` };
  }
  return flat.types.length > 0 ? schema : { ...schema, type: kind === "json" ? ["object", "array"] : "object" };
}

function holdsFile(schema: Json | undefined, context: RequestContext, depth: number): boolean {
  const { keywords, items } = context.definitions.flatten(schema);
  if (keywords.format === "binary") return true;
  const inner = [...(items ? [items] : []), ...listOf(keywords.anyOf)];
  return depth < 3 && inner.some((each) => holdsFile(each, context, depth + 1));
}

function fileField(field: Json | undefined, context: RequestContext): JsonObject {
  const { types } = context.definitions.flatten(field);
  const description = descriptionOf(field, context);
  if (!types.includes("array")) return fileSchema(description);
  const list = { type: "array", items: fileSchema("") };
  return { ...(types.length > 1 ? { anyOf: [list, fileSchema("")] } : list), ...(description && { description }) };
}

function fileSchema(description: string): JsonObject {
  return {
    type: ["object", "string"],
    description: description || "A file.",
    properties: {
      text: { type: "string", description: "The content, if it is text." },
      base64: { type: "string", description: "The content in base64, if it is not text." },
      filename: { type: "string" },
      contentType: { type: "string" },
    },
    additionalProperties: false,
    anyOf: [{ required: ["text"] }, { required: ["base64"] }],
  };
}

function descriptionOf(field: Json | undefined, { definitions }: RequestContext): string {
  return textOf(definitions.flatten(field).keywords.description);
}

function fieldEncodings({ encoding, files, flat }: Offer): NonNullable<HttpBody["fields"]> {
  const entries = [...new Set([...Object.keys(encoding), ...files])].map((name) => {
    const declared = objectOf(encoding[name]);
    // A list or a range of types leaves the choice to the caller.
    const contentType = /[*,]/.test(textOf(declared.contentType)) ? "" : textOf(declared.contentType);
    const field = {
      ...((declared.style !== undefined || declared.explode !== undefined) && styleOf(declared, "query")),
      ...(contentType && { contentType }),
      ...(files.includes(name) && { file: true }),
    };
    return [name, field] as const;
  });
  // A form's `_method` can turn the call into another operation, so it is sent only where it is listed here.
  const override = flat.properties.has("_method") ? [["_method", {}] as const] : [];
  return Object.fromEntries([...override, ...entries.filter(([, field]) => Object.keys(field).length > 0)]);
}
