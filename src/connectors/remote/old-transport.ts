import { createParser } from "eventsource-parser";

// In the HTTP+SSE transport of 2024-11-05, a client opens a GET stream whose first event, `endpoint`, says where to
// post. Replies arrive on that stream, which a Worker cannot hold from one request to the next.

/** The rest of a sentence that starts with the server's name. */
export const OLD_TRANSPORT =
  "speaks only the old HTTP+SSE transport (2024-11-05), and toolweir needs Streamable HTTP. Use the server's " +
  "Streamable HTTP URL, which often ends in /mcp. If it has none, upgrade the server or " +
  "put a proxy that converts the transport in front of it";

const MOST_CHARACTERS = 10_000;

/**
 * Whether a POST was turned away as such a server would do it, so that a GET is worth trying. The statuses are those of
 * the specification's "Backwards Compatibility", and 501. A JSON-RPC error that is not about a session is a newer
 * server's own reason, and must not be hidden.
 */
export function mayBeOldTransport(status: number, text: string): boolean {
  return [404, 405, 501].includes(status) || (status === 400 && (!text.includes('"jsonrpc"') || /session/i.test(text)));
}

/** Whether the text that a stream has sent so far has an `endpoint` event near its start. */
export function announcesEndpoint(stream: string): boolean {
  let isFound = false;
  createParser({ onEvent: ({ event }) => (isFound ||= event === "endpoint") }).feed(stream.slice(0, MOST_CHARACTERS));
  return isFound;
}

/** Reads the start of a reply, and drops the rest. The caller's signal limits the wait. */
export async function opensOldStream({ ok, headers, body }: Response): Promise<boolean> {
  if (!ok || !body || !/^text\/event-stream/i.test(headers.get("content-type") ?? "")) {
    await body?.cancel();
    return false;
  }
  let text = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (announcesEndpoint(text)) return true;
    if (text.length > MOST_CHARACTERS || /^data:.*\r?\n\r?\n/m.test(text)) break;
  }
  return false;
}
