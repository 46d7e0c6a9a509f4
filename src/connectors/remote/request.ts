import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { programOf } from "../../core/config/local.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { clientSdk } from "../client-sdk.ts";
import { neverArrived, WAS_RENEWED } from "../http.ts";
import { announceToStream } from "./announce.ts";
import { type Answer, rpcErrorOf, type Trouble } from "./answer.ts";
import { SessionCookies } from "./cookies.ts";
import { type Exchange, exchange, type Message } from "./exchange.ts";
import { endSession, inputCapabilities, type Link, START_UP } from "./handshake.ts";
import { dropLink, knownLink, openLink } from "./links.ts";
import { CallerRelay } from "./listener.ts";
import type { Peer } from "./peer.ts";
import { TASKS_EXTENSION } from "./task-records.ts";

export interface RequestOptions extends Partial<Omit<Exchange, "request">> {
  /** Only a read is sent again after its connection broke. */
  isRead?: boolean;
  takesTasks?: boolean;
  redact?(value: Json): Json;
}

/**
 * Builds the message to send, once the server's capabilities are known. `undefined` means that the server lacks the
 * feature.
 */
type Compose = (link: Link) => Message | undefined;

/** An answer, with the link that the request was sent on. There is no link when the handshake failed. */
export type Linked = Answer & { link?: Link };

/**
 * Wordings by which a 400 says that the MCP session is unknown. They are specific, because a tool's own error may
 * mention some other kind of session.
 */
const ABOUT_SESSION = [
  /session[ _-]?id|not initialized|protocol version/i,
  /(valid|unknown|missing|expired|stale|no|no such|no active|bad|mcp)[ _-]session/i,
  /session.{0,80}(not.found|not exist|no longer|expired|terminated|closed|invalid|unknown|missing|required)/i,
];
const NO_FEATURE: Answer = {
  kind: "error",
  code: ProtocolErrorCode.MethodNotFound,
  message: "Method not found",
  unsent: true,
};

/**
 * Sends a request, after a handshake if there is no link yet. A write is sent a second time only if the first surely
 * did nothing.
 */
export async function request(peer: Peer, compose: Compose, options: RequestOptions = {}): Promise<Linked> {
  const attempt = async (link: Link | Trouble): Promise<Linked> => {
    if (link.kind !== "link") return link;
    const message = compose(link);
    // The round before may have been served by another isolate.
    if (message?.params?.requestState !== undefined || message?.params?.inputResponses !== undefined)
      await new SessionCookies(peer, link).reread();
    return { ...(message ? await requestOn(peer, link, message, options) : NO_FEATURE), link };
  };
  let answer = await attempt(await linkOf(peer));
  const { link } = answer;
  if (!link) return answer;
  const cookies = new SessionCookies(peer, link);
  // The session may be alive on the node that another isolate's newer cookie leads to.
  if (answer.kind !== "result" && isStale(link, answer) && (await cookies.reread()) && link.sessionId !== undefined)
    answer = await attempt(link);
  if (answer.kind === "result") return answer;
  if (isStale(link, answer)) {
    await dropLink(peer, link);
    const isGone = link.sessionId === undefined || (answer.kind === "http" && answer.status === 404);
    if (isGone) await cookies.forget();
    else peer.scope.waitUntil(endSession(peer, link));
    const next = await linkOf(peer);
    // If there was no session and the revision is unchanged, the link was not the cause. The server may have acted on
    // the request, so a write is not sent again.
    const isUnchanged = next.kind === "link" && !link.sessionId && !next.sessionId && next.version === link.version;
    return isUnchanged && !options.isRead ? answer : attempt(next);
  }
  const isPassing =
    answer.kind === "http" ? neverArrived(answer.status) : answer.kind === "lost" && answer.why === "connection";
  return options.isRead && isPassing ? attempt(link) : answer;
}

/** Sends a request on the given link, and opens no new link if the server has forgotten that one. */
export async function requestOn(peer: Peer, link: Link, message: Message, options: RequestOptions): Promise<Answer> {
  const relay = new CallerRelay(peer, options.redact);
  const sent = link.era === "modern" ? enveloped(peer, link, message, options) : message;
  const defaults = { listener: relay, silenceMs: START_UP, ceilingMs: peer.scope.deployment.limits.remoteCeilingMs };
  const send = (): Promise<Answer> => exchange(peer, link, { ...defaults, ...options, request: sent });
  const answer = await renewing(peer, send, options.isRead === false);
  await relay.flushed;
  return answer;
}

export async function linkOf(peer: Peer): Promise<Link | Trouble> {
  const known = await knownLink(peer);
  if (known) return known;
  const link = await renewing(peer, () => openLink(peer));
  if (link.kind === "link" && link.sessionId !== undefined) await restore(peer, link);
  // A stream that only listens starts no program, so it is told that one is running now.
  else if (link.kind === "link" && programOf(peer.connector.config))
    await announceToStream(peer.scope, peer.scope.session?.id);
  return link;
}

/** Whether the server turned a request away because it no longer knows our session or our revision. */
export function isStale({ sessionId, era }: Link, trouble: Trouble): boolean {
  const error = rpcErrorOf(trouble);
  if (error?.code === ProtocolErrorCode.UnsupportedProtocolVersion) return true;
  // An error about the parameters shows that the server accepted the session, whatever its status and wording.
  if (trouble.kind !== "http" || error?.code === ProtocolErrorCode.InvalidParams) return false;
  // The specification says 404, and many servers say 400.
  const wantsSession = trouble.status === 400 && ABOUT_SESSION.some((words) => words.test(trouble.text));
  return wantsSession || (trouble.status === 404 && (sessionId !== undefined || era === "modern"));
}

/** The resources that an older client has subscribed to at this server. */
function subscriptionsOf({ scope, connector }: Peer): string[] {
  const all = scope.session?.get("subscriptions");
  const own = isObject(all) ? all[connector.id] : undefined;
  return Object.values(own ?? {}).map(String);
}

/**
 * Repeats the client's subscriptions and log level to a new upstream session, which knows nothing of the last one's.
 */
async function restore(peer: Peer, link: Link): Promise<void> {
  const { scope } = peer;
  const level = scope.session?.get("logLevel");
  const messages: Message[] = subscriptionsOf(peer).map((uri) => ({ method: "resources/subscribe", params: { uri } }));
  if (level && link.capabilities.logging) messages.push({ method: "logging/setLevel", params: { level } });
  await Promise.all(messages.map((message) => requestOn(peer, link, message, {})));
  await announceToStream(scope, scope.session?.id);
}

/**
 * Runs `attempt`, and renews the credential if the server rejects it. It then tries once more, except that a
 * write is left for the caller to repeat. For a read, it throws a `Refusal` when the token cannot be refreshed.
 */
async function renewing<T extends Link | Answer>(peer: Peer, attempt: () => Promise<T>, isWrite = false): Promise<T> {
  const { credential } = peer;
  const first: Link | Answer = await attempt();
  if (first.kind !== "http" || (first.status !== 401 && first.status !== 403)) return first as T;
  const { status, headers } = first;
  const challenge = (await clientSdk()).extractWWWAuthenticateParams(new Response(null, { status, headers }));
  if (challenge.error === "insufficient_scope" && credential.lacksScope)
    throw await credential.lacksScope(challenge.scope);
  if (status !== 401 || !credential.renew) return first as T;
  try {
    peer.credential = await credential.renew();
  } catch (error) {
    // A refusal would say that nothing was sent.
    if (error instanceof Refusal && isWrite) return { ...first, text: error.message } as T;
    throw error;
  }
  peer.secrets.push(...peer.credential.secrets);
  return isWrite ? ({ ...first, text: WAS_RENEWED } as T) : attempt();
}

/** Adds the `_meta` that every request carries from 2026-07-28: the revision, who is asking and what they can do. */
function enveloped({ scope }: Peer, { version }: Link, { method, params }: Message, options: RequestOptions): Message {
  const { catalog } = scope.deployment;
  const extensions = options.takesTasks ? { [TASKS_EXTENSION]: {} } : undefined;
  const _meta = {
    [PROTOCOL_VERSION_META_KEY]: version,
    [CLIENT_INFO_META_KEY]: { name: catalog.name, version: catalog.version },
    [CLIENT_CAPABILITIES_META_KEY]: { ...(inputCapabilities(scope.client) as JsonObject), extensions },
    [LOG_LEVEL_META_KEY]: scope.client?.logLevel === "debug" ? "debug" : "info",
    ...scope.trace,
  };
  return { method, params: { ...params, _meta } };
}
