import type { Problem } from "../../core/config/code.ts";
import type { Tool } from "../../core/connector.ts";
import { type Content, type Done, type Failed, isDone, withNotes } from "../../core/outcome.ts";
import { endsInRead } from "../../core/writes/words.ts";
import { breaksOff, type JsonObject } from "../../lib/json.ts";
import { decodeBody } from "../../lib/results/decode.ts";
import { isWebPage } from "../../lib/results/html.ts";
import { pagingOf } from "../../lib/results/paging.ts";
import { BROKE, redirectTarget, requestIdIn, retryAfter, saysNo, WAS_CANCELLED } from "../http.ts";
import { type Finding, failWhenOf, findFailure, findPartial, Sent, UNDECIDED } from "../verdict/index.ts";
import type { Exchange, Lost, Received } from "./exchange.ts";
import { shownHeaders } from "./reply-headers.ts";
import { wholeRecords } from "./stream.ts";

/** The call that a reply answers. */
export interface Asked {
  tool: Pick<Tool, "localName" | "rules" | "connector"> & Partial<Pick<Tool, "detail">>;
  args: JsonObject;
  /** The description says what the reply is, so the request's Accept header is more than our default. */
  isTypeDeclared?: boolean;
}

/** Decides what a reply means. It sends nothing. */
export async function judge(asked: Asked, request: Exchange, reply: Received | Lost): Promise<Done | Failed> {
  if ("lost" in reply) return lost(request, reply);
  const { status, headers, body } = reply;
  const accepted = status >= 200 && status < 300;
  if (!(body instanceof Uint8Array) && accepted)
    return (await cutStream(asked, request, reply, body)) ?? unread(asked, request, reply, body);

  const { tool } = asked;
  const uri = `toolweir://reply/${tool.localName}`;
  const content = body instanceof Uint8Array ? decodeBody(body, headers.get("content-type"), uri) : {};
  const data = content.data ?? content.text;
  let problem: Problem | undefined;
  let finding: Finding | undefined;
  try {
    problem = await tool.connector.config.failure?.({ tool: tool.localName, status, headers, data });
    const sent = sentBy(asked, request);
    finding = accepted ? findFailure({ tool, sent, body: data, httpStatus: status }) : sent && findPartial(sent, data);
  } catch {
    if (accepted) return undecided(request, status, UNDECIDED);
  }
  const wrongBody = accepted && !problem ? notTheData(asked, request, reply, content) : undefined;
  if (accepted && !problem && !finding && !wrongBody) return done(asked, reply, content);
  return {
    status: request.isRead ? "failed" : wrongBody ? "unknown" : statusOfWrite(reply, problem, finding),
    cause: "api",
    httpStatus: status,
    data: content.data,
    text: content.text,
    problem: redirection(request, reply) ?? wrongBody ?? problem,
    notes: finding && !wrongBody && (!problem || finding.status === "partial") ? [finding.note] : undefined,
    requestId: requestIdIn(headers),
    retryAfter: retryAfter(headers),
  };
}

/** A search by POST is guarded as a write, but its reply is a list of records like any read's. */
function sentBy({ tool, args }: Asked, { isRead, method, url }: Exchange): Sent | undefined {
  if (isRead || tool.detail?.readsWhen === "always" || endsInRead(new URL(url).pathname.replace(/^.*\/(?=.)/, "")))
    return undefined;
  return new Sent(tool.localName, args, method === "PUT" || method === "PATCH");
}

function statusOfWrite(reply: Received, problem?: Problem, finding?: Finding): Failed["status"] {
  if (problem?.status === "partial" || problem?.status === "unknown") return problem.status;
  if (finding && (!problem || finding.status === "partial")) return finding.status;
  return saysNo(reply) ? "failed" : "unknown";
}

/** What is wrong with a 2xx whose body should have been JSON. */
function notTheData(asked: Asked, request: Exchange, reply: Received, { text }: Content): Problem | undefined {
  if (text === undefined) return undefined;
  const label = reply.headers.get("content-type") ?? "";
  const wantsJson = /^[^,]*json$/.test(request.headers.accept ?? "");
  if (wantsJson && reply.redirected && label.includes("text/html"))
    return { message: "Redirected to a web page, most likely for signing in, in place of the data." };
  // A read with no declared type may well be of a page.
  const isPage =
    /^\s*</.test(text) &&
    !label.includes("/xml") &&
    (isWebPage(text) || (label.includes("/html") && asked.isTypeDeclared && !request.isRead));
  if (wantsJson && isPage && (asked.isTypeDeclared || !request.isRead))
    return { message: "The upstream answered with a web page, most likely for signing in, in place of the data." };
  const isCut = !request.isRead && (wantsJson || label.includes("json")) && breaksOff(text);
  return isCut ? { message: "The upstream's JSON breaks off, so it does not say how the write ended." } : undefined;
}

function done({ tool }: Asked, { status: httpStatus, headers: all }: Received, content: Content): Done {
  const { note, nextLink } = pagingOf(all);
  const notes = note === undefined ? [] : [note];
  const said = { httpStatus, ...content, headers: shownHeaders(all, tool.detail?.http?.replyHeaders), nextLink };
  if (httpStatus !== 202) return { status: "ok", ...said, notes };
  return { status: "pending", ...said, notes: ["Accepted (202), and not finished yet.", ...notes] };
}

/** What arrived of a stream that outlasted the time limit, or that outgrew the size limit of a read. */
async function cutStream(
  asked: Asked,
  request: Exchange,
  reply: Received,
  why: "too_large" | Lost,
): Promise<Done | Failed | undefined> {
  const isCutByUs = why === "too_large" ? request.isRead : why.lost === "timeout";
  const isSized = reply.headers.has("content-length");
  const body = isCutByUs && !isSized && wholeRecords(reply.arrived ?? [], reply.headers.get("content-type"));
  if (!body) return undefined;
  const outcome = await judge(asked, request, { ...reply, body });
  const limit = why === "too_large" ? `${request.replyBytes} bytes` : `${request.timeoutMs / 1000} s`;
  const cut = `The stream had not ended after ${limit}, so it was cut.`;
  const message = `${cut} ${body.length > 0 ? "This is what had arrived." : "Nothing had arrived."}`;
  if (request.isRead || !isDone(outcome)) return withNotes(outcome, message);
  // The rest of a write's stream may have been an error.
  return { ...undecided(request, reply.status, message), data: outcome.data, text: outcome.text };
}

/** A 2xx whose body we do not have. An error is never so large, unless this API is known to hide errors in such bodies. */
function unread(asked: Asked, request: Exchange, reply: Received, why: "too_large" | Lost): Done | Failed {
  const [{ tool }, { status }] = [asked, reply];
  if (why !== "too_large" && request.isRead) return lost(request, why);
  const lostBy = why !== "too_large" && why.lost === "no_room" ? "found no room" : "broke off";
  const reason = why === "too_large" ? `was over the limit of ${request.replyBytes} bytes` : lostBy;
  const message = `The upstream answered ${status}, but its reply ${reason} and was dropped.`;
  const mayHideError = why !== "too_large" || status === 207 || tool.connector.config.failure || failWhenOf(tool);
  if (mayHideError && !request.isRead) return undecided(request, status, message);
  const advice = request.isRead ? " Ask for less, with filters or a smaller page." : "";
  // The next page would skip this one, which the model has not seen.
  return withNotes({ ...done(asked, reply, {}), nextLink: undefined }, message + advice);
}

function undecided({ isRead }: Exchange, httpStatus: number, message: string): Failed {
  return { status: isRead ? "failed" : "unknown", cause: "transport", httpStatus, problem: { message } };
}

function lost({ isRead, timeoutMs }: Exchange, { lost }: Lost): Failed {
  const message = {
    timeout: `Timeout: The upstream did not finish answering within ${timeoutMs / 1000} s.`,
    cancelled: WAS_CANCELLED,
    connection: BROKE,
    no_room:
      "Busy: Too many large replies are being read at once, so this one was dropped. Try again, or ask for less.",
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
