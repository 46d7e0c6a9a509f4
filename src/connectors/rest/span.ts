import type { Trace } from "../../core/scope.ts";
import { type Span, serverAttributes } from "../../core/spans/span.ts";
import type { Lost } from "./exchange.ts";

const KNOWN_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"];

/**
 * The CLIENT spans of one exchange. By the conventions for HTTP, each retry and each redirect has its own. They would
 * also have `url.full`, which is left out because it holds arguments, and sometimes the key.
 */
export class HttpSpans {
  readonly #parent: Span;
  readonly #template: string | undefined;
  #sent = 0;
  #current: Span | undefined;

  constructor(parent: Span, template: string | undefined) {
    this.#parent = parent;
    this.#template = template;
  }

  /** Gives the trace context to send with the request. */
  start(method: string, url: string, isRedirected: boolean): Trace {
    this.#current = this.#parent.child({
      "http.request.method": KNOWN_METHODS.includes(method) ? method : "_OTHER",
      "url.template": isRedirected ? undefined : this.#template,
      "http.request.resend_count": this.#sent++ || undefined,
      ...serverAttributes(url),
    });
    return this.#current.trace;
  }

  /** A reply whose body broke off has both a status and a loss. */
  end(status: number | undefined, loss?: Lost): void {
    const errorType = loss?.lost ?? (status !== undefined && status >= 400 ? `${status}` : undefined);
    this.#current?.end({ "http.response.status_code": status, "error.type": errorType });
  }
}
