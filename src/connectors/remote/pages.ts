import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { rpcErrorOf, type Trouble, unusable } from "./answer.ts";
import { explain } from "./explain.ts";
import { type Link, START_UP } from "./handshake.ts";
import type { Peer } from "./peer.ts";
import { request } from "./request.ts";

export const LISTS = {
  tools: { method: "tools/list", capability: "tools", noun: "tools" },
  prompts: { method: "prompts/list", capability: "prompts", noun: "prompts" },
  resources: { method: "resources/list", capability: "resources", noun: "resources" },
  resourceTemplates: { method: "resources/templates/list", capability: "resources", noun: "resource templates" },
} as const;

export type ListKind = keyof typeof LISTS;

interface Pages {
  kind: "pages";
  items: Json[];
  /** Why reading stopped before the end of the list, if it did. */
  cutShort?: string;
  /** The shortest time for which any of the pages may be cached. */
  ttlMs: number;
  link?: Link;
}

const MOST_PAGES = 200;
const MOST_CHARACTERS = 4_000_000;
const ALL_PAGES = 3 * START_UP;

/**
 * Reads a list by following `nextCursor` to the end, or to one of our limits. If the first page fails, that is the
 * result. If a later one fails, the list is cut short.
 */
export async function readPages(peer: Peer, kind: ListKind): Promise<Pages | Trouble> {
  const { method, capability } = LISTS[kind];
  const pages: Pages = { kind: "pages", items: [], ttlMs: Number.POSITIVE_INFINITY };
  const cursors = new Set<string>();
  const endsAt = Date.now() + ALL_PAGES;
  let characters = 0;
  let params: JsonObject = {};
  const cut = (cutShort: string): Pages => ({ ...pages, cutShort });
  for (;;) {
    // A server that declares no capabilities has most likely forgotten to, so it is asked for its tools anyway.
    const compose = ({ capabilities }: Link) =>
      capabilities[capability] || (kind === "tools" && Object.keys(capabilities).length === 0)
        ? { method, params }
        : undefined;
    const answer = await request(peer, compose, { isRead: true, ceilingMs: START_UP });
    pages.link = answer.link;
    const page = answer.kind === "result" ? answer.result : {};
    const items = page[kind];
    if (!Array.isArray(items)) {
      const trouble = answer.kind === "result" ? unusable(`The upstream's answer has no ${kind}.`) : answer;
      if (cursors.size > 0) return { ...cut(`page ${cursors.size + 1} failed: ${explain(peer, trouble)}`), ttlMs: 0 };
      return answer.link && rpcErrorOf(trouble)?.code === ProtocolErrorCode.MethodNotFound
        ? { ...pages, ttlMs: 0 }
        : trouble;
    }
    for (const item of items) {
      characters += JSON.stringify(item).length;
      if (characters > MOST_CHARACTERS) return { ...cut(`it is over ${MOST_CHARACTERS} characters`), ttlMs: 0 };
      pages.items.push(isObject(item) ? item : null);
    }
    pages.ttlMs = Math.min(pages.ttlMs, typeof page.ttlMs === "number" ? Math.max(0, page.ttlMs) : 0);
    const cursor = page.nextCursor;
    if (typeof cursor !== "string") return pages;
    // Some servers use an empty cursor as a real one. Others mean the end by it, and answer it with the first page
    // again.
    if (cursors.has(cursor)) return cursor === "" ? pages : cut("the server repeated a cursor");
    if (cursors.add(cursor).size >= MOST_PAGES) return cut(`it has more than ${MOST_PAGES} pages`);
    if (Date.now() >= endsAt) return cut(`it took more than ${ALL_PAGES / 1000} s`);
    params = { cursor };
  }
}
