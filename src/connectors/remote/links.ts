import { logFault } from "../../core/log.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { HOUR } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { Trouble } from "./answer.ts";
import { SessionCookies } from "./cookies.ts";
import { endSession, handshake, type Link, START_UP } from "./handshake.ts";
import type { Peer } from "./peer.ts";
import { openTasks, TASK_LIFE } from "./task-records.ts";

interface SessionMeta {
  audience: string;
  /**
   * When the session was last used. It is updated at most once in `REMEMBERED_FOR`, so that reads seldom write to the
   * tenant.
   */
  usedAt: number;
}

/** Upstream sessions are kept in the tenant, so that every isolate uses the same one and a restart leaks none. */
const sessions = new RecordSet<SessionMeta, Link>("upstream_session");
/**
 * The links that this isolate has used lately, so that most requests need neither a handshake nor a read of the tenant.
 */
const remembered = new BoundedMap<string, { link: Link; until: number }>(2000);
/**
 * The start time of each handshake under way in this isolate, by `linkKey`. A second request polls this map and does
 * not start its own handshake. It cannot await the first one's promise, because Workers ties a promise's I/O to the
 * request that began it.
 */
const opening = new Map<string, number>();

/**
 * The most upstream sessions that one audience keeps. Few clients ever end theirs, so the least recently used are
 * closed to make room.
 */
const MOST_SESSIONS = 100;
const REMEMBERED_FOR = HOUR;
const WATCH_EVERY = 20;

/**
 * The key under which a caller's link is kept. An older client with a session gets an upstream session of its own, as
 * it would if it connected directly. The audience's other callers share one.
 */
export function linkKey({ audience, scope }: Peer): string {
  return scope.session ? `${audience}:${scope.session.id}` : audience;
}

/** The caller's link, from this isolate's memory or from the tenant, if it has one. It sends nothing upstream. */
export async function knownLink(peer: Peer): Promise<Link | undefined> {
  return recalled(peer) ?? storedLink(peer);
}

/**
 * The caller's upstream session as the tenant has it now. This skips the isolate's memory, because another isolate may
 * have replaced the session.
 */
export async function storedLink(peer: Peer): Promise<Link | undefined> {
  const key = linkKey(peer);
  const stored = await sessions.get(peer.scope, key);
  const link = await stored?.open();
  if (!stored || !link) return undefined;
  if (Date.now() - stored.meta.usedAt >= REMEMBERED_FOR)
    await sessions.put(peer.scope, key, recordOf(peer, link), { ifVersion: stored.version });
  await new SessionCookies(peer, link).reread();
  return remember(peer, link);
}

/** Whether a request in this isolate is making the caller's handshake, for which `openLink` would wait. */
export function isOpening(peer: Peer): boolean {
  return Date.now() < (opening.get(linkKey(peer)) ?? 0) + START_UP;
}

/** Makes a handshake and keeps its link, unless another request in this isolate is already making one. */
export async function openLink(peer: Peer, only?: Link["era"]): Promise<Link | Trouble> {
  const key = linkKey(peer);
  const othersUntil = (opening.get(key) ?? 0) + START_UP;
  while (opening.has(key) && Date.now() < othersUntil) await new Promise((wake) => setTimeout(wake, WATCH_EVERY));
  const opened = recalled(peer);
  if (opened) return opened;
  opening.set(key, Date.now());
  try {
    const link = await handshake(peer, only);
    if (link.kind !== "link") return link;
    return remember(peer, link.sessionId === undefined ? link : await keep(peer, link));
  } finally {
    opening.delete(key);
  }
}

/** Forgets a link that the server no longer honours, unless another request has already replaced it. */
export async function dropLink(peer: Peer, { sessionId, era }: Link): Promise<void> {
  const key = era === "modern" ? peer.audience : linkKey(peer);
  if (recall(key)?.sessionId === sessionId) remembered.delete(key);
  if (sessionId === undefined) return;
  const stored = await sessions.get(peer.scope, key);
  if (!stored || (await stored.open())?.sessionId !== sessionId) return;
  await sessions.put(peer.scope, key, { meta: stored.meta, expiresAt: Date.now() }, { ifVersion: stored.version });
}

/** Ends this caller's upstream session, unless a task still lives in it. */
export async function closeLink(peer: Peer): Promise<void> {
  const key = linkKey(peer);
  remembered.delete(key);
  await close(peer, [key]);
}

/**
 * The caller's link from this isolate's memory. A 2026 server has no sessions, so one link to it serves the whole
 * audience.
 */
function recalled(peer: Peer): Link | undefined {
  const shared = recall(peer.audience);
  return recall(linkKey(peer)) ?? (shared?.era === "modern" ? shared : undefined);
}

function recall(key: string): Link | undefined {
  const entry = remembered.get(key);
  return entry && entry.until > Date.now() ? entry.link : undefined;
}

function remember(peer: Peer, link: Link): Link {
  remembered.set(link.era === "modern" ? peer.audience : linkKey(peer), { link, until: Date.now() + REMEMBERED_FOR });
  return link;
}

function recordOf({ audience }: Peer, link: Link): { meta: SessionMeta; secret: Link; expiresAt: number } {
  return { meta: { audience, usedAt: Date.now() }, secret: link, expiresAt: Date.now() + 2 * TASK_LIFE };
}

/**
 * Stores a new session in the tenant, and gives the link to use. If another isolate stored one first, ours is ended and
 * theirs is used.
 */
async function keep(peer: Peer, link: Link): Promise<Link> {
  const { scope } = peer;
  const key = linkKey(peer);
  const record = recordOf(peer, link);
  if (await sessions.put(scope, key, record, { ifVersion: null })) {
    scope.waitUntil(closeUnused(peer).catch((error: unknown) => logFault("upstream sessions", error)));
    return link;
  }
  const first = await (await sessions.get(scope, key))?.open();
  if (first) scope.waitUntil(endSession(peer, link));
  else await sessions.put(scope, key, record);
  return first ?? link;
}

/**
 * Ends the audience's idle and surplus sessions. That needs the credential, which we have only during a request, so it
 * is done whenever another of the audience's sessions opens.
 */
async function closeUnused(peer: Peer): Promise<void> {
  const idleSince = Date.now() - peer.scope.deployment.limits.sessionIdleMs - 2 * REMEMBERED_FOR;
  const unused = (await sessions.list(peer.scope))
    .filter(({ meta }) => meta.audience === peer.audience)
    .sort((a, b) => b.meta.usedAt - a.meta.usedAt)
    .filter(({ meta }, rank) => rank >= MOST_SESSIONS || meta.usedAt < idleSince)
    .map(({ id }) => id);
  if (unused.length > 0) await close(peer, unused);
}

async function close(peer: Peer, keys: string[]): Promise<void> {
  const inUse = new Set((await openTasks.list(peer.scope)).map(({ meta }) => meta.session));
  for (const key of keys.filter((each) => !inUse.has(each))) {
    remembered.delete(key);
    const link = await (await sessions.take(peer.scope, key))?.open();
    if (link) await endSession(peer, link);
  }
}
