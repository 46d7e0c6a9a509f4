import { logFault } from "../core/log.ts";
import { Refusal } from "../core/refusal.ts";
import type { Arrival } from "./arrival.ts";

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
