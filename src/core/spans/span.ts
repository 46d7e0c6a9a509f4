import { randomHex } from "../../lib/crypto.ts";
import { clip } from "../../lib/text.ts";
import type { Runtime, Trace, Visit } from "../scope.ts";
import { collectorOf } from "./collector.ts";
import { exportSpans } from "./export.ts";
import type { Attributes, SpanRecord } from "./otlp.ts";

/** A span's place in its trace. */
type Position = Pick<SpanRecord, "traceId" | "parentSpanId" | "flags"> & Pick<Trace, "tracestate">;

const SAMPLED = 1;
/** Sampled, and the trace id is random. W3C Trace Context says to clear any other flag. */
const KNOWN_FLAGS = 3;
const MOST_CHILDREN = 500;
const LONGEST_TARGET = 200;

/**
 * Work that is being timed. Whoever starts one chooses its attributes, and gives it no key, path, argument or error
 * text, because nothing in a span is redacted.
 */
export class Span {
  /** The context that makes this span the parent of whatever the upstream records. */
  readonly trace: Trace;
  readonly #position: Position;
  readonly #started: Omit<SpanRecord, "name" | "endedAt">;
  readonly #deliver: (spans: SpanRecord[]) => void;
  /** Children wait here until this span ends, so that no export competes with the call. */
  #children: SpanRecord[] | undefined = [];

  private constructor(position: Position, kind: SpanRecord["kind"], deliver: (spans: SpanRecord[]) => void) {
    const { tracestate, ...ids } = position;
    const spanId = randomHex(8);
    this.trace = { traceparent: `00-${ids.traceId}-${spanId}-0${ids.flags}`, ...(tracestate && { tracestate }) };
    this.#position = position;
    this.#started = { ...ids, spanId, kind, startedAt: Date.now(), attributes: {} };
    this.#deliver = deliver;
  }

  /** Starts a SERVER span, unless there is no collector or the caller's trace is not sampled. */
  static serve(scope: Runtime & Pick<Visit, "trace">): Span | undefined {
    const collector = collectorOf(scope.env);
    if (!collector) return undefined;
    const [, traceId = randomHex(16), parentSpanId, given = "01"] = scope.trace?.traceparent.split("-") ?? [];
    const flags = Number.parseInt(given, 16) & KNOWN_FLAGS;
    if (!(flags & SAMPLED)) return undefined;
    const position = { traceId, parentSpanId, flags, tracestate: scope.trace?.tracestate };
    return new Span(position, "server", (spans) => exportSpans(scope, collector, spans));
  }

  /** Starts a CLIENT span, for a request that is about to go upstream. */
  child(attributes: Attributes): Span {
    const child = new Span({ ...this.#position, parentSpanId: this.#started.spanId }, "client", (spans) => {
      if (!this.#children) this.#deliver(spans);
      else if (this.#children.length < MOST_CHILDREN) this.#children.push(...spans);
    });
    child.set(attributes);
    return child;
  }

  set(attributes: Attributes): void {
    Object.assign(this.#started.attributes, attributes);
  }

  /** The span has failed if it has an `error.type`, and `reason` then describes how. A second end does nothing. */
  end(attributes: Attributes, reason?: string): void {
    const children = this.#children;
    if (!children) return;
    this.#children = undefined;
    this.set(attributes);
    const name = nameOf(this.#started.attributes);
    this.#deliver([{ ...this.#started, name, endedAt: Date.now(), reason }, ...children]);
  }
}

/** The conventions for MCP and for HTTP both name a span for its method, and for its target if it has one. */
function nameOf(attributes: Attributes): string {
  const method = attributes["mcp.method.name"] ?? attributes["http.request.method"];
  const target = attributes["gen_ai.tool.name"] ?? attributes["url.template"];
  const operation = method === "_OTHER" ? "HTTP" : `${method}`;
  return target === undefined ? operation : `${operation} ${target}`;
}

/** A remote server chooses its tools' names, and may make them any length. */
export function toolAttributes(name: string): Attributes {
  return { "gen_ai.tool.name": clip(name, LONGEST_TARGET) };
}

/** The host and port of a URL. The rest of it may hold a key or an argument. */
export function serverAttributes(url: string): Attributes {
  const { hostname, port, protocol } = new URL(url);
  return {
    "server.address": hostname.replace(/^\[|\]$/g, ""),
    "server.port": Number(port) || (protocol === "https:" ? 443 : 80),
  };
}
