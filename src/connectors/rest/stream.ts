import { Buffer } from "node:buffer";
import { tryParseJson } from "../../lib/json.ts";

const EVENTS = /^text\/event-stream/i;
const LINES = /^text\/plain|[/+-](?:ndjson|jsonl|jsonlines|json-seq|stream\+json|raw-stream)\b/i;

/**
 * The complete records of a stream that did not end, or `undefined` when the body is no stream. The unfinished last
 * record is dropped, since it may hold the first part of a secret, which redaction would not recognise.
 */
export function wholeRecords(chunks: Uint8Array[], contentType: string | null): Uint8Array | undefined {
  const label = contentType ?? "";
  const bytes = Buffer.concat(chunks);
  const upTo = (...ends: string[]): Uint8Array =>
    bytes.subarray(
      0,
      Math.max(0, ...ends.map((end) => (bytes.includes(end) ? bytes.lastIndexOf(end) + end.length : 0))),
    );
  if (EVENTS.test(label)) return upTo("\n\n", "\n\r\n", "\r\r");
  if (LINES.test(label)) return upTo("\n");
  // Kubernetes and Docker label their streams as plain JSON, and send one value on each line.
  const firstLine = bytes.toString("utf8", 0, Math.max(0, bytes.indexOf("\n")));
  return label.includes("json") && typeof tryParseJson(firstLine) === "object" ? upTo("\n") : undefined;
}
