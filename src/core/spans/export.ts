// An isolate has one queue of spans and one export under way, whatever the number of calls. So a collector that hangs
// holds one connection, even in a `Session`, whose calls share the six that Cloudflare allows.
//
// Workers ties I/O to the request that began it, and may end that request at any time. So requests share no promise
// here, only deadlines, which pass even if the request that set them is gone.

import { readAtMost } from "../../lib/body.ts";
import { objectOf, toText, tryParseJson } from "../../lib/json.ts";
import { overNetwork } from "../../lib/network.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import { variable } from "../env.ts";
import { log } from "../log.ts";
import type { Runtime } from "../scope.ts";
import type { Collector } from "./collector.ts";
import { exportRequest, type SpanRecord } from "./otlp.ts";

const MOST_QUEUED = 1000;
/** Long enough for the call's reply to leave first, and for the spans of other calls to join the batch. */
const GATHERING = 100;
const TIMEOUT = 5 * SECOND;
const REST_AFTER_FAILURE = 5 * SECOND;
const LARGEST_REPLY = 10_000;

const queue: SpanRecord[] = [];
/** Until then, some request is waiting to send the queue, and no other need wait. */
let claimedUntil = 0;
/** Until then, an export is under way, or the collector is left alone after one that failed. */
let busyUntil = 0;
let warnedAt = 0;
let lostSinceWarning = 0;

/** Sends spans in the background. It makes at most one subrequest, never waits and never throws. */
export function exportSpans(runtime: Runtime, collector: Collector, spans: SpanRecord[]): void {
  const kept = spans.slice(0, MOST_QUEUED - queue.length);
  queue.push(...kept);
  if (kept.length < spans.length) noteLoss(spans.length - kept.length, "Too many were waiting for the collector.");
  if (Date.now() < claimedUntil) return;
  claimedUntil = Math.max(Date.now(), busyUntil) + REST_AFTER_FAILURE + SECOND;
  runtime.waitUntil(sendQueue(runtime, collector));
}

/** A batch that fails is dropped. Trying it again would take the subrequests of a call that has already been answered. */
async function sendQueue(runtime: Runtime, collector: Collector): Promise<void> {
  do await new Promise((wake) => setTimeout(wake, GATHERING));
  while (Date.now() < busyUntil);
  claimedUntil = 0;
  const spans = queue.splice(0);
  if (spans.length === 0) return;
  // The margin lets an export that times out begin its rest before the next one starts.
  busyUntil = Date.now() + TIMEOUT + SECOND;
  const failure = await post(runtime, collector, spans);
  busyUntil = failure ? Date.now() + REST_AFTER_FAILURE : 0;
  if (failure) noteLoss(spans.length, failure);
}

/** Gives the reason when the batch was not taken. Nothing that the collector says is quoted, since it may echo a key. */
async function post(runtime: Runtime, { url, headers }: Collector, spans: SpanRecord[]): Promise<string | undefined> {
  const { name, version } = runtime.deployment.catalog;
  const resource = { "service.name": variable(runtime.env, "OTEL_SERVICE_NAME") ?? name, "service.version": version };
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), TIMEOUT);
  try {
    const response = await overNetwork(url, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(exportRequest(resource, spans)),
      // A redirect would carry the collector's key to whatever host it names.
      redirect: "manual",
      signal: controller.signal,
    });
    const reply = new TextDecoder().decode(await readAtMost(response.body, LARGEST_REPLY));
    if (!response.ok) return `The collector answered ${response.status}.`;
    const rejected = Number(toText(objectOf(objectOf(tryParseJson(reply)).partialSuccess).rejectedSpans));
    if (rejected > 0) noteLoss(Math.min(rejected, spans.length), "The collector rejected part of a batch.");
    return undefined;
  } catch {
    return `The collector ${controller.signal.aborted ? `did not answer in ${TIMEOUT / SECOND} s` : "could not be reached"}.`;
  } finally {
    clearTimeout(timer);
  }
}

/** Logs at most one line a minute, which counts the spans lost since the line before. */
function noteLoss(count: number, reason: string): void {
  lostSinceWarning += count;
  if (Date.now() - warnedAt < MINUTE) return;
  log("warning", { message: `Spans were not exported. ${reason}`, spans: lostSinceWarning });
  warnedAt = Date.now();
  lostSinceWarning = 0;
}
