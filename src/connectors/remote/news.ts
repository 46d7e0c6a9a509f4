import type { ServerEvent } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../lib/json.ts";
import { DAY, MINUTE, SECOND } from "../../lib/time.ts";
import type { Answer } from "./answer.ts";
import { eventOf, markChanged } from "./changes.ts";
import { exchange, type Listener, type Message } from "./exchange.ts";
import type { Link } from "./handshake.ts";
import { dropLink, openLink, storedLink } from "./links.ts";
import { CallerRelay, capabilityFor } from "./listener.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { isStale, linkOf, request, requestOn } from "./request.ts";

export interface NewsOptions {
  /** The resources whose updates are wanted. */
  uris: string[];
  signal: AbortSignal;
  /**
   * Takes a change to a list or a resource. `isShared` means that it came on the only stream of an upstream session
   * that the tenant's other listeners use too, so they must be told as well.
   */
  onEvent(event: ServerEvent, isShared: boolean): void;
  /**
   * Takes an input request that belongs to no call. The client's answer goes back through the connector's `respond`.
   */
  onQuestion?(request: Message & { id: string | number }): void;
  /**
   * Called when the server is listening, with the upstream session's id if there is one, and again whenever an attempt
   * to listen ends.
   */
  onReady(sessionId?: string): void;
}

const FIRST_WAIT = SECOND / 4;
const LONGEST_WAIT = MINUTE;

/** Hears a server's news for as long as one of our caller's streams is open, reconnecting as needed. */
export async function hearNews(peer: Peer, options: NewsOptions): Promise<void> {
  const { signal, onReady } = options;
  for (let wait = FIRST_WAIT; !signal.aborted; wait = Math.min(2 * wait, LONGEST_WAIT)) {
    const startedAt = Date.now();
    const isWorthRetrying = await listenOnce(peer, options).finally(() => onReady());
    if (!isWorthRetrying) return;
    if (Date.now() - startedAt > LONGEST_WAIT) wait = FIRST_WAIT;
    await new Promise<void>((wake) => {
      const timer = setTimeout(wake, signal.aborted ? 0 : wait);
      signal.addEventListener("abort", () => wake(clearTimeout(timer)), { once: true });
    });
  }
}

/** Holds one stream open until it ends, and says whether it is worth opening another. */
async function listenOnce(peer: Peer, options: NewsOptions): Promise<boolean> {
  const { session } = peer.scope;
  // A watch never opens an older client's upstream session. The client's first request does, because only that knows
  // what the client can do.
  const link = session ? ((await storedLink(peer)) ?? (await openLink(peer, "modern"))) : await linkOf(peer);
  if (link.kind !== "link")
    return link.kind === "lost" ? link.why !== "reply" : link.kind === "http" && link.status > 500;
  const answer = await (link.era === "modern" ? listenModern : listenLegacy)(peer, link, options);
  if (!answer || answer.kind === "error") return false;
  if (answer.kind !== "http") return true;
  if (isStale(link, answer) && link.era === "modern") await dropLink(peer, link);
  else if (isStale(link, answer) && !session) {
    // A server that offers no GET stream may answer 404 or 400 too, so a ping is sent to learn whether the session has
    // really gone.
    const pinged = await request(peer, () => ({ method: "ping" }));
    return pinged.link?.sessionId !== link.sessionId;
  }
  return answer.status === 409 || answer.status === 429 || answer.status >= 500;
}

async function listenModern(peer: Peer, link: Link, options: NewsOptions): Promise<Answer | undefined> {
  const { tools, prompts, resources } = link.capabilities;
  const notifications = {
    toolsListChanged: tools?.listChanged,
    promptsListChanged: prompts?.listChanged,
    resourcesListChanged: resources?.listChanged,
    resourceSubscriptions: resources?.subscribe && options.uris.length > 0 ? options.uris : undefined,
  };
  if (!Object.values(notifications).some(Boolean)) return undefined;
  const message = { method: "subscriptions/listen", params: { notifications } };
  return requestOn(peer, link, message, streamOptions(peer, options, false));
}

async function listenLegacy(peer: Peer, link: Link, options: NewsOptions): Promise<Answer> {
  const isShared = peer.scope.session === undefined;
  const uris = isShared && link.capabilities.resources?.subscribe ? options.uris : [];
  await Promise.all(uris.map((uri) => requestOn(peer, link, { method: "resources/subscribe", params: { uri } }, {})));
  const onOpen = (): void => options.onReady(link.sessionId);
  return exchange(peer, link, { ...streamOptions(peer, options, isShared && link.sessionId !== undefined), onOpen });
}

function streamOptions(
  peer: Peer,
  { signal, onEvent, onQuestion, onReady }: NewsOptions,
  isShared: boolean,
): { listener: Listener; signal: AbortSignal; silenceMs: number; ceilingMs: number } {
  let relay = new CallerRelay(peer);
  let renewAt = Date.now() + MINUTE;
  const listener: Listener = {
    notified(notification: Message): void {
      // A `CallerRelay` passes on a limited number of messages, and this stream may last for days, so it gets a new one
      // every minute.
      if (Date.now() > renewAt) [relay, renewAt] = [new CallerRelay(peer), Date.now() + MINUTE];
      const event = eventOf(notification);
      if (notification.method === "notifications/subscriptions/acknowledged") onReady();
      else if (!event) relay.notified(notification);
      else if (event.kind === "resource_updated")
        onEvent({ ...event, uri: redactorOf(peer).text(event.uri) }, isShared);
      else {
        const tell = (): void => onEvent(event, isShared);
        markChanged(peer).then(tell, tell);
      }
    },
    async asked(question, over): Promise<JsonObject | undefined> {
      if (!onQuestion || !capabilityFor(question.method)) return relay.asked(question, over);
      onQuestion({ id: question.id, method: question.method, params: relay.question(question.params) });
      return undefined;
    },
    malformed: () => relay.malformed(),
  };
  return { listener, signal, silenceMs: DAY, ceilingMs: DAY };
}
