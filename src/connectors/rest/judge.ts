import type { Problem } from "../../core/config/code.ts";
import type { ConnectorConfig } from "../../core/config/types.ts";
import type { Content, Done, Failed } from "../../core/outcome.ts";
import { decodeBody } from "../../lib/results/decode.ts";
import { pagingNote } from "../../lib/results/paging.ts";
import { BROKE, redirectTarget, requestIdIn, retryAfter, saysNo, WAS_CANCELLED } from "../http.ts";
import type { Exchange, Lost, Received } from "./exchange.ts";

/** Decides what a reply means. It sends nothing. */
export async function judge(
  config: ConnectorConfig,
  tool: string,
  request: Exchange,
  reply: Received | Lost,
): Promise<Done | Failed> {
  if ("lost" in reply) return lost(request, reply);
  const { status, headers, body } = reply;
  const accepted = status >= 200 && status < 300;
  if (!(body instanceof Uint8Array) && accepted) return unread(config, request, status, body);

  const content =
    body instanceof Uint8Array ? decodeBody(body, headers.get("content-type"), `toolweir://reply/${tool}`) : {};
  let problem: Problem | undefined;
  try {
    problem = await config.failure?.({ tool, status, headers, data: content.data ?? content.text });
  } catch {
    if (accepted) return undecided(request, status, "The connector could not tell whether the reply was a success.");
  }
  if (accepted && reply.redirected && isUnaskedPage(request, headers)) {
    problem ??= { message: "Redirected to a web page, most likely for signing in, in place of the data." };
  }
  if (accepted && !problem) return done(status, content, pagingNote(headers));
  return {
    status: request.isRead || saysNo(status) ? "failed" : "unknown",
    cause: "api",
    httpStatus: status,
    data: content.data,
    text: content.text,
    problem: redirection(request, reply) ?? problem,
    requestId: requestIdIn(headers),
    retryAfter: retryAfter(headers),
  };
}

function isUnaskedPage({ headers: sent }: Exchange, received: Headers): boolean {
  return received.get("content-type")?.includes("text/html") === true && /^[^,]*json$/.test(sent.accept ?? "");
}

function done(httpStatus: number, content: Content, note?: string): Done {
  const notes = note === undefined ? [] : [note];
  if (httpStatus !== 202) return { status: "ok", httpStatus, ...content, notes };
  return { status: "pending", httpStatus, ...content, notes: ["Accepted (202), and not finished yet.", ...notes] };
}

/** A 2xx whose body we do not have. That is a success, unless this API hides errors in such bodies. */
function unread(config: ConnectorConfig, request: Exchange, status: number, why: "too_large" | Lost): Done | Failed {
  if (why !== "too_large" && request.isRead) return lost(request, why);
  const reason = why === "too_large" ? `was over the limit of ${request.replyBytes} bytes` : "broke off";
  const message = `The upstream answered ${status}, but its reply ${reason} and was dropped.`;
  if (config.failure && !request.isRead) return undecided(request, status, message);
  return done(status, {}, request.isRead ? `${message} Ask for less, with filters or a smaller page.` : message);
}

function undecided({ isRead }: Exchange, httpStatus: number, message: string): Failed {
  return { status: isRead ? "failed" : "unknown", cause: "transport", httpStatus, problem: { message } };
}

function lost({ isRead, timeoutMs }: Exchange, { lost }: Lost): Failed {
  const message = {
    timeout: `Timeout: The upstream did not finish answering within ${timeoutMs / 1000} s.`,
    cancelled: WAS_CANCELLED,
    connection: BROKE,
  }[lost];
  return { status: isRead ? "failed" : "unknown", cause: "transport", problem: { message } };
}

function redirection({ url, isRead }: Exchange, reply: Received): Problem | undefined {
  const target = redirectTarget(reply, url);
  if (!target) return undefined;
  const elsewhere = "reads follow redirects to another origin only if it is in the connector's allowOrigins";
  const forRead = target.origin === new URL(url).origin ? "there were too many redirects" : elsewhere;
  const reason = isRead ? forRead : "a write is never sent twice";
  return { message: `Redirected to ${target.origin}${target.pathname}, which was not followed: ${reason}.` };
}
