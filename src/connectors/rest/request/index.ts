import type { HttpBody, HttpOperation, HttpParameter } from "../../../core/catalog.ts";
import type { RequestPlan } from "../../../core/config/code.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import { keyParts } from "../../../lib/fields.ts";
import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { FORM, JSON_TYPE } from "../../../lib/media-types.ts";
import { valueAt, withValueAt } from "../../../lib/paths.ts";
import { encodeBody, inNameOrder } from "./body.ts";
import {
  asciiJson,
  cookieValue,
  encodeUnlessReserved,
  formEncode,
  headerValue,
  percentEncode,
  textOf,
} from "./encoding.ts";
import { refuseTakenNames } from "./names.ts";
import { fillPath } from "./path.ts";
import type { RouteTable } from "./routes.ts";
import { joinPairs, membersOf, spreads, toPairs, toText } from "./styles.ts";

export { RouteTable } from "./routes.ts";

/** A request without its origin or credential. */
export interface HttpRequest {
  method: string;
  /** The path, percent-encoded. It starts with `/` and has no query. */
  path: string;
  /** The path as the description has it. A tool in code has none, because it may build its own from an argument. */
  template?: string;
  /** The query, percent-encoded and without the `?`. */
  query: string;
  /** By lower-case name. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
  /** The body in a form that is the same whenever a server would read it the same. */
  meaning?: Json;
}

interface Given extends HttpParameter {
  /** The argument's name as the model knows it, for messages. */
  label: string;
  value: Json | undefined;
}

type Sent = Given & { value: Json };

/** Turns validated arguments into the bytes that an operation's description asks for. */
export function buildRequest(operation: HttpOperation, args: JsonObject, routes: RouteTable): HttpRequest {
  const moves = Object.entries(operation.moves ?? {});
  const placed = applyMoves(args, moves);
  const parameters = operation.parameters.map((parameter): Given => {
    const renamed = moves.find(([, keys]) => keys.length === 1 && keys[0] === parameter.argument);
    return { ...parameter, label: renamed?.[0] ?? parameter.argument, value: valueAt(placed, [parameter.argument]) };
  });
  const at = (...places: HttpParameter["in"][]): Given[] => parameters.filter((given) => places.includes(given.in));
  const request: HttpRequest = {
    method: operation.method,
    path: fillPath(operation.path, at("path"), routes),
    template: operation.path,
    query: buildQuery(at("query", "querystring"), operation.fixedQuery),
    headers: { ...(operation.accept && { accept: operation.accept }), ...buildHeaders(at("header"), at("cookie")) },
  };
  const rival = rivalQueryIn(request.query, operation);
  if (rival) throw new InvalidArguments(`With ${rival}, this request would be another operation's.`);
  return operation.body ? withBody(request, operation.body, placed.body) : request;
}

/** The fixed query of another operation at the same path, if a query has all of it. */
export function rivalQueryIn(query: string, { rivalQueries }: HttpOperation): string | undefined {
  const sent = rivalQueries && new URLSearchParams(query.toLowerCase());
  return rivalQueries?.find((rival) =>
    [...new URLSearchParams(rival.toLowerCase())].every(([name, value]) =>
      value ? sent?.has(name, value) : sent?.has(name),
    ),
  );
}

/** Builds the request of a tool declared in code. Its plan is read as an operation whose styles are all the default. */
export function buildPlannedRequest(plan: RequestPlan, routes: RouteTable): HttpRequest {
  const given = (values: JsonObject | undefined, place: "path" | "query"): Given[] =>
    Object.entries(values ?? {}).map(([name, value]) => {
      const style = place === "path" ? "simple" : isObject(value) ? "deepObject" : "form";
      return { argument: name, label: name, name, value, in: place, style, explode: place === "query" };
    });
  const request: HttpRequest = {
    method: plan.method,
    path: fillPath(plan.path, given(plan.params, "path"), routes),
    query: buildQuery(given(plan.query, "query")),
    headers: {},
  };
  const form = plan.encoding === "form";
  return withBody(
    request,
    { kind: form ? "form" : "json", mediaType: form ? FORM : JSON_TYPE, required: form },
    plan.body,
  );
}

/** What makes two requests the same request. `fixed` names the headers that the operator's own replace. */
export function identityOf({ method, path, query, headers, meaning }: HttpRequest, fixed: string[]): Json {
  const pairs = query.split("&").map((pair): [string, Json] => [pair.split("=")[0] ?? "", pair]);
  const ignored = ["accept", "content-type", ...fixed.map((name) => name.toLowerCase())];
  const chosen = Object.entries(headers).filter(([name]) => !ignored.includes(name));
  return { method, path, query: inNameOrder(pairs), headers: Object.fromEntries(chosen), body: meaning };
}

export function applyMoves(args: JsonObject, moves: [string, string[]][]): JsonObject {
  if (moves.length === 0) return args;
  const unmoved = Object.entries(args).filter(([name]) => !moves.some(([moved]) => moved === name));
  return moves.reduce((placed: JsonObject, [name, keys]) => {
    const value = valueAt(args, [name]);
    return value === undefined ? placed : withValueAt(placed, keys, value);
  }, Object.fromEntries(unmoved));
}

function isSent(given: Given): given is Sent {
  return given.value !== undefined && given.value !== null;
}

function buildQuery(parameters: Given[], fixed = ""): string {
  const parts = parameters.filter(isSent).map((parameter) => {
    refuseOverrides(parameter, parameters, fixed);
    if (parameter.in === "querystring") return wholeQuery(parameter);
    const encode = parameter.allowReserved ? encodeUnlessReserved : percentEncode;
    return joinPairs(toPairs(parameter, parameter.value, encode), percentEncode);
  });
  return [fixed, ...parts].filter(Boolean).join("&");
}

function wholeQuery({ style, value }: Sent): string {
  if (style === "json" || !isObject(value))
    return percentEncode(style === "json" ? JSON.stringify(value) : textOf(value));
  return joinPairs(toPairs({ name: "", style: "form", explode: true }, value, formEncode), formEncode);
}

function refuseOverrides(parameter: Sent, all: Given[], fixedQuery = ""): void {
  const { label, name, style, value } = parameter;
  if (!isObject(value)) return;
  const spread = spreads(parameter, value) || (parameter.in === "querystring" && style !== "json");
  if (!spread && style !== "deepObject") return;
  const others = all.filter((other) => other !== parameter).map((other) => other.name);
  const keys = membersOf(value).map(([key]) => (spread ? key : `${name}[${key}]`));
  refuseTakenNames(label, keys, [...others, ...new URLSearchParams(fixedQuery).keys()]);
  if (!spread) return;
  // Once spread, a key such as `budget[daily]` writes into the parameter `budget`.
  const nesting = all.filter((other) => other !== parameter && other.style === "deepObject").map((other) => other.name);
  refuseTakenNames(
    label,
    keys.map((key) => keyParts(key)[0] ?? key),
    nesting,
  );
}

function buildHeaders(headers: Given[], cookies: Given[]): Record<string, string> {
  if (headers.length + cookies.length === 0) return {};
  const entries = headers.filter(isSent).map((header) => {
    const text = header.style === "json" ? asciiJson(header.value) : toText(header, header.value, (piece) => piece);
    return [header.name.toLowerCase(), headerValue(header.label, text)];
  });
  const pairs = cookies.filter(isSent).flatMap((cookie) => {
    refuseOverrides(cookie, cookies);
    const asItIs = (text: string): string => cookieValue(cookie.label, text);
    return toPairs(cookie, cookie.value, cookie.style === "cookie" ? asItIs : percentEncode);
  });
  if (pairs.length > 0) entries.push(["cookie", joinPairs(pairs, cookieName, "; ")]);
  return Object.fromEntries(entries);
}

/** Servers do not decode a cookie's name, so only what a token cannot hold is encoded (RFC 6265, section 4.1.1). */
function cookieName(name: string): string {
  return name.replace(/[^\w!#$&'*+.^`|~-]+/g, percentEncode);
}

function withBody(request: HttpRequest, body: HttpBody, given: Json | undefined): HttpRequest {
  // `fetch` cannot send a body with these.
  if (request.method === "GET" || request.method === "HEAD") return request;
  const empty = body.kind === "text" || body.kind === "binary" ? "" : {};
  const value = given === undefined && body.required ? empty : given;
  if (value === undefined) return request;
  const { contentType, content, meaning } = encodeBody(body, value);
  return { ...request, headers: { ...request.headers, "content-type": contentType }, body: content, meaning };
}
