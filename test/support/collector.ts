import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { expect, vi } from "vitest";
import { startUpstream } from "./upstream.ts";

/** A span as a test reads it. */
export interface Exported {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  kind: string;
  attributes: Record<string, unknown>;
  /** Absent unless the status is an error. */
  error?: { message?: string };
  /** What an upstream is sent, if this span is its parent. */
  traceparent: string;
}

const ATTRIBUTE_NAMES = Object.entries(conventions).flatMap(([name, value]) => (name.startsWith("ATTR_") ? value : []));

function attributesOf(list: any[]): Record<string, unknown> {
  for (const { key } of list) expect(ATTRIBUTE_NAMES, key).toContain(key);
  return Object.fromEntries(list.map(({ key, value }) => [key, value.stringValue ?? value.intValue]));
}

function timeOf(nanoseconds: string): [number, number] {
  expect(nanoseconds).toMatch(/^\d{19}$/);
  return [Number(nanoseconds.slice(0, -9)), Number(nanoseconds.slice(-9))];
}

/**
 * Reads an export into the SDK's form of a span, and requires OpenTelemetry's own serializer to write the same JSON from
 * that. So a field that is misspelt, missing, extra or of the wrong type fails, as does an attribute of no convention.
 */
export function readExport(body: any): Exported[] {
  const [{ resource: sent, scopeSpans }] = body.resourceSpans;
  const resource = { attributes: attributesOf(sent.attributes) };
  const spans = (scopeSpans[0].spans as any[]).map((span) => {
    const { traceId, spanId, parentSpanId, name, flags, status } = span;
    expect(`${traceId} ${spanId} ${parentSpanId ?? spanId}`).toMatch(/^[\da-f]{32} [\da-f]{16} [\da-f]{16}$/);
    // The API counts kinds from 0, and OTLP from 1.
    const kind = span.kind - 1;
    return {
      name,
      kind,
      resource,
      instrumentationScope: { name: "toolweir" },
      spanContext: () => ({ traceId, spanId, traceFlags: flags & 0xff }),
      parentSpanContext: parentSpanId && { spanId: parentSpanId, isRemote: kind === SpanKind.SERVER },
      startTime: timeOf(span.startTimeUnixNano),
      endTime: timeOf(span.endTimeUnixNano),
      attributes: attributesOf(span.attributes),
      status: { code: status.code ?? SpanStatusCode.UNSET, message: status.message },
      events: [],
      links: [],
    };
  });
  expect(body).toEqual(JSON.parse(new TextDecoder().decode(JsonTraceSerializer.serializeRequest(spans as any))));
  return spans.map(({ name, kind, attributes, status, spanContext, parentSpanContext }) => {
    const { traceId, spanId, traceFlags } = spanContext();
    return {
      traceId,
      spanId,
      parentSpanId: parentSpanContext?.spanId,
      name,
      kind: Object.entries(SpanKind).find(([, value]) => value === kind)![0],
      attributes,
      error: status.code === SpanStatusCode.ERROR ? { message: status.message } : undefined,
      traceparent: `00-${traceId}-${spanId}-0${traceFlags}`,
    };
  });
}

export const eventually = <T>(find: () => T) => vi.waitUntil(find, { timeout: 30_000, interval: 10 });

export async function startCollector() {
  const server = await startUpstream(() => ({ json: {} }));
  const read = new WeakMap<object, Exported[]>();
  const spans = () => server.seen.flatMap((seen) => read.get(seen) ?? read.set(seen, readExport(seen.json)).get(seen)!);
  return {
    server,
    spans,
    /** Waits until a trace has `calls` SERVER spans, and gives all of its spans: each call, then its children. */
    async trace(traceId: string, calls = 1): Promise<[Exported, ...Exported[]]> {
      const found = () => spans().filter((span) => span.traceId === traceId);
      await eventually(() => found().filter(({ kind }) => kind === "SERVER").length >= calls);
      return found() as [Exported, ...Exported[]];
    },
  };
}

/** The trace context of a caller that has a trace of its own. */
export function newParent(flags = "01") {
  const hex = () => crypto.randomUUID().replaceAll("-", "");
  const [traceId, spanId] = [hex(), hex().slice(16)];
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-${flags}` };
}
