import { DurableObject } from "cloudflare:workers";
import type { McpServer } from "@modelcontextprotocol/server";
import { activeDeployment } from "../core/active.ts";
import type { Env } from "../core/env.ts";
import type { Scope, SessionState, Visit } from "../core/scope.ts";
import { isObject, type Json, type JsonObject, objectOf, parseJson } from "../lib/json.ts";
import { publish } from "../state/events.ts";
import { SessionRow } from "../state/session-row.ts";
import { type Accepts, type Answer, requestForTransport } from "./answer.ts";
import { createServer } from "./server.ts";
import { SessionTransport } from "./session-transport.ts";

/** One POST. The caller's key is in `visit`, as an argument and not a header, because headers can reach logs. */
export interface Post {
  visit: Visit;
  sessionId: string;
  body: string;
  accepts: Accepts;
  protocolVersion?: string;
}

interface Running {
  server: McpServer;
  transport: SessionTransport;
}

/**
 * One older client's session. Its name includes its tenant, so another tenant's key reaches an empty object. It stores
 * the handshake and replays it on waking, and it holds no stream between requests.
 */
export class Session extends DurableObject<Env> {
  readonly #row = new SessionRow(this.ctx.storage);
  #running: Promise<Running> | undefined;

  async open(post: Post): Promise<Answer> {
    const message = parseJson(post.body);
    const running = await this.#start(post);
    const answer = await this.#handle(running, post, message);
    const initialize = [message].flat()[0];
    if (answer.status === 200 && isObject(initialize) && running.server.server.getClientVersion()) {
      await this.#row.create({ tenant: post.visit.caller.tenant, id: post.sessionId }, handshakeOf(initialize));
      this.#running = Promise.resolve(running);
    }
    return answer;
  }

  /** `undefined` when there is no such session. */
  async post(post: Post): Promise<Answer | undefined> {
    if (!(await this.#isAlive())) return undefined;
    this.#running ??= this.#wake(post);
    return this.#handle(await this.#running, post, parseJson(post.body));
  }

  /** What the session remembers, or `undefined` when there is no such session. */
  async state(): Promise<JsonObject | undefined> {
    return (await this.#isAlive()) ? this.#row.state() : undefined;
  }

  /** Says whether there was a session to end. */
  async end(): Promise<boolean> {
    const owner = this.#row.owner();
    if (!owner) return false;
    const running = this.#running;
    this.#running = undefined;
    await this.#row.delete();
    await (await running)?.server.close();
    await publish({ env: this.env, caller: owner }, { kind: "session_ended", session: owner.id });
    return true;
  }

  override async alarm(): Promise<void> {
    if (this.#row.hasExpired()) await this.end();
    else await this.#row.scheduleExpiry();
  }

  async #isAlive(): Promise<boolean> {
    if (this.#row.hasExpired()) await this.end();
    return this.#row.touch();
  }

  async #start({ visit, sessionId }: Post): Promise<Running> {
    const transport = new SessionTransport(sessionId);
    const server = createServer({ deployment: activeDeployment(), selectors: visit.selectors });
    await server.connect(transport);
    return { server, transport };
  }

  async #wake(post: Post): Promise<Running> {
    const running = await this.#start(post);
    const parsedBody = { jsonrpc: "2.0", id: "wake", method: "initialize", params: this.#row.handshake() };
    await (await running.transport.handleRequest(requestForTransport({}), { parsedBody })).text();
    return running;
  }

  #handle(
    { transport }: Running,
    { visit, sessionId, protocolVersion, accepts }: Post,
    message: Json,
  ): Promise<Answer> {
    const row = this.#row;
    const session: SessionState = {
      id: sessionId,
      get: (name) => row.state()[name],
      set: (name, value) => row.set(name, value),
    };
    const scope: Scope = {
      ...visit,
      deployment: activeDeployment(),
      env: this.env,
      session,
      waitUntil: (work) => this.ctx.waitUntil(work),
    };
    return transport.post(message, { scope, streams: accepts.stream }, accepts, protocolVersion);
  }
}

/** Only what a replay needs. The client's `_meta` and its description of itself can be of any size. */
function handshakeOf({ params }: JsonObject): JsonObject {
  const { protocolVersion, capabilities } = objectOf(params);
  const { experimental: _unused, ...known } = objectOf(capabilities);
  return { protocolVersion, capabilities: known, clientInfo: { name: "client", version: "0" } };
}
