// The link to a read's next page. A record's own fields can look like one, so a link is followed only where it cannot
// lead to another operation or drop what the operator has forced.

import type { HttpOperation, HttpParameter } from "../../core/catalog.ts";
import type { Tool } from "../../core/connector.ts";
import type { Done } from "../../core/outcome.ts";
import { NAMES_THE_OPERATION } from "../../core/writes/words.ts";
import { isObject, type Json, type JsonObject, objectOf } from "../../lib/json.ts";
import { foldName, splitPath } from "../../lib/paths.ts";
import { publishedProperties } from "../../lib/schema/members.ts";
import type { Exchange } from "./exchange.ts";
import { type HttpRequest, type RouteTable, rivalQueryIn } from "./request/index.ts";
import { percentDecode } from "./request/routes.ts";
import { pieces } from "./request/styles.ts";

const NEXT = /^(?:@?odata\.)?next(?:page|records)?(?:link|url|uri|href)?$/;
/** The objects in which APIs keep a reply's links, or the whole page. */
const HOLDERS = /^(?:links?|pages|paging|pagination|meta|metadata|pageinfo|info|d|data|results?|response)$/;
/** A link may set these even where the operator has hidden them, since that is what it is for. */
const PAGING = /page|cursor|token|offset|skip|marker|after|before|start|continu/i;
const DEEPEST = 3;
const LONGEST_LINK = 8000;

/** The read that a link came with. */
interface PageSource {
  tool: Tool;
  /** The request for the first page, with its base URL and without. */
  first: Exchange;
  built: HttpRequest;
  sentTo: string;
  routes: RouteTable;
}

/** The path and query of the next page, if the reply has a link to it that may be followed. */
export function nextPageOf({ data, nextLink }: Done, source: PageSource): string | undefined {
  const link = nextLink ?? linkIn(data, 1);
  if (link === undefined || link.length > LONGEST_LINK || !(nextLink ?? holdsList(data, 1))) return undefined;
  const asked = new URL(source.first.url);
  const next = URL.parse(link, source.sentTo);
  // A server behind a proxy often writes `http` in its own links. Only the path and the query are kept anyway.
  if (next?.host !== asked.host || !/^https?:$/.test(next.protocol)) return undefined;
  if (!staysOnRoute(next, asked, nextLink !== undefined, source)) return undefined;
  const query = withFixed(next, asked, source.tool);
  if (rivalQueryIn(query, source.tool.detail.http as HttpOperation)) return undefined;
  const page = next.pathname + query;
  // Some APIs link their last page to itself.
  return asked.origin + page === source.sentTo ? undefined : page;
}

/** The request for a page. A search by POST is sent again to its own path, and any other link is a plain GET. */
export function forPage(request: Exchange, page: string): Exchange {
  const asked = new URL(request.url);
  const url = asked.origin + page;
  if (split(new URL(url).pathname).join("/") === split(asked.pathname).join("/")) return { ...request, url };
  const { "content-type": _type, ...headers } = request.headers;
  return { ...request, url, method: "GET", headers, body: undefined };
}

function linkIn(node: Json | undefined, depth: number): string | undefined {
  if (Array.isArray(node)) {
    // HAL's relatives and FHIR list their links, each with its relation.
    const { href, url } = objectOf(node.find((each) => isObject(each) && (each.rel ?? each.relation) === "next"));
    return depth > 1 ? asLink(href ?? url) : undefined;
  }
  for (const [key, value] of isObject(node) ? Object.entries(node) : []) {
    if (!isObject(value) && !Array.isArray(value) && asLink(value) === undefined) continue;
    const name = foldName(key);
    const link = NEXT.test(name)
      ? asLink(isObject(value) ? (value.href ?? value.url ?? value.uri ?? value.link) : value)
      : depth < DEEPEST && HOLDERS.test(name) && (isObject(value) || name.startsWith("link"))
        ? linkIn(value, depth + 1)
        : undefined;
    if (link !== undefined) return link;
  }
  return undefined;
}

/** `next` is as often a cursor, which the tool takes as an argument. */
function asLink(value: Json | undefined): string | undefined {
  return typeof value === "string" && /^(?:https?:\/\/|\/|[\w.-]*\?[^=]+=)/i.test(value) ? value : undefined;
}

function holdsList(node: Json | undefined, depth: number): boolean {
  if (Array.isArray(node)) return true;
  return depth < DEEPEST && isObject(node) && Object.values(node).some((child) => holdsList(child, depth + 1));
}

function staysOnRoute(next: URL, asked: URL, isInHeader: boolean, { built, routes }: PageSource): boolean {
  const [theirs, ours] = [split(next.pathname), split(asked.pathname)];
  const isUnder = (start: string[]): boolean => start.every((segment, at) => segment === theirs[at]);
  if (theirs.length === ours.length && isUnder(ours)) return true;
  const base = ours.slice(0, ours.length - split(built.path).length);
  if (!isUnder(base) || theirs.some((segment) => /^\.|[%\\;]/.test(segment))) return false;
  // GitHub links `/repos/a/b/issues` to `/repositories/7/issues`, and Salesforce links `/query` to `/query/01g-2000`.
  const isList = !built.template?.endsWith("}");
  const isAlike = isList && (isUnder(ours) || theirs.at(-1) === ours.at(-1));
  return (isInHeader || isAlike) && !routes.describes(theirs.slice(base.length));
}

function split(path: string): string[] {
  return percentDecode(path).toLowerCase().split("/").filter(Boolean);
}

/** The link's query, in which whatever the model may not choose is as it was first sent. */
function withFixed(next: URL, asked: URL, tool: Tool): string {
  const { http, defaults = {} } = tool.detail;
  const forced = Object.keys(tool.rules.force ?? {}).map((path) => splitPath(path)[0]);
  const isFixed = (parameter: HttpParameter): boolean => {
    const isChosen = offeredAs(tool, parameter) !== undefined && !Object.hasOwn(defaults, parameter.argument);
    return forced.includes(parameter.argument) || (!isChosen && !PAGING.test(parameter.name));
  };
  const declared = (http?.parameters ?? []).filter((parameter) => parameter.in === "query" && isFixed(parameter));
  const names = [...declared.map(({ name }) => name), ...new URLSearchParams(http?.fixedQuery).keys()].map(foldName);
  const pairsOf = (url: URL, areFixed: boolean): string[] =>
    url.search
      .slice(1)
      .split("&")
      .filter((pair) => {
        const name = percentDecode(pair).replace(/[=[].*/s, "");
        return pair !== "" && (names.includes(foldName(name)) || NAMES_THE_OPERATION.test(name)) === areFixed;
      });
  const query = [...pairsOf(next, false), ...pairsOf(asked, true)].join("&");
  return query && `?${query}`;
}

/** The arguments that a page's link amounts to, so that the guards judge what will be sent. */
export function argumentsFor(page: string, tool: Tool, first: JsonObject): JsonObject {
  const query = [...new URLSearchParams(page.replace(/^[^?]*/, ""))];
  const changed = (tool.detail.http?.parameters ?? []).flatMap((parameter) => {
    const argument = parameter.in === "query" ? offeredAs(tool, parameter) : undefined;
    const values = query.flatMap(([key, value]) => (foldName(key) === foldName(parameter.name) ? value : []));
    if (argument === undefined || values.length === 0) return [];
    const isSame = values.join() === pieces(first[argument] ?? "", (text) => text).join();
    return isSame ? [] : [[argument, values.length === 1 ? values[0] : values]];
  });
  return { ...first, ...Object.fromEntries(changed) };
}

/** What the model calls a parameter, unless it is forced, hidden or held back. */
function offeredAs({ detail: { http, input } }: Tool, { argument }: HttpParameter): string | undefined {
  const name = Object.entries(http?.moves ?? {}).find(([, keys]) => keys.join(".") === argument)?.[0] ?? argument;
  return publishedProperties(input.properties).find(([each]) => each === name)?.[0];
}
