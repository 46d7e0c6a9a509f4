// Spans in the JSON encoding of OTLP. It differs from protobuf's usual JSON: ids are hex, and enums are numbers.

import type { JsonObject } from "../../lib/json.ts";

/** Numbers must be whole. An attribute with no value is left out. */
export type Attributes = Record<string, string | number | undefined>;

/** A span that has ended. It is plain data, so one request may send another's. */
export interface SpanRecord {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  /** The W3C trace flags. */
  flags: number;
  kind: "server" | "client";
  name: string;
  startedAt: number;
  endedAt: number;
  attributes: Attributes;
  /** The description of an error status. */
  reason?: string;
}

const KINDS = { server: 2, client: 3 };
const STATUS_ERROR = 2;
/** Bits of a span's `flags`: that it is known whether the parent is in another service, and that it is. */
const KNOWS_IF_REMOTE = 0x100;
const PARENT_IS_REMOTE = 0x200;

/** An `ExportTraceServiceRequest`. */
export function exportRequest(resource: Attributes, spans: SpanRecord[]): JsonObject {
  const scopeSpans = [{ scope: { name: "toolweir" }, spans: spans.map(encodeSpan) }];
  return { resourceSpans: [{ resource: { attributes: keyValues(resource) }, scopeSpans }] };
}

function encodeSpan(span: SpanRecord): JsonObject {
  const { traceId, spanId, parentSpanId, kind, name, attributes } = span;
  return {
    traceId,
    spanId,
    parentSpanId,
    flags: span.flags | KNOWS_IF_REMOTE | (kind === "server" && parentSpanId ? PARENT_IS_REMOTE : 0),
    name,
    kind: KINDS[kind],
    startTimeUnixNano: `${span.startedAt}000000`,
    endTimeUnixNano: `${span.endedAt}000000`,
    attributes: keyValues(attributes),
    status: attributes["error.type"] === undefined ? {} : { code: STATUS_ERROR, message: span.reason },
  };
}

function keyValues(attributes: Attributes): JsonObject[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : { key, value: typeof value === "number" ? { intValue: value } : { stringValue: value } },
  );
}
