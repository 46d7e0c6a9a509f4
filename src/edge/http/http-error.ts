import { logFault } from "../../core/log.ts";
import { NotFound, Refusal, type RefusalCode } from "../../core/refusal.ts";
import type { Arrival } from "./arrival.ts";

/**
 * Ends a request with a status and a sentence. Each area renders it in its own format: JSON-RPC, text, JSON or a page.
 */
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

const STATUS_OF_REFUSAL: Record<RefusalCode, number> = {
  invalid_arguments: 400,
  policy: 403,
  confirmation_required: 403,
  credential_required: 403,
  conflict: 409,
  rate_limited: 429,
  unavailable: 503,
};

/** The error as an `HttpError`, if it was written for the caller to read. */
export function readableError(error: unknown): HttpError | undefined {
  if (!(error instanceof Refusal)) return error instanceof HttpError ? error : undefined;
  const { retryAfter } = error.detail;
  if (retryAfter !== undefined) return new HttpError(429, error.message, { "retry-after": String(retryAfter) });
  return new HttpError(error instanceof NotFound ? 404 : STATUS_OF_REFUSAL[error.code], error.message);
}

/**
 * Any error as an `HttpError`. One that was not written for the caller is our fault, most often a Durable Object that
 * is restarting, so it is logged and the caller gets a 503.
 */
export function httpErrorOf({ requestId }: Arrival, where: string, error: unknown): HttpError {
  const readable = readableError(error);
  if (readable) return readable;
  logFault(where, error, requestId);
  return new HttpError(503, `The request could not be served. Try again shortly. request_id=${requestId}`, {
    "retry-after": "1",
  });
}
