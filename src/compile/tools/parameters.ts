import { ANY_SEGMENTS, type HttpParameter, type ParameterStyle } from "../../core/catalog.ts";
import type { ConnectorConfig } from "../../core/config/types.ts";
import { OUR_ARGUMENTS } from "../../core/own-names.ts";
import { type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { isJson } from "../../lib/media-types.ts";
import { foldName } from "../../lib/paths.ts";
import { flagIn } from "../../lib/schema/assertions.ts";
import { textOf } from "../openapi/nodes.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { annotations } from "../schemas/keywords.ts";
import { UserError } from "../user-error.ts";
import type { RequestContext } from "./context.ts";
import { shortHash } from "./names.ts";
import { fixedPairsIn, keepsReserved, type PathTemplate, pairsIn, templateOf } from "./path-template.ts";

/** When two parameters share a name, the one whose location comes first here keeps it. */
const PLACES = ["path", "query", "querystring", "header", "cookie"] as const;
const DELIMITED: ParameterStyle[] = ["spaceDelimited", "pipeDelimited", "tabDelimited"];
const STYLES: Record<HttpParameter["in"], [ParameterStyle, ...ParameterStyle[]]> = {
  path: ["simple", "label", "matrix", ...DELIMITED],
  query: ["form", "deepObject", ...DELIMITED],
  querystring: ["form"],
  header: ["simple", ...DELIMITED],
  cookie: ["form", "cookie"],
};
/** Headers that belong to the transport, or that would turn the call into another operation. */
const RESERVED_HEADER =
  /^(?:accept(?:-encoding)?|authorization|connection|content-(?:type|length)|cookie|expect|host|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|x-(?:http-method|(?:http-)?method-override))$/i;
const SIGNS: Record<string, string> = { "<=": "_lte", ">=": "_gte", "<": "_lt", ">": "_gt", "!": "_not" };

interface Parameters {
  path: string;
  fixedQuery?: string;
  list: { http: HttpParameter; schema: JsonObject; required: boolean }[];
  credentials: string[];
}

export function readParameters(operation: ApiOperation, context: RequestContext): Parameters {
  const { path, segments, fixedQuery, declared } = readKey(operation);
  const credentials: string[] = [];
  const sent = declared.filter((parameter) => {
    const field = {
      name: textOf(parameter.name),
      in: textOf(parameter.in),
      description: textOf(parameter.description),
    };
    const isCredential = !context.claimed.has(field.name) && context.isCredential(field);
    if (isCredential) credentials.push(field.name);
    return !isCredential && !(field.in === "header" && isOurHeader(field.name, context.config));
  });
  const names = argumentNames(sent, context);
  const list = sent.map((parameter) => {
    const place = placeOf(parameter);
    const [mediaType = "", media] = Object.entries(objectOf(parameter.content))[0] ?? [];
    const raw = parameter.schema ?? objectOf(media).schema;
    const converted = context.converter.convert(raw ?? { type: parameter.type });
    const name = textOf(parameter.name);
    const { values, keywords } = context.definitions.flatten(converted);
    const http: HttpParameter = {
      argument: names.get(parameter) ?? "",
      name,
      in: place,
      ...(isJson(mediaType) ? { style: "json", explode: false } : styleOf(parameter, place)),
      ...((keepsReserved(parameter) || operation.key.includes(`{+${name}}`)) && { allowReserved: true }),
      ...(place === "path" && segments.has(name) && { segments: segments.get(name) }),
      ...((parameter.allowEmptyValue === true || values.includes("")) && { takesEmpty: true }),
    };
    const remarks = remarksOn(http);
    const description = remarks
      ? `${remarks} ${textOf(parameter.description ?? keywords.description)}`
      : parameter.description;
    const schema = { ...converted, ...annotations({ description }) };
    return { http, schema: withType(schema), required: place === "path" || flagIn(parameter.required) === true };
  });
  // A credential is dropped from a call in any spelling, which must not take a real argument with it.
  const taken = new Set([...names.values()].map(foldName));
  return {
    path,
    fixedQuery,
    list,
    credentials: [...new Set(credentials)].filter((name) => !taken.has(foldName(name))),
  };
}

export function styleOf(
  { style, explode }: JsonObject,
  place: HttpParameter["in"],
): Pick<HttpParameter, "style" | "explode"> {
  const chosen = STYLES[place].find((each) => each === style) ?? STYLES[place][0];
  return {
    style: chosen,
    explode: typeof explode === "boolean" ? explode : ["form", "cookie", "deepObject"].includes(chosen),
  };
}

/** Makes the declared parameters agree with the key, since it is the key that gets sent. */
function readKey({ key, parameters }: ApiOperation): PathTemplate & { fixedQuery?: string; declared: JsonObject[] } {
  const template = templateOf(key, parameters);
  const { path } = template;
  if (/(?:^|\/)(?:\.|%2e){1,2}(?:\/|$)|\\/i.test(path) || /[{}]/.test(path.replace(/\{[^{}]+\}/g, ""))) {
    throw new UserError("Its path has a dot segment, a backslash or an unmatched brace.");
  }
  const inPath = new Set([...path.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => name));
  const pairs = pairsIn(key);
  const fixed = fixedPairsIn(key);
  const isFixed = (name: string): boolean => fixed.some((pair) => pair.split("=")[0] === name);
  const declared = parameters.filter((each) =>
    each.in === "path" ? inPath.delete(textOf(each.name)) : !(each.in === "query" && isFixed(textOf(each.name))),
  );
  for (const name of inPath) declared.push({ name, in: "path" });
  for (const [name, value] of pairs.filter((pair) => pair.includes("{")).map((pair) => pair.split("="))) {
    if (declared.some((each) => each.in === "query" && each.name === name)) continue;
    declared.push({ ...parameters.find((each) => `{${toText(each.name)}}` === value), name, in: "query" });
  }
  return { ...template, fixedQuery: new URL(`http://host/?${fixed.join("&")}`).search.slice(1) || undefined, declared };
}

/** What the model cannot tell from a parameter's argument name. It goes first, since descriptions are cut at the end. */
function remarksOn({ argument, name, segments }: HttpParameter): string {
  const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, "");
  const isLost = letters(name) === "" || !letters(argument).includes(letters(name));
  return [
    argument !== name && isLost && `The API calls this ${name}.`,
    segments !== undefined && segments !== ANY_SEGMENTS && `Its form is ${segments.replace(/\*+/g, "{id}")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function placeOf(parameter: JsonObject): HttpParameter["in"] {
  const place = PLACES.find((each) => each === parameter.in);
  if (place) return place;
  throw new UserError(`The parameter ${textOf(parameter.name)} is "in" ${textOf(parameter.in)}, which is no place.`);
}

function isOurHeader(name: string, { headers = {}, forwardHeaders = [], idempotencyHeader }: ConnectorConfig): boolean {
  const ours = [...Object.keys(headers), ...forwardHeaders, idempotencyHeader];
  return RESERVED_HEADER.test(name) || ours.some((each) => each?.toLowerCase() === name.toLowerCase());
}

/** A parameter that says nothing of its type is text on the wire, so any plain value will do. */
function withType(schema: JsonObject): JsonObject {
  const isTyped = ["type", "$ref", "anyOf", "allOf", "enum"].some((key) => key in schema);
  return isTyped ? schema : { ...schema, type: ["string", "number", "boolean"] };
}

function argumentNames(
  parameters: JsonObject[],
  { claimed, config, lockedArguments }: RequestContext,
): Map<JsonObject, string> {
  const names = new Map<JsonObject, string>();
  const taken = new Set([...OUR_ARGUMENTS, "body", "__proto__", config.confirmAlias]);
  const give = (parameter: JsonObject, options: string[]): void => {
    const name = options.find((each) => /^[\w.-]{1,64}$/.test(each) && !taken.has(each));
    if (name === undefined || names.has(parameter)) return;
    names.set(parameter, name);
    taken.add(name);
  };
  const ordered = parameters.toSorted((a, b) => PLACES.indexOf(placeOf(a)) - PLACES.indexOf(placeOf(b)));
  for (const parameter of ordered)
    give(parameter, [lockedArguments?.get(`${toText(parameter.in)} ${toText(parameter.name)}`) ?? ""]);
  for (const parameter of ordered) {
    const name = textOf(parameter.name);
    // In a config's paths a dot means nesting, so there `page.size` goes by `page_size`.
    const undotted = name.replaceAll(".", "_");
    give(parameter, [claimed.has(undotted) ? undotted : name]);
  }
  for (const parameter of ordered) {
    const name = textOf(parameter.name);
    const alias = aliasOf(name);
    const place = placeOf(parameter);
    give(parameter, [alias, `${alias}_${place}`, `${alias.slice(0, 56)}_${shortHash(place + name)}`]);
  }
  return names;
}

function aliasOf(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[<>]=?|!/g, (sign) => SIGNS[sign] ?? "")
    .replace(/^[^\w.-]+|[^\w.-]+$/g, "")
    .replace(/[^\w.-]+/g, "_");
}
