import { logFault } from "../core/log.ts";
import { Refusal } from "../core/refusal.ts";
import type { Runtime } from "../core/scope.ts";

/** An HTTP request, before anyone knows whose it is. */
export interface Arrival extends Runtime {
  request: Request;
  url: URL;
  requestId: string;
  context: ExecutionContext;
}

/** Ends a request with a status and a sentence. Each route renders it in its own format. */
export class HttpError extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export function wrongMethod(allowed: string[]): HttpError {
  const allow = allowed.join(", ");
  return new HttpError(405, `Use ${allow}.`, { allow });
}

export function tooMany(what: string, seconds: number): HttpError {
  return new HttpError(429, `Too many ${what} from this address. Retry after ${seconds} s.`, {
    "retry-after": String(seconds),
  });
}

/** Cloudflare sets this header itself. One IPv6 customer has a whole /64, so that counts as one address. */
export function addressOf({ request }: Arrival): string {
  const address = request.headers.get("cf-connecting-ip") ?? "unknown";
  if (!address.includes(":")) return address;
  const [head = "", tail = ""] = address.split("::");
  const groups = head.split(":").filter(Boolean);
  const zeros = Array<string>(Math.max(0, 8 - groups.length - tail.split(":").filter(Boolean).length)).fill("0");
  return [...groups, ...zeros, ...tail.split(":")].slice(0, 4).join(":");
}

export function rethrowAsHttp(error: unknown): never {
  if (!(error instanceof Refusal)) throw error;
  const { retryAfter } = error.detail;
  if (retryAfter !== undefined) throw new HttpError(429, error.message, { "retry-after": String(retryAfter) });
  throw new HttpError(error.code === "unavailable" ? 503 : 403, error.message);
}

/** Anything but an `HttpError` is a fault of ours, most often an object that is restarting. It is logged, not shown. */
export function httpErrorOf({ requestId }: Arrival, where: string, error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  logFault(where, error, requestId);
  return new HttpError(503, `The request could not be served. Try again shortly. request_id=${requestId}`, {
    "retry-after": "1",
  });
}
