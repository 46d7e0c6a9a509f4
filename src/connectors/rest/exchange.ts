import type { ConnectorConfig } from "../../core/config/types.ts";
import type { Intake } from "../../core/intake.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Span } from "../../core/spans/span.ts";
import { readBody } from "../../lib/body.ts";
import { overNetwork, type Send } from "../../lib/network.ts";
import type { Credential } from "../credential.ts";
import { neverArrived, redirectTarget, retryAfter } from "../http.ts";
import { signed } from "../sign.ts";
import { HttpSpans } from "./span.ts";

export interface Exchange {
  method: string;
  /** With its query, and without the credential. */
  url: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
  credential: Credential;
  /** The secrets of every credential that the call has used. It is shared by all of the call's requests. */
  secrets: string[];
  /** Only a read may be sent twice, whether as a retry or to follow a redirect. */
  isRead: boolean;
  /** Other origins that a read may be redirected to. They get none of our headers. */
  allowOrigins: string[];
  timeoutMs: number;
  replyBytes: number;
  signal?: AbortSignal;
  intake?: Intake;
  /** The call's span, when it is exported, and the route that names the spans under it. */
  span?: Span;
  template?: string;
  connector: Pick<ConnectorConfig, "id" | "sign" | "binding">;
  fetch: Send;
}

export interface Received {
  status: number;
  headers: Headers;
  redirected: boolean;
  /** The reply is from the upstream itself, and not from an origin that it redirected to. */
  atHome: boolean;
  /** The body, or why there is none. */
  body: Uint8Array | "too_large" | Lost;
  /** What arrived of a body that was not read to its end. */
  arrived?: Uint8Array[];
}

/** Nothing, or nothing more, arrived. */
export interface Lost {
  lost: "timeout" | "cancelled" | "connection" | "no_room";
}

const RETRY_DELAYS = [100, 400];
const LONGEST_RETRY_WAIT = 2000;
const MOST_REDIRECTS = 5;
/** Listening for a cancellation is slow, and most requests are over before this. */
const LISTENS_AFTER = 400;

/** Sends one request and reads its reply, within one time limit. Throws a `Refusal` if it cannot be signed. */
export async function exchange(request: Exchange): Promise<Received | Lost> {
  const controller = new AbortController();
  const stopWatching = watch(request, controller);
  const endsAt = Date.now() + request.timeoutMs;
  const spans = request.span && new HttpSpans(request.span, request.template);
  try {
    for (let retries = 0; ; retries++) {
      const reply = await attempt(request, controller.signal, spans);
      const wait = request.isRead ? retryWait(reply, retries) : undefined;
      if (wait === undefined || Date.now() + wait >= endsAt) return reply;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  } finally {
    stopWatching();
  }
}

/** Aborts the request when it runs out of time or is cancelled, until the function that this gives is called. */
function watch({ signal, timeoutMs }: Exchange, controller: AbortController): () => void {
  const cancel = (): void => controller.abort("cancelled");
  const grace = Math.min(timeoutMs, LISTENS_AFTER);
  let listened: AbortSignal | undefined;
  if (signal?.aborted) cancel();
  let timer = setTimeout(() => {
    timer = setTimeout(() => controller.abort("timeout"), timeoutMs - grace);
    listened = signal;
    if (signal?.aborted) cancel();
    else signal?.addEventListener("abort", cancel);
  }, grace);
  return () => {
    clearTimeout(timer);
    listened?.removeEventListener("abort", cancel);
  };
}

async function attempt(request: Exchange, signal: AbortSignal, spans?: HttpSpans): Promise<Received | Lost> {
  const lost = (): Lost => ({ lost: signal.aborted ? signal.reason : "connection" });
  const followed = await follow(request, signal, spans).catch((error: unknown) => {
    if (error instanceof Refusal) throw error;
    return lost();
  });
  if ("lost" in followed) {
    spans?.end(undefined, followed);
    return followed;
  }
  const { response, hops, atHome } = followed;
  const chunks: Uint8Array[] = [];
  const room = request.intake?.forReply(() => signal.aborted);
  const body = await readBody(response, request.replyBytes, chunks, room).catch(
    (): Lost => (request.intake?.hasWaited && signal.reason === "timeout" ? { lost: "no_room" } : lost()),
  );
  spans?.end(response.status, body && "lost" in body ? body : undefined);
  return {
    status: response.status,
    headers: response.headers,
    redirected: hops > 0,
    atHome,
    body: body ?? "too_large",
    arrived: body instanceof Uint8Array ? undefined : chunks,
  };
}

/** The runtime's own following would carry a custom key header, and a 307's body, to any host. */
async function follow(
  request: Exchange,
  signal: AbortSignal,
  spans?: HttpSpans,
): Promise<{ response: Response; hops: number; atHome: boolean }> {
  const { credential, connector, secrets } = request;
  let { url, method, body } = request;
  let atHome = true;
  for (let hops = 0; ; hops++) {
    const trace = spans?.start(method, url, hops > 0);
    const headers: Record<string, string> = atHome
      ? withCredential({ ...request.headers, ...trace }, credential)
      : { accept: request.headers.accept ?? "*/*" };
    const plain = { url: atHome ? withQueryCredential(url, credential) : url, method, headers, body };
    const { url: target, ...init } =
      atHome && connector.sign ? await signed(connector, plain, { key: credential.key, secrets, signal }) : plain;
    // A binding leads to the upstream alone, and may present our certificate.
    const send = atHome || connector.binding === undefined ? request.fetch : overNetwork;
    const response = await send(target, { ...init, signal, redirect: "manual" });
    const next = request.isRead && hops < MOST_REDIRECTS ? redirectTarget(response, url) : undefined;
    if (!next) return { response, hops, atHome };
    if (next.origin !== new URL(url).origin) {
      const carriesKey = secrets.some((secret) => next.href.includes(encodeURIComponent(secret)));
      if (!request.allowOrigins.includes(next.origin) || carriesKey || body !== undefined)
        return { response, hops, atHome };
      atHome = false;
    }
    await response.body?.cancel();
    spans?.end(response.status);
    if (response.status < 307 && method !== "HEAD") [method, body] = ["GET", undefined];
    url = next.href;
  }
}

/** A key that travels as a cookie shares its header with the request's own cookies. */
function withCredential(own: Record<string, string>, { headers }: Credential): Record<string, string> {
  const merged = { ...own, ...headers };
  if (own.cookie && headers.cookie) merged.cookie = `${headers.cookie}; ${own.cookie}`;
  return merged;
}

function withQueryCredential(url: string, { query }: Credential): string {
  if (!query) return url;
  const [path, search = ""] = url.split("#")[0]?.split(/\?(.*)/s) ?? [];
  const names = query.map(({ name }) => encodeURIComponent(name));
  const others = search.split("&").filter((pair) => pair !== "" && !names.includes(pair.split("=")[0] ?? ""));
  const own = query.map(({ value }, index) => `${names[index]}=${encodeURIComponent(value)}`);
  return `${path}?${[...others, ...own].join("&")}`;
}

function retryWait(reply: Received | Lost, retries: number): number | undefined {
  const delay = RETRY_DELAYS[retries];
  if (delay === undefined) return undefined;
  if ("lost" in reply) return reply.lost === "connection" ? delay : undefined;
  const asked = retryAfter(reply.headers);
  const { status } = reply;
  const passing = [502, 503, 504].includes(status) || neverArrived(status) || (status === 429 && asked !== undefined);
  const wait = Math.max(delay, (asked ?? 0) * 1000);
  return passing && wait <= LONGEST_RETRY_WAIT ? wait : undefined;
}
