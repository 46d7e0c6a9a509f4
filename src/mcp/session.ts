import { DurableObject } from "cloudflare:workers";
import { activeDeployment } from "../core/active.ts";
import type { Env } from "../core/env.ts";
import type { Runtime, Scope, SessionState, Visit } from "../core/scope.ts";
import { withoutLogs } from "../core/unlogged.ts";
import { BoundedMap } from "../lib/bounded-map.ts";
import { isObject, type Json, type JsonObject, objectOf, parseJson } from "../lib/json.ts";
import { publish } from "../state/events.ts";
import { SessionRow } from "../state/session-row.ts";
import type { Accepts, HttpReply } from "./http-reply.ts";
import { Rollbacks } from "./rollbacks.ts";
import { SessionServer } from "./session-server.ts";

/** One POST. The caller's key is in `visit`, as an argument and not a header, because headers can reach logs. */
export interface Post {
  visit: Visit;
  sessionId: string;
  body: string;
  accepts: Accepts;
  protocolVersion?: string;
  /** The request's URL holds a key. */
  isUnlogged: boolean;
}

/**
 * One older client's session. The object's name includes the tenant, so another tenant's key reaches an empty object. It
 * stores the handshake and replays it after an eviction. It holds no stream between requests, so it can sleep.
 *
 * Each tenant also has one that stores nothing and runs its rollbacks, because this is the object that may wait on an
 * upstream, and a class of its own would need a new binding in every deployment.
 */
export class Session extends DurableObject<Env> {
  readonly #row = new SessionRow(this.ctx.storage);
  #server: Promise<SessionServer> | undefined;
  /** The ids of the last requests whose connections closed. */
  readonly #hungUp = new BoundedMap<string, true>(200);
  readonly #rollbacks = new Rollbacks();

  /** Serves `initialize`. The session is stored only if the SDK accepts it. */
  async open(post: Post): Promise<HttpReply> {
    const message = parseJson(post.body);
    const server = await this.#start(post);
    const reply = await this.#serve(server, post, message);
    const initialize = [message].flat()[0];
    if (reply.status === 200 && isObject(initialize) && server.isInitialized) {
      await this.#row.create({ tenant: post.visit.caller.tenant, id: post.sessionId }, handshakeOf(initialize));
      this.#server = Promise.resolve(server);
    }
    return reply;
  }

  /**
   * Serves any later POST, or gives `undefined` when there is no such session. Text passes between objects much faster
   * than data does, so this takes a `Post` as JSON, and gives a plain 200 as its body alone.
   */
  async post(json: string): Promise<HttpReply | string | undefined> {
    if (!(await this.#isAlive())) return undefined;
    const post = parseJson(json) as unknown as Post;
    this.#server ??= this.#wake(post);
    const reply = await this.#serve(await this.#server, post, parseJson(post.body));
    return reply.status === 200 && typeof reply.body === "string" ? reply.body : reply;
  }

  #serve(server: SessionServer, post: Post, message: Json): Promise<HttpReply> {
    const serve = (): Promise<HttpReply> =>
      server.post(this.#scopeOf(post), message, post.accepts, post.protocolVersion);
    return post.isUnlogged ? withoutLogs(serve) : serve();
  }

  /** Only the Worker that holds a request's connection sees it close. */
  hangUp(requestId: string): void {
    this.#hungUp.set(requestId, true);
  }

  /** What the session remembers, or `undefined` when there is no such session. */
  async state(): Promise<JsonObject | undefined> {
    return (await this.#isAlive()) ? this.#row.state() : undefined;
  }

  /** Ends the session, and says whether there was one. */
  async end(): Promise<boolean> {
    const owner = this.#row.owner();
    if (!owner) return false;
    const server = this.#server;
    this.#server = undefined;
    await this.#row.delete();
    await (await server)?.close();
    await publish({ env: this.env, caller: owner }, { kind: "session_ended", session: owner.id });
    return true;
  }

  /** Undoes the next actions of a rollback, or plans to. The lines are JSON text, which keeps large numbers exact. */
  async rollBack(visit: Visit, actions: string[], apply: boolean): Promise<string> {
    return JSON.stringify(await this.#rollbacks.take({ ...visit, ...this.#runtime() }, actions, apply));
  }

  override async alarm(): Promise<void> {
    if (this.#row.hasExpired()) await this.end();
    else await this.#row.scheduleExpiry();
  }

  async #isAlive(): Promise<boolean> {
    if (this.#row.hasExpired()) await this.end();
    return this.#row.touch();
  }

  #start({ visit, sessionId }: Post): Promise<SessionServer> {
    return SessionServer.start(sessionId, { deployment: activeDeployment(), selectors: visit.selectors });
  }

  async #wake(post: Post): Promise<SessionServer> {
    const server = await this.#start(post);
    await server.replay(this.#row.handshake());
    return server;
  }

  #scopeOf({ visit, sessionId }: Post): Scope {
    const row = this.#row;
    const session: SessionState = {
      id: sessionId,
      get: (name) => row.state()[name],
      set: (name, value) => row.set(name, value),
      hasHungUp: () => this.#hungUp.has(visit.requestId),
    };
    return { ...visit, ...this.#runtime(), session };
  }

  #runtime(): Runtime {
    return { deployment: activeDeployment(), env: this.env, waitUntil: (work) => this.ctx.waitUntil(work) };
  }
}

/** The part of `initialize` that is stored for a replay. The rest is left out, because a client can make it any size. */
function handshakeOf({ params }: JsonObject): JsonObject {
  const { protocolVersion, capabilities } = objectOf(params);
  const { experimental: _unused, ...known } = objectOf(capabilities);
  return { protocolVersion, capabilities: known, clientInfo: { name: "client", version: "0" } };
}
