import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { Intake } from "../../core/intake.ts";
import { randomHex } from "../../lib/crypto.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { clientSdk } from "../client-sdk.ts";
import { type Answer, BROKEN, CANCELLED, type Lost, rpcErrorOf, timedOut, unusable } from "./answer.ts";
import { withExactNumbers } from "./exact.ts";
import type { Link } from "./handshake.ts";
import type { Peer } from "./peer.ts";
import { answerAttributes, requestSpan } from "./span.ts";
import { Wire } from "./wire.ts";

// The SDK's `Client` makes the handshake, and requests then go through its transport alone. A `Client` numbers its
// requests from 0, which would collide in a session that several isolates share. It also rejects a whole list for one
// bad tool, rejects every task, and waits out its timeout when a stream ends with no answer.

export interface Message {
  method: string;
  params?: JsonObject;
}

/** Hears whatever the server says beside its answer. */
export interface Listener {
  notified(notification: Message): void;
  /** Gives the `result` or the `error` of the response, or nothing when the response is sent some other way. */
  asked(request: Message & { id: string | number }, signal: AbortSignal): Promise<JsonObject | undefined>;
  malformed(): void;
}

/** One request to send, with the limits on waiting for its answer. */
export interface Exchange {
  /** If there is no request, the exchange opens an older server's GET stream, and lasts until that ends. */
  request?: Message;
  headers?: Record<string, string>;
  listener: Listener;
  signal?: AbortSignal;
  /** How long the server may say nothing. Each progress notification restarts the wait. */
  silenceMs: number;
  ceilingMs: number;
  /** The memory that a tool call holds for large replies. Without it, memory is held only until the answer is parsed. */
  intake?: Intake;
  /** Called once the reply turns out to be a stream. */
  onOpen?(): void;
}

const NO_ANSWER = unusable("The upstream ended its reply without answering.");
const DELIVERY = 3 * SECOND;
/**
 * The most requests that a server may make of us in one exchange. Each answer is a subrequest, and a Worker may make
 * only so many.
 */
const MOST_QUESTIONS = 200;

/** Sends one request, once, and waits for its answer. It never rejects. */
export async function exchange(peer: Peer, link: Link, options: Exchange): Promise<Answer> {
  const { request, listener, signal, silenceMs, ceilingMs } = options;
  // Nothing may be awaited between the check below and the listener for a cancellation.
  const sdk = await clientSdk();
  if (signal?.aborted) return { ...CANCELLED, unsent: true };
  const id = Number.parseInt(randomHex(6), 16);
  const span = request && peer.scope.span && requestSpan(peer.scope.span, link, request, id);
  const over = new AbortController();
  const intake = options.intake ?? new Intake(peer.scope);
  const wire = new Wire(
    peer,
    link,
    span?.trace,
    intake.forReply(() => over.signal.aborted),
  );
  const transport = wire.transport(sdk);
  const { promise: answered, resolve: end } = Promise.withResolvers<Answer>();
  if (!options.intake) void answered.then(() => intake.release());
  const giveUp = (lost: Lost): void => {
    // Only an older server is sent a cancellation. From 2026-07-28, closing the stream cancels the request.
    const cancelled = { method: "notifications/cancelled", params: { requestId: id, reason: lost.why } };
    if (request && link.era === "legacy") peer.scope.waitUntil(deliver(peer, link, cancelled));
    end(wire.awaitsSignature ? { ...lost, unsent: true } : lost);
  };

  let silence: ReturnType<typeof setTimeout> | undefined;
  let questions = 0;
  let askedInAll = 0;
  const restartSilence = (): void => {
    if (silence !== undefined) clearTimeout(silence);
    if (questions > 0 || over.signal.aborted) return;
    silence = setTimeout(() => giveUp(timedOut("was silent for", silenceMs)), silenceMs);
  };
  const ceiling = setTimeout(() => giveUp(timedOut("did not finish within", ceilingMs)), ceilingMs);
  restartSilence();
  signal?.addEventListener("abort", () => giveUp(CANCELLED), { signal: over.signal });

  /**
   * Answers a request of the server's. The silence timer is stopped meanwhile, because the server is waiting for our
   * caller.
   */
  const respond = async (asked: Message & { id: string | number }): Promise<void> => {
    if (over.signal.aborted || ++askedInAll > MOST_QUESTIONS + 1) return;
    if (askedInAll > MOST_QUESTIONS)
      return giveUp(unusable(`The upstream asked more than ${MOST_QUESTIONS} questions.`));
    questions++;
    restartSilence();
    const response = await listener.asked(asked, over.signal);
    questions--;
    restartSilence();
    if (response) await deliver(peer, link, { id: asked.id, ...response });
  };
  transport.onmessage = (message) => {
    if ("method" in message) {
      wire.messageArrived();
      if ("id" in message) return peer.scope.waitUntil(respond(message as Message & { id: string | number }));
      if (message.method === "notifications/progress") restartSilence();
      listener.notified(message as Message);
    } else if (String(message.id) !== String(id)) listener.malformed();
    else if ("result" in message)
      end({ kind: "result", result: withExactNumbers(message.result as JsonObject, id, () => wire.text()) });
    else end({ ...(message.error as { code: number; message: string }), kind: "error" });
  };
  transport.onerror = (error) => {
    if (!over.signal.aborted && (error instanceof SyntaxError || error.name.includes("Zod"))) listener.malformed();
  };
  wire.onAbandoned = () => giveUp(wire.trouble as Lost);

  await transport.start();
  const message = request && {
    jsonrpc: "2.0",
    id,
    ...withMeta(withProgressToken(request, id), span && { ...span.trace }),
  };
  // A stream that ends early is reported as no answer. The status of a failed attempt to resume it says nothing about
  // the request.
  const onRequestStreamEnd = (): void => end(NO_ANSWER);
  const sending = message
    ? transport.send(message as JSONRPCMessage, { headers: options.headers, onRequestStreamEnd })
    : transport.resumeStream("");
  sending.then(
    () => (wire.streaming ? options.onOpen?.() : end(wire.trouble ?? NO_ANSWER)),
    (error: unknown) => end(sendFailure(wire, id, error)),
  );
  // The SDK would reopen a GET stream for ever without telling us, so the exchange ends when the first one does.
  if (!message) wire.onEnd = onRequestStreamEnd;

  const answer = await answered;
  span?.end(answerAttributes(answer));
  over.abort();
  restartSilence();
  clearTimeout(ceiling);
  await transport.close();
  return answer;
}

/** Sends a notification or a response, on a connection of its own. Says nothing of whether it arrived. */
export async function deliver(peer: Peer, link: Link, message: JsonObject): Promise<void> {
  const transport = new Wire(peer, link).transport(await clientSdk());
  await transport.start();
  const timer = setTimeout(() => void transport.close(), DELIVERY);
  await transport.send({ jsonrpc: "2.0", ...message } as JSONRPCMessage).catch(() => {});
  clearTimeout(timer);
}

/** A server reports progress only to a request that has a token, and progress is what keeps a slow call alive. */
function withProgressToken(message: Message, id: number): Message {
  const mayBeSlow = ["tools/call", "prompts/get", "resources/read"].includes(message.method);
  return withMeta(message, mayBeSlow ? { progressToken: id } : undefined);
}

function withMeta({ method, params }: Message, more: JsonObject | undefined): Message {
  if (!more) return { method, params };
  return { method, params: { ...params, _meta: { ...(isObject(params?._meta) && params._meta), ...more } } };
}

function sendFailure({ trouble }: Wire, id: number, error: unknown): Answer {
  if (!trouble) {
    const isMalformed = error instanceof Error && /Syntax|Zod|Sdk/.test(error.name);
    return isMalformed ? unusable("The upstream's reply is not a JSON-RPC message.") : BROKEN;
  }
  // 2026-07-28 answers an unknown method with a 404.
  const rpc = trouble.kind === "http" && trouble.text.includes(String(id)) ? rpcErrorOf(trouble) : undefined;
  return rpc?.code === ProtocolErrorCode.MethodNotFound ? rpc : trouble;
}
