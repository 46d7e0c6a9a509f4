export type RefusalCode =
  | "invalid_arguments"
  | "policy"
  | "confirmation_required"
  | "rate_limited"
  | "credential_required"
  | "conflict"
  | "unavailable";

export interface RefusalDetail {
  /** Further text blocks for the model. */
  notes?: string[];
  /** The token to pass as `_confirm`. */
  confirm?: string;
  /** Seconds. */
  retryAfter?: number;
  /** The id of the request that now waits for the owner. */
  approval?: string;
  /** Names the running limit that is used up. */
  limit?: string;
  /** It is held back by an identical write whose outcome is unknown. */
  isUnresolved?: true;
}

export const SUSPENDED = "This tenant is suspended. Only the operator can change that.";

/** Thrown by any stage before the send, to end a call with nothing sent. The message is written for the model. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly detail: RefusalDetail;

  constructor(code: RefusalCode, message: string, detail: RefusalDetail = {}) {
    super(message);
    this.code = code;
    this.detail = detail;
  }
}

/**
 * Thrown by a connector's code to refuse arguments that a schema cannot judge. Nothing is sent.
 *
 * @example
 * ```ts
 * import { InvalidArguments, type JsonObject, type RequestPlan } from "toolweir";
 *
 * function request({ from, to }: JsonObject): RequestPlan {
 *   if (String(from) > String(to)) throw new InvalidArguments("from must not be later than to.");
 *   return { method: "GET", path: "/invoices", query: { from, to } };
 * }
 * ```
 */
export class InvalidArguments extends Refusal {
  constructor(message: string) {
    super("invalid_arguments", message);
  }
}

/** The caller named something that is not there, which over plain HTTP is a 404. */
export class NotFound extends InvalidArguments {}
