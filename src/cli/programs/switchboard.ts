import { randomUUID } from "node:crypto";
import { ProtocolErrorCode, RELATED_TASK_META_KEY, SUBSCRIPTION_ID_META_KEY } from "@modelcontextprotocol/server";
import { type Json, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import type { EventStream } from "./event-stream.ts";
import { errorLine, lineOf, type Said } from "./messages.ts";

/** One of the Worker's sessions with an older program, which knows only the one session of its standard input. */
export interface Session {
  id: string;
  subscriptions: Set<string>;
  /** Its GET stream. */
  stream?: EventStream;
}

interface Waiting {
  request: JsonObject;
  stream: EventStream;
  session: Session | undefined;
}

/** The requests during which a program may log, or ask the client something. */
const CALLS = ["tools/call", "prompts/get", "resources/read", "tasks/result"];
const MOST_SESSIONS = 200;
const MOST_HELD = 20;

/**
 * Shares one program among all of a tenant's requests and sessions. On stdio everything arrives on one pipe, while over
 * HTTP each message travels on the stream of the request that it is about, and this decides which that is. Ids are
 * left as they are, since the Worker's are random.
 */
export class Switchboard {
  readonly #send: (line: string) => void;
  readonly #waiting = new Map<string, Waiting>();
  readonly #sessions = new Map<string, Session>();
  /** Questions and changes of lists that came while no stream was open. */
  readonly #held = new Set<string>();
  /** Whether the program has answered a call, which shows that it works. */
  hasAnswered = false;

  constructor(send: (line: string) => void) {
    this.#send = send;
  }

  get isBusy(): boolean {
    return this.#waiting.values().some(({ request }) => request.method !== "subscriptions/listen");
  }

  /** Past the limit the oldest session is closed, and the Worker opens another if it still needs one. */
  openSession(): Session {
    const session = { id: randomUUID(), subscriptions: new Set<string>() };
    const [oldest] = this.#sessions.set(session.id, session).values();
    if (oldest && this.#sessions.size > MOST_SESSIONS) this.closeSession(oldest);
    return session;
  }

  session(id: string): Session | undefined {
    return this.#sessions.get(id);
  }

  closeSession({ id, stream }: Session): void {
    this.#sessions.delete(id);
    stream?.end();
  }

  listen(session: Session, stream: EventStream): void {
    session.stream?.end();
    session.stream = stream;
    stream.onClose(() => session.stream === stream && delete session.stream);
    this.#release(stream);
  }

  /** Sends a request to the program. Its answer ends `stream`. Only a request to an older program has a session. */
  request({ message: request, line }: Said, stream: EventStream, session: Session | undefined): void {
    const { id, method } = request;
    const key = toText(id);
    if (this.#waiting.has(key))
      return void stream.end(errorLine(id, ProtocolErrorCode.InvalidRequest, "That id is in use."));
    const uri = toText(objectOf(request.params).uri);
    if (method === "resources/subscribe") session?.subscriptions.add(uri);
    if (method === "resources/unsubscribe") {
      session?.subscriptions.delete(uri);
      const isStillWanted = this.#sessions.values().some(({ subscriptions }) => subscriptions.has(uri));
      if (isStillWanted) return void stream.end(lineOf({ id, result: {} }));
    }
    const waiting = { request, stream, session };
    this.#waiting.set(key, waiting);
    stream.onClose(() => {
      if (this.#waiting.get(key) !== waiting) return;
      this.#waiting.delete(key);
      // From 2026-07-28 a request is cancelled by hanging up over HTTP, and by this notification on stdio.
      if (!session) this.#send(lineOf({ method: "notifications/cancelled", params: { requestId: id } }));
    });
    if (CALLS.includes(toText(method))) this.#release(stream);
    this.#send(line);
  }

  /** Takes a message from the program. */
  heard(said: Said): void {
    const { id, method } = said.message;
    if (method === undefined) this.#answered(toText(id), said.line);
    else if (id === undefined) this.#notified(said);
    else this.#asked(said);
  }

  /** Ends the request whose id is in `text` with an internal error, which leaves the outcome of a write unknown. */
  failNamedIn(text: string, reason: string): void {
    for (const [, key = ""] of text.matchAll(/"id"\s*:\s*"?(\d+)/g))
      this.#answered(key, errorLine(this.#waiting.get(key)?.request.id, ProtocolErrorCode.InternalError, reason));
  }

  /** Ends every request in the same way, and every session. */
  close(reason: string): void {
    for (const { request, stream } of this.#waiting.values()) {
      // A stream that only listens is opened again if it just ends.
      const isListening = request.method === "subscriptions/listen";
      stream.end(isListening ? undefined : errorLine(request.id, ProtocolErrorCode.InternalError, reason));
    }
    this.#waiting.clear();
    for (const session of this.#sessions.values()) this.closeSession(session);
  }

  #answered(key: string, line: string): void {
    const waiting = this.#waiting.get(key);
    this.#waiting.delete(key);
    waiting?.stream.end(line);
    this.hasAnswered ||= waiting?.request.method === "tools/call";
  }

  #notified({ message: { method, params }, line }: Said): void {
    const { progressToken, uri } = objectOf(params);
    const subscription = metaOf(params)[SUBSCRIPTION_ID_META_KEY];
    if (subscription !== undefined) return void this.#waiting.get(toText(subscription))?.stream.send(line);
    if (method === "notifications/progress") {
      const isOwn = ({ request }: Waiting): boolean =>
        progressToken !== undefined && metaOf(request.params).progressToken === progressToken;
      return void this.#waiting.values().find(isOwn)?.stream.send(line);
    }
    const calls = this.#calls();
    if (method === "notifications/resources/updated") {
      for (const session of this.#sessions.values()) {
        if (!session.subscriptions.values().some((wanted) => toText(uri).startsWith(wanted))) continue;
        (session.stream ?? calls.findLast((call) => call.session === session)?.stream)?.send(line);
      }
      return;
    }
    // The Worker tells the whole tenant of a changed list, on whichever call it hears of it.
    const isChange = toText(method).endsWith("/list_changed");
    const call = isChange || isOfOneSession(calls) ? calls.at(-1) : undefined;
    const streams = call ? [call.stream] : this.#openStreams();
    for (const stream of streams) stream.send(line);
    if (isChange && streams.length === 0) this.#hold(line);
  }

  #asked({ message: { id, method, params }, line }: Said): void {
    if (method === "ping") return void this.#send(lineOf({ id, result: {} }));
    const { taskId } = objectOf(metaOf(params)[RELATED_TASK_META_KEY]);
    const all = this.#calls();
    const ofTask = all.filter(({ request }) => taskId !== undefined && objectOf(request.params).taskId === taskId);
    const calls = ofTask.length > 0 ? ofTask : all;
    const stream = calls.at(-1)?.stream ?? this.#openStreams().at(-1);
    // A question does not say which call it is about, and one client must not answer for another's.
    if (!isOfOneSession(calls))
      this.#send(errorLine(id, ProtocolErrorCode.InternalError, "Several clients are calling, so none can be asked."));
    else if (stream) stream.send(line);
    else if (!this.#hold(line)) this.#send(errorLine(id, ProtocolErrorCode.InternalError, "No client is listening."));
  }

  #calls(): Waiting[] {
    return [...this.#waiting.values()].filter(({ request }) => CALLS.includes(toText(request.method)));
  }

  #openStreams(): EventStream[] {
    return [...this.#sessions.values()].flatMap(({ stream }) => stream ?? []);
  }

  #hold(line: string): boolean {
    return this.#held.size < MOST_HELD && this.#held.add(line).has(line);
  }

  #release(stream: EventStream): void {
    for (const line of this.#held) stream.send(line);
    this.#held.clear();
  }
}

function metaOf(params: Json | undefined): JsonObject {
  return objectOf(objectOf(params)._meta);
}

function isOfOneSession(calls: Waiting[]): boolean {
  return calls.every(({ session }) => session === calls[0]?.session);
}
