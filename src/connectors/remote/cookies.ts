import { logFault } from "../../core/log.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { sha256 } from "../../lib/crypto.ts";
import { DAY, HOUR, SECOND } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import { type Cookie, CookieJar } from "./cookie-jar.ts";
import type { Peer } from "./peer.ts";
import { TASK_LIFE } from "./task-records.ts";

/** What this isolate has of one session's cookies. */
interface Copy {
  jar: CookieJar;
  readAt: number;
  /** The record as this isolate last read or wrote it. */
  stored?: { version: string; savedAt: number; expiresAt: number };
}

/** Cookies have a record apart from the link, because a task keeps a copy of its link and must see them change. */
const records = new RecordSet<{ savedAt: number }, Cookie[]>("upstream_cookies");
const copies = new BoundedMap<string, Copy>(2000);

/** How soon this isolate learns that another has been given a different cookie. */
const TRUSTED_FOR = 10 * SECOND;
/** Most servers set no cookie, and their calls should not pay for reading the tenant. */
const EMPTY_TRUSTED_FOR = HOUR;

/**
 * The cookies of one upstream session, kept in the tenant. A server without sessions has one set for each audience, so
 * that a task's polls and a call's later rounds reach the node that has them. No method rejects: a request that goes
 * without its cookie may still work.
 */
export class SessionCookies {
  readonly #peer: Peer;
  readonly #key: string;
  /**
   * Callers with no key are strangers in one audience. A cookie may say who someone is, so they keep none unless they
   * already share the session that it belongs to.
   */
  readonly #isKept: boolean;

  constructor(peer: Peer, { sessionId }: { sessionId?: string }) {
    this.#peer = peer;
    this.#key = `${peer.audience} ${sessionId ?? ""}`;
    this.#isKept = sessionId !== undefined || peer.scope.caller.kind !== "anonymous";
  }

  async jar(): Promise<CookieJar> {
    const { jar, readAt } = this.#copy;
    if (Date.now() - readAt >= (jar.cookies.length > 0 ? TRUSTED_FOR : EMPTY_TRUSTED_FOR)) await this.reread();
    return jar;
  }

  /** Takes up whatever another isolate has stored since. Says whether that changed what a request would carry. */
  async reread(): Promise<boolean> {
    const copy = this.#copy;
    const known = copy.stored;
    return this.#inTenant(async (id) => {
      const record = await records.get(this.#peer.scope, id);
      const cookies = (await record?.open()) ?? [];
      copy.readAt = Date.now();
      // This isolate may have stored newer cookies while it waited.
      if (record?.version === known?.version || copy.stored !== known) return false;
      const isSame = valuesOf(cookies) === valuesOf(copy.jar.cookies);
      copy.jar.cookies = cookies;
      copy.stored = record && { version: record.version, ...record.meta, expiresAt: firstExpiryOf(cookies) };
      return !isSame;
    });
  }

  /** Takes a handshake's cookies. Without a session, those that are already kept stay, since tasks may rely on them. */
  async begin({ cookies }: CookieJar, isNewSession: boolean): Promise<void> {
    if (isNewSession) this.#copy.readAt = Date.now();
    if (cookies.length === 0) return;
    const jar = await this.jar();
    if (jar.cookies.some(({ expiresAt = Number.POSITIVE_INFINITY }) => expiresAt > Date.now())) return;
    jar.cookies = cookies;
    await this.#save();
  }

  /** Takes a reply's cookies. A balancer may renew its cookie in every reply, so a mere renewal is seldom stored. */
  async take(headers: Headers): Promise<void> {
    const { jar, stored } = this.#copy;
    const change = jar.take(headers, this.#peer.secrets);
    if (change === "changed") return this.#save();
    if (!stored || jar.cookies.length === 0) return;
    // A renewal is stored before the stored cookie expires, and a jar in use is stored before its record does.
    const { savedAt, expiresAt } = stored;
    const dueAt = change === "renewed" ? Math.min(savedAt + HOUR, (savedAt + expiresAt) / 2) : savedAt + DAY;
    if (Date.now() >= dueAt) await this.#save();
  }

  async forget(): Promise<void> {
    const { stored } = this.#copy;
    copies.delete(this.#key);
    if (stored) await this.#inTenant(async (id) => void (await records.take(this.#peer.scope, id)));
  }

  get #copy(): Copy {
    const copy = copies.get(this.#key) ?? { jar: new CookieJar(), readAt: 0 };
    if (this.#isKept) copies.set(this.#key, copy);
    return copy;
  }

  async #save(): Promise<void> {
    const copy = this.#copy;
    await this.#inTenant(async (id) => {
      const [savedAt, { cookies }] = [Date.now(), copy.jar];
      const record = { meta: { savedAt }, secret: cookies, expiresAt: savedAt + 2 * TASK_LIFE + DAY };
      const version = (await records.put(this.#peer.scope, id, record)) as string;
      copy.stored = { version, savedAt, expiresAt: firstExpiryOf(cookies) };
    });
  }

  /** A record's id is stored in clear, so the session's id is hashed. */
  async #inTenant(work: (id: string) => Promise<unknown>): Promise<boolean> {
    try {
      return this.#isKept && (await work(await sha256(this.#key))) === true;
    } catch (error) {
      logFault("upstream cookies", error, this.#peer.scope.requestId);
      return false;
    }
  }
}

function valuesOf(cookies: Cookie[]): string {
  return cookies.map(({ name, value }) => `${name}=${value}`).join(";");
}

function firstExpiryOf(cookies: Cookie[]): number {
  return Math.min(...cookies.map(({ expiresAt = Number.POSITIVE_INFINITY }) => expiresAt));
}
