import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Failed } from "../../core/outcome.ts";
import { isObject, type Json, type JsonObject, toText, tryParseJson } from "../../lib/json.ts";
import { BROKE, requestIdIn, retryAfter, saysNo, WAS_CANCELLED } from "../http.ts";
import { leavesDoubt } from "../verdict/index.ts";

/** What came of one request to a remote server. Nothing in it is redacted yet. */
export type Answer = { kind: "result"; result: JsonObject } | Trouble;

/**
 * Any way in which a request can end without a result. `unsent` means that it happened while connecting, so the request
 * itself never left.
 */
export type Trouble = (RpcError | BadStatus | Lost) & { unsent?: true };

interface RpcError {
  kind: "error";
  code: number;
  message: string;
  data?: Json;
}

interface BadStatus {
  kind: "http";
  status: number;
  headers: Headers;
  text: string;
}

/** No usable answer arrived, so the server may or may not have acted. */
export interface Lost {
  kind: "lost";
  why: "timeout" | "cancelled" | "connection" | "reply" | "unsigned";
  message: string;
}

export const BROKEN: Lost = {
  kind: "lost",
  why: "connection",
  message: BROKE,
};
export const CANCELLED: Lost = { kind: "lost", why: "cancelled", message: WAS_CANCELLED };

export function timedOut(what: string, ms: number): Lost {
  return { kind: "lost", why: "timeout", message: `Timeout: The upstream ${what} ${ms / 1000} s.` };
}

export function unusable(problem: string): Lost {
  return { kind: "lost", why: "reply", message: `BadReply: ${problem}` };
}

const REQUEST_TIMEOUT = -32001;
/** An internal error and a timeout are JSON-RPC's 500 and 504: the work may have been done first. */
const MAY_HAVE_RUN = [ProtocolErrorCode.InternalError, REQUEST_TIMEOUT];

/** The JSON-RPC error in a trouble, whichever HTTP status carried it. */
export function rpcErrorOf(trouble: Trouble): RpcError | undefined {
  if (trouble.kind !== "http") return trouble.kind === "error" ? trouble : undefined;
  const body = tryParseJson(trouble.text);
  const error = isObject(body) && body.jsonrpc === "2.0" ? body.error : undefined;
  if (!isObject(error) || typeof error.code !== "number") return undefined;
  return { kind: "error", code: error.code, message: toText(error.message), data: error.data };
}

/**
 * A trouble as a call's outcome. A write is `failed` only when it surely did not happen, and is otherwise `unknown`.
 */
export function failureOf(trouble: Trouble, isRead: boolean): Failed {
  const status = (saidNo: boolean): Failed["status"] => (isRead || trouble.unsent || saidNo ? "failed" : "unknown");
  if (trouble.kind === "lost")
    return { status: status(false), cause: "transport", problem: { message: trouble.message } };
  if (trouble.kind === "error") {
    const { code, message, data } = trouble;
    const detail = data === undefined ? undefined : JSON.stringify(data);
    return {
      status: status(!MAY_HAVE_RUN.includes(code) && !leavesDoubt(message)),
      cause: "api",
      problem: { message, code: `${code}`, detail },
    };
  }
  const data = tryParseJson(trouble.text);
  const isRedirect = trouble.status >= 300 && trouble.status < 400;
  return {
    status: status(saysNo(trouble)),
    cause: "api",
    httpStatus: trouble.status,
    ...(data === undefined ? { text: trouble.text } : { data }),
    problem: isRedirect ? { message: "The server redirected the request, which was not followed." } : undefined,
    requestId: requestIdIn(trouble.headers),
    retryAfter: retryAfter(trouble.headers),
  };
}
