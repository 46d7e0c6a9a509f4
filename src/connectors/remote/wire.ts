import type { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Refusal } from "../../core/refusal.ts";
import type { Trace } from "../../core/scope.ts";
import { type BodyRoom, readAtMost } from "../../lib/body.ts";
import { SECOND } from "../../lib/time.ts";
import type { ClientSdk } from "../client-sdk.ts";
import type { Credential } from "../credential.ts";
import { connectorHeaders } from "../headers.ts";
import { redirectTarget } from "../http.ts";
import { signed } from "../sign.ts";
import { BROKEN, type Trouble, unusable } from "./answer.ts";
import type { CookieJar } from "./cookie-jar.ts";
import { SessionCookies } from "./cookies.ts";
import { announcesEndpoint, OLD_TRANSPORT, opensOldStream } from "./old-transport.ts";
import type { Peer } from "./peer.ts";

/** Where a server is, with the protocol revision and session id that a handshake has settled, if there has been one. */
export interface Address {
  url: string;
  version?: string;
  sessionId?: string;
  /** The cookies of a handshake that has not finished. Afterwards they are the session's, and are kept in the tenant. */
  jar?: CookieJar;
}

export const TOO_OLD = unusable(`The upstream ${OLD_TRANSPORT}.`);

const LARGEST_ERROR = 100_000;
const MOST_REDIRECTS = 3;
const KEPT_BYTES = 500_000;
const KEPT_CHUNKS = 32;

/** Resuming a broken stream asks for the rest of a reply. It never sends the request again. */
const RESUMING = {
  initialReconnectionDelay: SECOND / 4,
  reconnectionDelayGrowFactor: 2,
  maxReconnectionDelay: 5 * SECOND,
  maxRetries: 2,
};

/** A connector's headers with its credential's, which outrank them. Where both have cookies, all are sent. */
export function withCredential(configured: Record<string, string>, credential: Credential): Headers {
  const headers = new Headers(configured);
  const nameOf = (pair: string): string | undefined => pair.split("=")[0];
  const own = credential.headers.cookie?.split(/;\s*/) ?? [];
  const others = (headers.get("cookie")?.split(/;\s*/) ?? []).filter((pair) => !own.map(nameOf).includes(nameOf(pair)));
  for (const [name, value] of Object.entries(credential.headers)) headers.set(name, value);
  if (own.length > 0) headers.set("cookie", [...own, ...others].filter(Boolean).join("; "));
  return headers;
}

/**
 * Makes the SDK's transport with a fetch of our own, which adds the credential and cookies, follows no redirect to
 * another origin, and limits how much it reads.
 */
export class Wire {
  /** The server's URL, after any redirects that the handshake followed. */
  url: string;
  /** What went wrong with the last HTTP request. The SDK's own errors say less. */
  trouble: Trouble | undefined;
  /** Whether the last reply was an event stream. */
  streaming = false;
  /** Whether the last request asked which revisions the server speaks. */
  isProbing = false;
  /** Called when a reply is given up on before its end. `trouble` says why. */
  onAbandoned: (() => void) | undefined;
  /** Called when a reply's body has ended or broken. */
  onEnd: (() => void) | undefined;
  readonly #peer: Peer;
  readonly #address: Address;
  readonly #trace: Trace | undefined;
  readonly #room: BodyRoom | undefined;
  #hasSigned = false;
  #unparsedBytes = 0;
  #received: Uint8Array[] = [];
  #receivedBytes = 0;

  /** `trace` is that of the request's own span, if it has one. `room` is where a large message waits to be read. */
  constructor(peer: Peer, address: Address, trace?: Trace, room?: BodyRoom) {
    this.#room = room;
    this.#trace = trace;
    this.#peer = peer;
    this.#address = address;
    this.url = address.url;
  }

  transport(sdk: ClientSdk): StreamableHTTPClientTransport {
    return new sdk.StreamableHTTPClientTransport(new URL(this.url), {
      fetch: (_url, init) => this.#fetch(init ?? {}),
      sessionId: this.#address.sessionId,
      protocolVersion: this.#address.version,
      reconnectionOptions: RESUMING,
      // With this setting the SDK does nothing about redirects, so that `#follow` decides.
      redirectPolicy: "follow",
    });
  }

  /**
   * Restarts the count of bytes. The size limit applies to each message, because a stream may carry any number of them.
   */
  messageArrived(): void {
    this.#unparsedBytes = 0;
    if (this.#receivedBytes < KEPT_BYTES) return;
    // The last chunks may hold the start of the next message.
    this.#received = this.#received.slice(-KEPT_CHUNKS);
    this.#receivedBytes = 0;
  }

  /** The text of the reply so far. For a long stream, only the latest messages are kept. */
  text(): string {
    const decoder = new TextDecoder();
    return this.#received.map((chunk) => decoder.decode(chunk, { stream: true })).join("");
  }

  /** Whether nothing can have left yet, because the connector's `sign` hook has not finished. */
  get awaitsSignature(): boolean {
    return this.#peer.connector.config.sign !== undefined && !this.#hasSigned;
  }

  /** Whether a GET opens a stream of the old HTTP+SSE transport. It never rejects. */
  async opensOldStream(signal: AbortSignal): Promise<boolean> {
    const init = { method: "GET", headers: { accept: "text/event-stream" }, signal };
    return this.#follow(init)
      .then(opensOldStream)
      .catch(() => false);
  }

  get #isHandshake(): boolean {
    return this.#address.version === undefined;
  }

  async #fetch(init: RequestInit): Promise<Response> {
    // The SDK opens a GET stream after every handshake. Nothing would read it once this request ends, so it is refused
    // here.
    if (this.#isHandshake && init.method === "GET") return new Response(null, { status: 405 });
    this.trouble = BROKEN;
    this.isProbing = new Headers(init.headers).get("mcp-method") === "server/discover";
    const response = await this.#follow(init);
    const { status, headers, body } = response;
    if (!response.ok) {
      const text = new TextDecoder().decode((await readAtMost(body, LARGEST_ERROR)) ?? new Uint8Array());
      this.trouble = { kind: "http", status, headers, text };
      return new Response(text || null, { status, headers });
    }
    this.trouble = undefined;
    // Some older servers answer 202 to a method that they do not know. The SDK would wait for a result, so it is given
    // a 400.
    if (this.isProbing && status === 202) return new Response(body, { status: 400 });
    this.streaming = body !== null && /^text\/event-stream/i.test(headers.get("content-type") ?? "");
    return new Response(body && this.#bounded(body), { status, headers });
  }

  /** Only a handshake follows a redirect, within the origin. Later requests use its URL, so none is sent twice. */
  async #follow(init: RequestInit): Promise<Response> {
    for (let hops = 0; ; hops++) {
      const response = await this.#send(init);
      const keepsBody = response.status === 307 || response.status === 308;
      const next = this.#isHandshake && keepsBody && hops < MOST_REDIRECTS && redirectTarget(response, this.url);
      if (!next || next.origin !== new URL(this.url).origin) return response;
      await response.body?.cancel();
      for (const { name } of this.#peer.credential.query ?? []) next.searchParams.delete(name);
      this.url = next.href;
    }
  }

  async #send(init: RequestInit): Promise<Response> {
    const { scope, connector, credential, secrets } = this.#peer;
    const headers = withCredential({ ...connectorHeaders(connector.config, scope), ...this.#trace }, credential);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    const { jar } = this.#address;
    const kept = new SessionCookies(this.#peer, this.#address);
    (jar ?? (await kept.jar())).addTo(headers, this.url, secrets);
    const response = await this.#signAndSend(init, headers);
    if (jar) jar.take(response.headers, secrets);
    else await kept.take(response.headers);
    return response;
  }

  async #signAndSend({ method, body, signal }: RequestInit, headers: Headers): Promise<Response> {
    const { connector, credential, secrets, send } = this.#peer;
    const url = new URL(this.url);
    for (const { name, value } of credential.query ?? []) url.searchParams.set(name, value);
    if (!connector.config.sign) return send(url.href, { method, headers, body, signal, redirect: "manual" });

    // The transport sends nothing but JSON text.
    const plain = {
      url: url.href,
      method: method ?? "GET",
      headers: Object.fromEntries(headers),
      body: body as string,
    };
    const { url: target, ...init } = await signed(connector.config, plain, {
      key: credential.key,
      secrets,
      signal,
    }).catch((error: Refusal) => {
      this.trouble = { kind: "lost", why: "unsigned", message: error.message, unsent: true };
      throw error;
    });
    this.#hasSigned = true;
    return send(target, { ...init, signal, redirect: "manual" });
  }

  #bounded(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const { replyBytes } = this.#peer.scope.deployment.limits;
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
      transform: async (chunk, controller) => {
        this.#unparsedBytes += chunk.length;
        this.#received.push(chunk);
        this.#receivedBytes += chunk.length;
        // Some servers of the old transport open their stream whatever the method, and would never answer on it.
        const isOld = this.#isHandshake && this.#received.length <= KEPT_CHUNKS && announcesEndpoint(this.text());
        if (!isOld && this.#unparsedBytes <= replyBytes) {
          // The wait ends in failure only when the exchange is over, by its own time limit.
          await this.#room?.(this.#unparsedBytes, false);
          return controller.enqueue(chunk);
        }
        this.trouble = isOld
          ? TOO_OLD
          : unusable(`The upstream's reply was over the limit of ${replyBytes} bytes, and was dropped.`);
        this.onAbandoned?.();
        controller.terminate();
      },
    });
    // The last messages are still on their way through the SDK's parser, so `onEnd` is called a moment later.
    const ended = (): void => void (this.onEnd && setTimeout(this.onEnd, 10));
    body.pipeTo(writable).then(ended, ended);
    return readable;
  }
}
