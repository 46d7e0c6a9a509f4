import { programOf } from "../../core/config/local.ts";
import { logFault } from "../../core/log.ts";
import { Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { READY_WITHIN } from "./announce.ts";
import { storedLink } from "./links.ts";
import { marked } from "./local.ts";
import { hearNews, type NewsOptions } from "./news.ts";
import type { Peer } from "./peer.ts";

/** What a client's open stream wants to hear from one server. The watch ends when `signal` is aborted. */
export interface Watch extends Pick<NewsOptions, "signal" | "onEvent" | "onQuestion"> {
  /** The resources whose updates are wanted, by the server's URIs. It is asked whenever `listen` opens a stream. */
  uris(): string[];
  /** Asked before `listen` opens a stream. If it says no, nothing is sent to the server. */
  isAllowed(): Promise<boolean>;
}

interface OpenStream {
  controller: AbortController;
  /** The upstream session that the stream belongs to, once the server has accepted it. */
  sessionId?: string;
}

/** Holds at most one stream to a server, on behalf of one stream that a client holds to us. */
export class Watcher {
  readonly #scope: Pick<ConnectorAccess, "session" | "requestId">;
  readonly #findPeer: () => Promise<Peer>;
  readonly #watch: Watch;
  #stream: OpenStream | undefined;

  constructor(scope: Pick<ConnectorAccess, "session" | "requestId">, findPeer: () => Promise<Peer>, watch: Watch) {
    this.#scope = scope;
    this.#findPeer = findPeer;
    this.#watch = watch;
  }

  /**
   * Opens the stream, and resolves once the server is listening or plainly will not be soon. Call it again when the
   * client's subscriptions or upstream session may have changed. In a session, it throws a `Refusal` when the caller
   * has no credential for the server.
   */
  async listen(): Promise<void> {
    const sessionId = this.#scope.session && (await storedLink(await this.#findPeer()))?.sessionId;
    // An upstream session allows one stream and keeps its own subscriptions, so a stream that it has is left open.
    if (sessionId !== undefined && this.#stream?.sessionId === sessionId) return;
    this.#stream?.controller.abort();
    const stream: OpenStream = { controller: new AbortController() };
    this.#stream = stream;
    const { promise: ready, resolve } = Promise.withResolvers<void>();
    setTimeout(resolve, READY_WITHIN);
    this.#run(stream, resolve)
      .catch((error: unknown) => error instanceof Refusal || logFault("watch", error, this.#scope.requestId))
      .finally(resolve);
    await ready;
  }

  async #run(stream: OpenStream, onReady: () => void): Promise<void> {
    const { signal, onEvent, onQuestion, uris, isAllowed } = this.#watch;
    if (!(await isAllowed())) return;
    const [peer, wanted] = [await this.#findPeer(), uris()];
    const startsNothing = programOf(peer.connector.config) && wanted.length === 0;
    await hearNews(startsNothing ? { ...peer, send: marked(peer.send, "listening") } : peer, {
      uris: wanted,
      signal: AbortSignal.any([stream.controller.signal, signal]),
      onEvent,
      onQuestion,
      onReady(sessionId?: string): void {
        stream.sessionId = sessionId;
        onReady();
      },
    });
  }
}
