import type { HttpOperation, HttpParameter, ToolDetail } from "../../core/catalog.ts";
import { objectOf, stringsOf } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import type { Replies } from "../openapi/replies.ts";
import type { DraftTool } from "./draft.ts";
import { fixedPairsIn, templateOf } from "./path-template.ts";

/** Tells each write which tool reads the same thing, and each create which tool deletes what it made. */
export function linkTools(tools: DraftTool[], replies: Replies): void {
  const byShape = Map.groupBy(tools, ({ detail: { http } }) => `${http?.method} ${http && routeShape(http)}`);
  for (const tool of tools) {
    const { http } = tool.detail;
    if (!http || !tool.operation || http.method === "GET" || tool.effect === "read") continue;
    const shape = routeShape(http);
    const readers = Map.groupBy(byShape.get(`GET ${shape}`) ?? [], ({ detail }) => detail.http?.fixedQuery);
    // A GET under another fixed query, such as `?comp=list`, reads something else.
    tool.detail.reader = (readers.get(http.fixedQuery) ?? readers.get(undefined))
      ?.map((reader) => (reader.effect === "read" ? link(tool, reader) : undefined))
      .find(Boolean);
    const [deleter, ambiguous] = (http.method === "POST" && byShape.get(`DELETE ${shape}/{}`)) || [];
    if (deleter && !ambiguous) tool.detail.deleter = linkDeleter(tool, deleter, replies.fields(tool.operation));
  }
}

/** Tells each tool which queries would turn its request into another operation's. `routes` include hidden ones. */
export function noteRivalQueries(tools: DraftTool[], routes: string[]): void {
  const placeOf = (route: string): string => route.replace(/(?<= ).*/, (key) => shapeOf(templateOf(key).path));
  const selected = Map.groupBy(
    routes.filter((route) => fixedPairsIn(route).length > 0),
    placeOf,
  );
  for (const { route = "", detail } of tools) {
    const own = fixedPairsIn(route);
    const rivals = (selected.get(placeOf(route)) ?? [])
      .map(fixedPairsIn)
      .filter((pairs) => own.every((pair) => pairs.includes(pair)));
    const queries = rivals.map((pairs) => pairs.filter((pair) => !own.includes(pair)).join("&")).filter(Boolean);
    if (detail.http && queries.length > 0) detail.http.rivalQueries = queries;
  }
}

/** `/Calls/{Sid}.json` is a member of `/Calls.json`. */
function shapeOf(path: string): string {
  return path.replace(/\{[^}]*\}/g, "{}").replace(/(?:\/|\.json)$/, "");
}

/** Resource names of different patterns name different things, though their templates look alike. */
function routeShape({ path, parameters }: HttpOperation): string {
  const patterns = parameters.flatMap(({ segments }) => segments ?? []);
  return patterns.join() + shapeOf(path);
}

function pathParameters({ detail: { http } }: DraftTool): (HttpParameter | undefined)[] {
  const names = [...(http?.path.matchAll(/\{([^}]*)\}/g) ?? [])].map(([, name]) => name);
  return names.map((name) => http?.parameters.find((each) => each.in === "path" && each.name === name));
}

/** What the model calls a parameter. A forced or hidden one has no such name. */
function publishedName({ detail }: DraftTool, parameter: HttpParameter | undefined): string | undefined {
  if (!parameter) return undefined;
  const move = Object.entries(detail.http?.moves ?? {}).find(([, keys]) => keys.join(".") === parameter.argument);
  return (
    move?.[0] ?? (Object.hasOwn(objectOf(detail.input.properties), parameter.argument) ? parameter.argument : undefined)
  );
}

/** Fills the other tool's arguments from ours, if all that it requires can be filled. Path values go by position. */
function link(ours: DraftTool, other: DraftTool, supplied?: string): ToolDetail["reader"] {
  const ourPath = pathParameters(ours);
  const otherPath = pathParameters(other);
  // A default in the other's path would name a record of its own choosing.
  const required = [
    ...stringsOf(other.detail.input.required),
    ...otherPath.flatMap((each) => publishedName(other, each) ?? []).filter((name) => other.detail.defaults?.[name]),
  ];
  const pairs = (other.detail.http?.parameters ?? []).flatMap((parameter) => {
    const twin =
      parameter.in === "path"
        ? ourPath[otherPath.indexOf(parameter)]
        : ours.detail.http?.parameters.find((each) => each.in === parameter.in && each.name === parameter.name);
    const [theirs, mine] = [publishedName(other, parameter), publishedName(ours, twin)];
    return theirs && mine ? [[theirs, mine] as const] : [];
  });
  // AWS serves every operation at one path, and tells them apart by an `Action` that has one value in each.
  const isAnother = ([theirs, mine]: readonly [string, string]): boolean => {
    const [one, another] = [ours.detail.defaults?.[mine], other.detail.defaults?.[theirs]];
    return /^(?:action|op|method|x-amz-target)$/i.test(mine) && one !== undefined && one !== another;
  };
  if (pairs.some(isAnother)) return undefined;
  const isFilled = required.every((name) => name === supplied || pairs.some(([theirs]) => theirs === name));
  return isFilled ? { tool: other.name, arguments: Object.fromEntries(pairs) } : undefined;
}

function linkDeleter(creator: DraftTool, deleter: DraftTool, replyFields: string[]): ToolDetail["deleter"] {
  const member = pathParameters(deleter).at(-1);
  const id = publishedName(deleter, member);
  const field = member && idField(member.name, creator.detail.http?.path ?? "", replyFields);
  const linked = link(creator, deleter, id);
  const only201 = creator.operation?.responses.has("201") || undefined;
  return id && field && linked ? { ...linked, id, field, only201 } : undefined;
}

/**
 * The reply's field of the parameter's own name, or of that name less the collection's: `monitorId` is a monitor's
 * `id`. A reply with both, or with neither, gives no answer, since a wrong one would delete some other record.
 */
function idField(parameter: string, path: string, replyFields: string[]): string | undefined {
  const collection = foldName(shapeOf(path).replace(/^.*\//, ""));
  const [, owner = "", last] = /^(.+?)[-_]?(id|uuid|key|slug|number|name|sid)$/i.exec(parameter) ?? [];
  const isOwn = (noun: string): boolean =>
    noun !== "" && new RegExp(`${foldName(noun).replace(/\W|y$/g, "")}(?:y|s|es|ies)?$`).test(collection);
  const names = [foldName(parameter), ...(last && isOwn(owner) ? [last.toLowerCase()] : [])];
  if (replyFields.length === 0) return names.includes("id") ? "id" : undefined;
  const isEnvelope = (key: string): boolean => /^(?:data|result|item)$/i.test(key) || isOwn(key);
  const candidates = replyFields
    .map((field) => field.split("."))
    .filter(([first = "", inner]) => inner === undefined || isEnvelope(first))
    .sort((a, b) => a.length - b.length);
  const [field, rival] = names.flatMap(
    (name) => candidates.find((keys) => foldName(keys.at(-1) ?? "") === name)?.join(".") ?? [],
  );
  return rival === undefined ? field : undefined;
}
