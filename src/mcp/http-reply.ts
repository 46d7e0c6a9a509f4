import { dataOfEvents } from "../lib/streams.ts";
import { SECOND } from "../lib/time.ts";
import { EVENT_STREAM_HEADERS, frame, isEventStream, openEventStream, pour } from "./event-stream.ts";

/** The reply types that a client takes. */
export interface Accepts {
  json: boolean;
  stream: boolean;
}

/** An HTTP reply as plain data, which costs less than a `Response` to return from a Durable Object. */
export interface HttpReply {
  status: number;
  /** JSON text, or an event stream. */
  body: string | ReadableStream<Uint8Array> | null;
  /** The stream is of JSON text, after some white space. */
  isJson?: boolean;
}

const UNBUFFERED_JSON = { ...EVENT_STREAM_HEADERS, "content-type": "application/json", "content-encoding": "identity" };
const decoder = new TextDecoder();

/** Reads an Accept header. A wildcard or a missing header means JSON alone, which is what curl's users expect. */
export function acceptsOf(header: string | null): Accepts {
  if (header === "application/json, text/event-stream") return { stream: true, json: true };
  const types = (header ?? "")
    .toLowerCase()
    .split(",")
    .filter((type) => !/;\s*q=0(\.0*)?\s*$/.test(type));
  const stream = types.some((type) => /text\/(event-stream|\*)/.test(type));
  return { stream, json: !stream || types.some((type) => /application\/(json|\*)|\*\/\*/.test(type)) };
}

/**
 * Turns the SDK's response into our reply. The SDK answers every older request with an event stream. This gives JSON
 * instead when the stream holds only the JSON-RPC response, or when the client takes no stream.
 */
export async function httpReplyOf(response: Response, { stream }: Accepts, isBatch: boolean): Promise<HttpReply> {
  const { status, body } = response;
  if (body === null) return { status, body };
  // The SDK gives a refusal of the whole request a null id, which MCP's schema leaves out.
  if (status >= 400) return { status, body: (await response.text()).replace(/,"id":null(?=\}$)/, "") };
  if (!isEventStream(response)) return { status, body: await response.text() };
  if (!stream) {
    const responses = dataOfEvents(await response.text()).filter(isResponse);
    if (responses.length === 0) return { status: 202, body: null };
    return { status, body: isBatch ? `[${responses}]` : (responses[0] ?? null) };
  }
  if (isBatch) return { status, body };
  const reader = body.getReader();
  const { value: first } = await reader.read();
  const [message] = dataOfEvents(decoder.decode(first));
  if (message !== undefined && isResponse(message)) {
    void reader.cancel();
    return { status, body: message };
  }
  const rest = openEventStream(15 * SECOND, () => void reader.cancel().catch(() => {}));
  if (first) rest.write(first);
  void pour(reader, rest).catch(() => {});
  return { status, body: rest.body };
}

/** Makes the `Response`. A client that takes only event streams gets a successful JSON reply as one event. */
export function responseOf(
  { status, body, isJson }: HttpReply,
  { json }: Accepts,
  headers: Record<string, string> = {},
): Response {
  if (body === null) return new Response(null, { status, headers });
  // Compression would hold the padding back, and with it the news of a hang-up.
  if (isJson) return new Response(body, { headers: { ...headers, ...UNBUFFERED_JSON } });
  if (typeof body === "string" && (json || status !== 200)) {
    return new Response(body, { status, headers: { ...headers, "content-type": "application/json" } });
  }
  return new Response(typeof body === "string" ? frame(body) : body, {
    status,
    headers: { ...headers, ...EVENT_STREAM_HEADERS },
  });
}

/** Whether a JSON-RPC message is a response. The SDK writes `result` first, so a large result need not be parsed. */
function isResponse(json: string): boolean {
  return json.startsWith('{"result":') || !("method" in JSON.parse(json));
}
