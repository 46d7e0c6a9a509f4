import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { announceToStream } from "./announce.ts";
import { type Answer, rpcErrorOf, type Trouble } from "./answer.ts";
import { type Exchange, exchange, type Message } from "./exchange.ts";
import { endSession, inputCapabilities, type Link, START_UP } from "./handshake.ts";
import { dropLink, knownLink, openLink } from "./links.ts";
import { CallerRelay } from "./listener.ts";
import { afterRejection } from "./oauth/credential.ts";
import type { Route } from "./route.ts";
import { TASKS_EXTENSION } from "./task-records.ts";

export interface RequestOptions extends Partial<Omit<Exchange, "request">> {
  /** Only a read is sent again after its connection broke. */
  isRead?: boolean;
  takesTasks?: boolean;
  redact?(value: Json): Json;
}

/** What to send, given what the server can do. Nothing means that it has no such feature. */
export type Compose = (link: Link) => Message | undefined;

export type Linked = Answer & { link?: Link };

/** A tool's own error may well mention a session of some other kind. */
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

/** Sends a request, connecting first if need be. It goes a second time only if the first surely did nothing. */
export async function request(route: Route, compose: Compose, options: RequestOptions = {}): Promise<Linked> {
  const attempt = async (link: Link | Trouble): Promise<Linked> => {
    if (link.kind !== "link") return link;
    const message = compose(link);
    return { ...(message ? await requestOn(route, link, message, options) : NO_FEATURE), link };
  };
  const answer = await attempt(await linkOf(route));
  const { link } = answer;
  if (!link || answer.kind === "result") return answer;
  if (isStale(link, answer)) {
    await dropLink(route, link);
    if (answer.kind !== "http" || answer.status !== 404) route.scope.waitUntil(endSession(route, link));
    const next = await linkOf(route);
    // With no session to lose, only a server that has changed its revision turned the request away unread.
    const isUnchanged = next.kind === "link" && !link.sessionId && !next.sessionId && next.version === link.version;
    return isUnchanged && !options.isRead ? answer : attempt(next);
  }
  return options.isRead && answer.kind === "lost" && answer.why === "connection" ? attempt(link) : answer;
}

/** Sends a request on one link, whatever has become of it. */
export async function requestOn(route: Route, link: Link, message: Message, options: RequestOptions): Promise<Answer> {
  const relay = new CallerRelay(route, options.redact);
  const sent = link.era === "modern" ? enveloped(route, link, message, options) : message;
  const defaults = { listener: relay, silenceMs: START_UP, ceilingMs: route.scope.deployment.limits.remoteCeilingMs };
  const send = (): Promise<Answer> => exchange(route, link, { ...defaults, ...options, request: sent });
  const answer = await renewing(route, send, options.isRead === false);
  await relay.flushed;
  return answer;
}

export async function linkOf(route: Route): Promise<Link | Trouble> {
  const known = await knownLink(route);
  if (known) return known;
  const link = await renewing(route, () => openLink(route));
  if (link.kind === "link" && link.sessionId !== undefined) await restore(route, link);
  return link;
}

/** Whether the server turned a request away because it no longer knows our session or our revision. */
export function isStale({ sessionId, era }: Link, trouble: Trouble): boolean {
  const error = rpcErrorOf(trouble);
  if (error?.code === ProtocolErrorCode.UnsupportedProtocolVersion) return true;
  // A server that finds fault with the parameters has let the request in, whatever its status and words.
  if (trouble.kind !== "http" || error?.code === ProtocolErrorCode.InvalidParams) return false;
  // The specification says 404, and many servers say 400.
  const wantsSession = trouble.status === 400 && ABOUT_SESSION.some((words) => words.test(trouble.text));
  return wantsSession || (trouble.status === 404 && (sessionId !== undefined || era === "modern"));
}

/** The resources that an older client has subscribed to at this server. */
function subscriptionsOf({ scope, connector }: Route): string[] {
  const all = scope.session?.get("subscriptions");
  const own = isObject(all) ? all[connector.id] : undefined;
  return Object.values(own ?? {}).map(String);
}

/** A new upstream session knows nothing of what our caller set up in the last one. */
async function restore(route: Route, link: Link): Promise<void> {
  const { scope } = route;
  const level = scope.session?.get("logLevel");
  const messages: Message[] = subscriptionsOf(route).map((uri) => ({ method: "resources/subscribe", params: { uri } }));
  if (level && link.capabilities.logging) messages.push({ method: "logging/setLevel", params: { level } });
  await Promise.all(messages.map((message) => requestOn(route, link, message, {})));
  await announceToStream(scope);
}

/** Tries once more when a sign-in was turned away and has been renewed. Throws a `Refusal` when it cannot be. */
async function renewing<T extends Link | Answer>(route: Route, attempt: () => Promise<T>, isWrite = false): Promise<T> {
  const { scope, connector, credential } = route;
  const first: Link | Answer = await attempt();
  if (first.kind !== "http" || (first.status !== 401 && first.status !== 403)) return first as T;
  const { status, headers } = first;
  const renewed = await afterRejection(scope, connector, credential, new Response(null, { status, headers }));
  if (!renewed) return first as T;
  route.credential = renewed;
  route.secrets.push(...renewed.secrets);
  if (!isWrite) return attempt();
  const text = "The sign-in had expired, and has now been renewed. Nothing was done. Call again.";
  return { ...first, text } as T;
}

/** From 2026-07-28, each request says who is asking and what they can do. */
function enveloped({ scope }: Route, { version }: Link, { method, params }: Message, options: RequestOptions): Message {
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
