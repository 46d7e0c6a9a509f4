import { Buffer } from "node:buffer";
import type { HttpBody } from "../../../core/catalog.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import { isObject, type Json } from "../../../lib/json.ts";
import { FORM, isJson, JSON_TYPE, OCTETS } from "../../../lib/media-types.ts";
import { type Encode, formEncode, textOf, wellFormed } from "./encoding.ts";
import { concreteType, readUpload } from "./file.ts";
import { encodeMultipart, type Part } from "./multipart.ts";
import { withBoundary } from "./multipart-text.ts";
import { refuseTakenNames } from "./names.ts";
import { joinPairs, membersOf, type Pair, type Styled, spreads, toPairs } from "./styles.ts";

interface EncodedBody {
  contentType: string;
  content: string | Uint8Array;
  /** The body's content without what a server ignores: the order of its fields, and a multipart boundary. */
  meaning: Json;
}

type Encoding = NonNullable<HttpBody["fields"]>[string];

interface Field extends Encoding {
  name: string;
  value: Json;
}

export function encodeBody(body: HttpBody, value: Json): EncodedBody {
  const declared = concreteType(body.mediaType);
  switch (body.kind) {
    case "json":
      return { contentType: declared ?? JSON_TYPE, content: JSON.stringify(value), meaning: value };
    case "text":
      return {
        contentType: withBoundary(declared ?? "text/plain", textOf(value)),
        content: wellFormed(textOf(value)),
        meaning: textOf(value),
      };
    case "binary": {
      const { bytes, contentType } = readUpload("body", value);
      return {
        contentType: contentType ?? declared ?? OCTETS,
        content: bytes,
        meaning: Buffer.from(bytes).toString("base64"),
      };
    }
    case "form": {
      const pairs = fieldsOf(body, value).flatMap((field) => pairsOf(field, formEncode));
      return { contentType: declared ?? FORM, content: joinPairs(pairs, formEncode), meaning: inNameOrder(pairs) };
    }
    case "multipart": {
      const parts = fieldsOf(body, value).flatMap(partsOf);
      const { boundary, bytes } = encodeMultipart(parts);
      return {
        contentType: `${declared?.split(";")[0] ?? "multipart/form-data"}; boundary=${boundary}`,
        content: bytes,
        meaning: inNameOrder(
          parts.map((part) => [part.name, { ...part, bytes: Buffer.from(part.bytes).toString("base64") }]),
        ),
      };
    }
  }
}

/** The sort is stable, so the values of one name keep their order, which does matter. */
export function inNameOrder(pairs: [name: string, value: Json][]): Json {
  return pairs.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b)));
}

function fieldsOf({ fields = {} }: HttpBody, value: Json): Field[] {
  if (value === null) return [];
  if (!isObject(value)) throw new InvalidArguments("body is sent as a form, so it must be an object.");
  const names = Object.keys(value);
  const unlisted = names.filter((name) => !Object.hasOwn(fields, name));
  refuseTakenNames("body", unlisted, []);
  return membersOf(value).map(([name, member]) => {
    const field = { ...(Object.hasOwn(fields, name) && fields[name]), name, value: member };
    const styled = styleOf(field);
    if (styled && spreads(styled, member)) {
      const others = names.filter((other) => other !== name);
      refuseTakenNames(`body.${name}`, Object.keys(member), others);
    }
    return field;
  });
}

export function styleOf({ name, style, explode }: Field): Styled | undefined {
  if (style === undefined && explode === undefined) return undefined;
  return { name, style: style ?? "form", explode: explode ?? style === "form" };
}

/** With no style, an array repeats its name and an object is JSON (OpenAPI 3.1.1, Encoding Object). */
function valuesOf({ value, contentType, file }: Field): Json[] {
  const whole = !file && isJson(contentType);
  return Array.isArray(value) && !whole ? value.filter((element) => element !== null) : [value];
}

function pairsOf(field: Field, encode: Encode): Pair[] {
  const styled = styleOf(field);
  if (styled) return toPairs(styled, field.value, encode);
  return valuesOf(field).map((value) => [field.name, encode(textOf(value))]);
}

function partsOf(field: Field): Part[] {
  const { name } = field;
  const declared = concreteType(field.contentType);
  if (field.file) {
    return valuesOf(field).map((value) => {
      const { bytes, filename = name, contentType = declared ?? OCTETS } = readUpload(`body.${name}`, value);
      return { name, bytes, filename, contentType };
    });
  }
  if (styleOf(field)) return pairsOf(field, wellFormed).map(([key, text]) => ({ name: key, bytes: Buffer.from(text) }));
  return valuesOf(field).map((value) => ({
    name,
    bytes: Buffer.from(wellFormed(textOf(value))),
    contentType: declared ?? (isObject(value) || Array.isArray(value) ? JSON_TYPE : undefined),
  }));
}
