import { ProtocolError, ProtocolErrorCode, type ReadResourceResult, UriTemplate } from "@modelcontextprotocol/server";
import type { RemoteConnector } from "../../connectors/remote/index.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import { type JsonObject, toText } from "../../lib/json.ts";
import { besideList, chosenRemotes, gather } from "./remotes.ts";

/** A resource as its server knows it. */
interface Located {
  connector: RemoteConnector;
  uri: string;
}

const KEYS = { resources: "uri", resourceTemplates: "uriTemplate" } as const;
/**
 * The errors by which a server says that it lacks a resource: "not found" in either revision's spelling, or no
 * resources at all.
 */
const NOT_HERE = [
  ProtocolErrorCode.ResourceNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MethodNotFound,
];

/** The prefix that makes a URI unique when an earlier server lists the same one. */
function prefixOf({ id }: RemoteConnector): string {
  return `toolweir://${id}/`;
}

export async function listResources(scope: Scope, kind: keyof typeof KEYS): Promise<Record<string, unknown>> {
  const gathered = await gather(scope, kind, "current");
  const key = KEYS[kind];
  const taken = new Set<unknown>();
  const items = gathered.lists.flatMap(({ connector, list }) =>
    list.items.map((item) => {
      const collides = taken.has(item[key]) || toText(item[key]).startsWith("toolweir://");
      taken.add(item[key]);
      return collides ? { ...item, [key]: prefixOf(connector) + toText(item[key]) } : item;
    }),
  );
  return { [kind]: items, ...besideList(scope.client, gathered) };
}

/**
 * The servers that may have a resource: the one that lists its URI or a template for it. If none does, as with a link
 * in a tool's result, it is all of them.
 */
export async function locate(scope: Scope, uri: string): Promise<Located[]> {
  const remotes = chosenRemotes(scope);
  const named = remotes.find((connector) => uri.startsWith(prefixOf(connector)));
  if (named) return [{ connector: named, uri: uri.slice(prefixOf(named).length) }];
  for (const kind of remotes.length > 1 ? (["resources", "resourceTemplates"] as const) : []) {
    const { lists } = await gather(scope, kind, "recent");
    const owner = lists.find(({ list }) => list.items.some((item) => covers(item, uri)));
    if (owner) return [{ connector: owner.connector, uri }];
  }
  return remotes.map((connector) => ({ connector, uri }));
}

function covers({ uri, uriTemplate }: JsonObject, wanted: string): boolean {
  if (typeof uriTemplate !== "string") return uri === wanted;
  try {
    return uriTemplate === wanted || new UriTemplate(uriTemplate).match(wanted) !== null;
  } catch {
    return false;
  }
}

export async function readResource(scope: Scope, uri: string): Promise<ReadResourceResult | NeedsInput> {
  let firstError: unknown;
  for (const { connector, uri: own } of await locate(scope, uri)) {
    try {
      return await connector.readResource(scope, own, uri);
    } catch (error) {
      const isLaterRound = scope.client?.round !== undefined;
      if (isLaterRound || !(error instanceof ProtocolError && NOT_HERE.includes(error.code))) firstError ??= error;
    }
  }
  throw firstError ?? new ProtocolError(ProtocolErrorCode.InvalidParams, "Resource not found", { uri });
}
