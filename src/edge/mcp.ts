import { isJsonContentType, isLegacyRequest, PROTOCOL_VERSION_META_KEY } from "@modelcontextprotocol/server";
import type { Client, Deployment, Visit } from "../core/scope.ts";
import { isUnlogged } from "../core/unlogged.ts";
import { randomHex } from "../lib/crypto.ts";
import { isObject, type Json, nestsDeeperThan, objectOf, toText, tryParseJson } from "../lib/json.ts";
import { valueAt } from "../lib/paths.ts";
import { acceptsOf, type HttpReply, responseOf } from "../mcp/http-reply.ts";
import { serveListen, serveSessionStream } from "../mcp/listen.ts";
import { releaseRemotes } from "../mcp/relay/remotes.ts";
import { inSession, isUpstreamAnswer, relayAnswer } from "../mcp/relay/session-watch.ts";
import type { Post, Session } from "../mcp/session.ts";
import { serveStateless } from "../mcp/stateless.ts";
import { isFixedRead } from "../pipeline/find.ts";
import { arrivalsFrom } from "../state/directory-stubs.ts";
import { type Stub, stubOf, withRetries } from "../state/stub.ts";
import { authenticate } from "./auth/authenticate.ts";
import { presentedKey } from "./auth/presented-key.ts";
import { scopeOf, visitOf } from "./auth/visit.ts";
import { type Arrival, addressOf } from "./http/arrival.ts";
import { readText } from "./http/body.ts";
import { ParseError } from "./http/errors.ts";
import { HttpError, tooMany } from "./http/http-error.ts";
import { selectorsOf } from "./selectors.ts";

const LARGEST_HANDSHAKE = 100_000;
const REPEATABLE = new Set<keyof Session>(["state", "hangUp"]);

/** Streamable HTTP: decides who is calling, and which protocol generation serves them. */
export async function serveMcp(arrival: Arrival, keyInPath: string | undefined): Promise<Response> {
  const { method } = arrival.request;
  if (method !== "POST" && method !== "GET" && method !== "DELETE")
    throw notAllowed("Use POST, GET or DELETE.", "GET, POST, DELETE");
  const caller = await authenticate(arrival, presentedKey(arrival, keyInPath));
  const visit = visitOf(arrival, caller, selectorsOf(arrival));
  const sessionId = arrival.request.headers.get("mcp-session-id") ?? undefined;
  if (method === "POST") return post(arrival, visit, sessionId);
  if (sessionId === undefined) throw notAllowed(`${method} needs an Mcp-Session-Id. Send requests with POST.`, "POST");

  const session = sessionOf(arrival, visit, sessionId);
  if (method === "DELETE") {
    if (!(await session.end())) throw noSession();
    await releaseRemotes(inSession(scopeOf(arrival, visit), sessionId));
    return new Response(null, { status: 200 });
  }
  if (!(await session.state())) throw noSession();
  if (/^application\/json$/i.test(arrival.request.headers.get("accept") ?? ""))
    throw notAllowed("GET gives only an event stream.", "POST, DELETE");
  return serveSessionStream(scopeOf(arrival, visit), sessionId, () => sessionOf(arrival, visit, sessionId).state());
}

async function post(arrival: Arrival, visit: Visit, sessionId: string | undefined): Promise<Response> {
  const { request, env, deployment } = arrival;
  const [text, body] = await readMessage(arrival);
  const accepts = acceptsOf(request.headers.get("accept"));
  const stateless = async (generation: Client["generation"]): Promise<Response> =>
    responseOf(await serveStateless({ scope: scopeOf(arrival, visit), generation }, request, body, accepts), accepts);
  if (await isModern(request, body)) {
    if (isMethod(body, "subscriptions/listen")) return serveListen(scopeOf(arrival, visit), request, body);
    return stateless("modern");
  }

  const message = {
    visit,
    body: text,
    accepts,
    protocolVersion: request.headers.get("mcp-protocol-version") ?? undefined,
    isUnlogged: isUnlogged(),
  };
  if ([body].flat().some((each) => isMethod(each, "initialize"))) {
    if (text.length > LARGEST_HANDSHAKE)
      throw new HttpError(413, `initialize is over the limit of ${LARGEST_HANDSHAKE} characters.`);
    const wait = await arrivalsFrom(env, addressOf(arrival)).arrive("session", deployment.limits.newSessionsPerMinute);
    if (wait !== undefined) throw tooMany("new sessions", wait);
    return withRetries(async () => {
      const id = randomHex(16);
      const reply = await sessionOf(arrival, visit, id).open({ ...message, sessionId: id });
      return responseOf(reply, accepts, reply.status === 200 ? { "mcp-session-id": id } : {});
    });
  }
  if (sessionId === undefined) return stateless("legacy");
  if (isUpstreamAnswer(body)) {
    if (!(await sessionOf(arrival, visit, sessionId).state())) throw noSession();
    await relayAnswer(inSession(scopeOf(arrival, visit), sessionId), body);
    return new Response(null, { status: 202 });
  }
  const hangUp = (): void => arrival.waitUntil(sessionOf(arrival, visit, sessionId).hangUp(visit.requestId));
  const changesNothing = onlyAsks(deployment, body);
  // A hang-up matters only for a write, whose result is then kept for its retry.
  const signal = changesNothing ? undefined : request.signal;
  signal?.addEventListener("abort", hangUp);
  const send = (): Promise<HttpReply | string | undefined> =>
    sessionOf(arrival, visit, sessionId).post(JSON.stringify({ ...message, sessionId } satisfies Post));
  const answer = await (changesNothing ? withRetries(send) : send());
  if (answer === undefined) throw noSession();
  const reply = typeof answer === "string" ? { status: 200, body: answer } : answer;
  if (typeof reply.body === "string") signal?.removeEventListener("abort", hangUp);
  return responseOf(reply, accepts, { "mcp-session-id": sessionId });
}

async function readMessage(arrival: Arrival): Promise<[text: string, body: Json]> {
  const { nesting } = arrival.deployment.limits;
  const text = await readText(arrival);
  if (!isJsonContentType(arrival.request.headers.get("content-type")))
    throw new HttpError(415, "Content-Type must be application/json.");
  if (nestsDeeperThan(text, nesting))
    throw new HttpError(400, `The request nests deeper than the limit of ${nesting}.`);
  const body = tryParseJson(text);
  if (body === undefined) throw new ParseError("The request's body is not valid JSON.");
  if (!isObject(body) && !(Array.isArray(body) && body.length > 0))
    throw new HttpError(400, "The request's body is not a JSON-RPC message.");
  return [text, body];
}

/**
 * Whether a request belongs to the 2026 generation. The SDK's classifier is slow, so a call whose header and body agree
 * on the generation skips it. That accepts nothing: the request is still checked in full by whichever path serves it.
 */
async function isModern(request: Request, body: Json): Promise<boolean> {
  const claimed = valueAt(body, ["params", "_meta", PROTOCOL_VERSION_META_KEY]);
  const header = request.headers.get("mcp-protocol-version") ?? "";
  if (isMethod(body, "tools/call") && claimed === header) return true;
  if (isMethod(body, "tools/call") && claimed === undefined && header.startsWith("2025-")) return false;
  return !(await isLegacyRequest(request, body));
}

function sessionOf({ env }: Arrival, { caller }: Visit, id: string): Stub<Session> {
  if (!/^[\da-f]{32}$/.test(id)) throw noSession();
  return stubOf<Session>(env.SESSION, `${id} ${caller.tenant}`, REPEATABLE);
}

/** Whether a message surely changes nothing, and so may be served twice. */
function onlyAsks(deployment: Deployment, message: Json): boolean {
  const { method, params } = objectOf(message);
  if (method !== "tools/call")
    return typeof method === "string" && /^(?:ping|notifications\/.*|.*\/(?:list|read)|prompts\/get)$/.test(method);
  const { name } = objectOf(params);
  // What the lean surface's `call` reaches depends on the session's mount, which is not known here.
  return name === "search" || name === "status" || isFixedRead(deployment, toText(name));
}

function isMethod(message: Json, method: string): boolean {
  return isObject(message) && message.method === method;
}

function noSession(): HttpError {
  return new HttpError(404, "Session not found. Send initialize to start a new one.");
}

function notAllowed(message: string, allow: string): HttpError {
  return new HttpError(405, `Method not allowed. ${message}`, { allow });
}
