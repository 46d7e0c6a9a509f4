import { programOf } from "../../core/config/local.ts";
import { BRIDGE_HEADERS } from "../../core/local-bridge.ts";
import type { Refusal } from "../../core/refusal.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { sha256 } from "../../lib/crypto.ts";
import type { JsonObject } from "../../lib/json.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { changedSince, changesHeard, LONGEST_TTL } from "./changes.ts";
import { unlistable } from "./explain.ts";
import { vetItems } from "./items.ts";
import { isOpening, linkKey } from "./links.ts";
import { logUpstream } from "./listener.ts";
import { marked } from "./local.ts";
import { LISTS, type ListKind, readPages } from "./pages.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { TASKS_EXTENSION } from "./task-records.ts";

/**
 * One of a server's lists. The same object is reused while the server's answer is unchanged, so work that is derived
 * from it can be cached by its identity.
 */
export interface ServerList {
  /** Well formed and redacted. */
  items: JsonObject[];
  warnings: string[];
  /** Which tools may answer with a task. */
  tasks: "any" | "declared" | "none";
  /** How long the server says that the list may be cached. It is 0 if the server does not say. */
  ttlMs: number;
}

/**
 * How old a cached list may be. `current` is for a client that asks for the list itself, and obeys the server's cache
 * hint strictly. `recent` is for looking something up, and accepts an older copy. `aside` is the same, for a
 * call that may be meant for another server. It does not wait for a local program that has failed to be started again,
 * and takes that program's last list, however old.
 */
export type Freshness = "current" | "recent" | "aside";

interface Copy {
  list: ServerList;
  digest: string;
  size: number;
  askedAt: number;
  /** What `changesHeard` gave when the list was asked for. */
  changes: number;
}

/** How long calls rely on a list that came with no hint. Without this, every call would cost two requests. */
const UNHINTED = 5 * MINUTE;
/**
 * After a list times out, its refusal is repeated for this long without asking the server again. Any other failure is
 * remembered only for the request that met it.
 */
const RESPITE = 30 * SECOND;
const MOST_COPIES = 1000;
const MOST_CHARACTERS = 12_000_000;
const MOST_WARNINGS = 20;

/** The cached lists of this isolate, by `linkKey` and kind of list. */
const copies = new Map<string, Copy>();
/** The last failure to read each list, under the same key as `copies`. */
const failures = new BoundedMap<string, { refusal: Refusal; until: number; onlyFor?: string }>(1000);

/**
 * A list from the cache or from the server. Throws a `Refusal` when it cannot be had. A copy is never shared between
 * audiences, even if the server's `cacheScope` allows that.
 */
export async function serverListOf(peer: Peer, kind: ListKind, freshness: Freshness): Promise<ServerList> {
  const key = `${linkKey(peer)} ${kind}`;
  const copy = copies.get(key);
  if (copy && (await isFresh(peer, copy, freshness))) return copy.list;
  const { requestId } = peer.scope;
  const failure = failures.get(key);
  if (failure && failure.until > Date.now() && (failure.onlyFor ?? requestId) === requestId) throw failure.refusal;
  const isAside = freshness === "aside" && programOf(peer.connector.config) !== undefined;
  const lastListOr = (refusal: Refusal): ServerList | Promise<never> => copy?.list ?? Promise.reject(refusal);
  // Another request is already waiting for the program to start again.
  if (isAside && failure && isOpening(peer)) return lastListOr(failure.refusal);

  const asked = { askedAt: Date.now(), changes: changesHeard(peer.audience) };
  const pages = await readPages(isAside ? { ...peer, send: marked(peer.send, "aside") } : peer, kind);
  if (pages.kind !== "pages") {
    const refusal = unlistable(peer, LISTS[kind].noun, pages);
    // The program was not tried, so this request may still ask for it in earnest.
    if (isAside && pages.kind === "http" && pages.headers.has(BRIDGE_HEADERS.aside)) return lastListOr(refusal);
    const isSlow = pages.kind === "lost" && pages.why === "timeout";
    failures.set(key, { refusal, until: Date.now() + RESPITE, onlyFor: isSlow ? undefined : requestId });
    await logUpstream(peer, "warning", { message: refusal.message });
    throw refusal;
  }
  failures.delete(key);
  const { extensions, tasks: older } = pages.link?.capabilities ?? {};
  const tasks = extensions?.[TASKS_EXTENSION] ? "any" : older?.requests?.tools?.call ? "declared" : "none";
  const ttlMs = Math.floor(Math.min(pages.ttlMs, LONGEST_TTL));
  const text = JSON.stringify([pages.items, pages.cutShort, tasks]);
  const digest = await sha256(text);
  let list = copy?.digest === digest ? Object.assign(copy.list, { ttlMs }) : undefined;
  if (!list) {
    const { items, skipped } = vetItems(kind, pages.items, redactorOf(peer));
    const more = skipped.length > MOST_WARNINGS ? [`${skipped.length - MOST_WARNINGS} more are skipped.`] : [];
    const cut = pages.cutShort ? [`the list was cut short at ${items.length}, because ${pages.cutShort}.`] : [];
    const warnings = [...cut, ...skipped.slice(0, MOST_WARNINGS), ...more].map(
      (line) => `Of the ${LISTS[kind].noun} of ${peer.connector.id}, ${line}`,
    );
    for (const message of warnings) await logUpstream(peer, "warning", { message });
    list = { items, warnings, tasks, ttlMs };
  }
  keep(key, { list, digest, size: text.length, ...asked });
  return list;
}

/** The copy of a list that this isolate has, however old. It sends nothing. */
export function keptListOf(peer: Peer, kind: ListKind): ServerList | undefined {
  return copies.get(`${linkKey(peer)} ${kind}`)?.list;
}

export function forgetLists(peer: Peer): void {
  for (const kind of Object.keys(LISTS)) copies.delete(`${linkKey(peer)} ${kind}`);
}

async function isFresh(peer: Peer, { list, askedAt, changes }: Copy, freshness: Freshness): Promise<boolean> {
  if (changes !== changesHeard(peer.audience)) return false;
  const age = Date.now() - askedAt;
  // One call looks at the list several times, so a copy lasts at least a second however short the server's hint is.
  if (freshness !== "current") return age < (list.ttlMs === 0 ? UNHINTED : Math.max(list.ttlMs, SECOND));
  return age < list.ttlMs && !(await changedSince(peer, askedAt));
}

/**
 * Caches a copy. Lists are large and each tenant has its own, so the oldest are evicted by total size as well as by
 * number.
 */
function keep(key: string, copy: Copy): void {
  copies.delete(key);
  let size = copy.size;
  for (const other of copies.values()) size += other.size;
  for (const [oldest, other] of copies) {
    if (size <= MOST_CHARACTERS && copies.size < MOST_COPIES) break;
    copies.delete(oldest);
    size -= other.size;
  }
  copies.set(key, copy);
}
