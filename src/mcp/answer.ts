import { SECOND } from "../lib/time.ts";
import { EVENT_STREAM_HEADERS, frame, isEventStream, openEventStream, pour } from "./event-stream.ts";

/** The reply types that a client takes. */
export interface Accepts {
  json: boolean;
  stream: boolean;
}

/** An HTTP reply as plain data, which is cheaper than a `Response` to hand back from an object. */
export interface Answer {
  status: number;
  /** JSON text, or an event stream. */
  body: string | ReadableStream<Uint8Array> | null;
}

const decoder = new TextDecoder();

/** A wildcard or a missing header gets JSON, as curl's users expect. Only a client that names streams gets one. */
export function acceptsOf(header: string | null): Accepts {
  const types = (header ?? "")
    .toLowerCase()
    .split(",")
    .filter((type) => !/;\s*q=0(\.0*)?\s*$/.test(type));
  const stream = types.some((type) => /text\/(event-stream|\*)/.test(type));
  return { stream, json: !stream || types.some((type) => /application\/(json|\*)|\*\/\*/.test(type)) };
}

/** The SDK's transport for older clients insists on both types, and needs neither our key nor the body again. */
export function requestForTransport(
  headers: { sessionId?: string; protocolVersion?: string },
  signal?: AbortSignal,
): Request {
  const { sessionId, protocolVersion } = headers;
  return new Request("https://toolweir.invalid/mcp", {
    method: "POST",
    signal,
    headers: {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(sessionId !== undefined && { "mcp-session-id": sessionId }),
      ...(protocolVersion !== undefined && { "mcp-protocol-version": protocolVersion }),
    },
  });
}

/** Gives JSON where the SDK's stream holds only the response, or where the client takes nothing else. */
export async function answerOf(response: Response, { stream }: Accepts, isBatch: boolean): Promise<Answer> {
  const { status, body } = response;
  if (body === null) return { status, body };
  if (!isEventStream(response)) return { status, body: await response.text() };
  if (!stream) {
    const responses = messagesIn(await response.text()).filter(isResponse);
    if (responses.length === 0) return { status: 202, body: null };
    return { status, body: isBatch ? `[${responses}]` : (responses[0] ?? null) };
  }
  if (isBatch) return { status, body };
  const reader = body.getReader();
  const { value: first } = await reader.read();
  const [message] = messagesIn(decoder.decode(first));
  if (message !== undefined && isResponse(message)) {
    void reader.cancel();
    return { status, body: message };
  }
  const rest = openEventStream(15 * SECOND, () => void reader.cancel().catch(() => {}));
  if (first) rest.write(first);
  void pour(reader, rest).catch(() => {});
  return { status, body: rest.body };
}

export function responseOf(
  { status, body }: Answer,
  { json }: Accepts,
  headers: Record<string, string> = {},
): Response {
  if (body === null) return new Response(null, { status, headers });
  if (typeof body === "string" && (json || status !== 200)) {
    return new Response(body, { status, headers: { ...headers, "content-type": "application/json" } });
  }
  return new Response(typeof body === "string" ? frame(body) : body, {
    status,
    headers: { ...headers, ...EVENT_STREAM_HEADERS },
  });
}

function messagesIn(frames: string): string[] {
  return frames.split("\n").flatMap((line) => (line.startsWith("data: ") ? line.slice(6) : []));
}

function isResponse(json: string): boolean {
  return json.startsWith('{"result":') || !("method" in JSON.parse(json));
}
