import { isObject, type Json, type JsonObject, tryParseJson } from "../../lib/json.ts";

/** A JSON-RPC message, with its text, which is what is passed on, so that nothing in it changes on the way. */
export interface Said {
  message: JsonObject;
  line: string;
}

const RESPONSE_START = /\{\s*"(?:jsonrpc|id|result|error)"\s*:/;

/**
 * The message that a line holds. A response counts even behind junk that lacked a line break, or its call would never
 * end. A request there does not, since that is a program printing what it has received.
 */
export function messageIn(text: string): Said | undefined {
  const whole = parsed(text.trimStart());
  const start = whole ? -1 : text.search(RESPONSE_START);
  const behindJunk = start > 0 ? parsed(text.slice(start)) : undefined;
  return whole ?? (behindJunk?.message.method === undefined ? behindJunk : undefined);
}

function parsed(line: string): Said | undefined {
  const message = line.startsWith("{") ? tryParseJson(line) : undefined;
  return isObject(message) && message.jsonrpc === "2.0" ? { message, line } : undefined;
}

export function lineOf(message: JsonObject): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

export function errorLine(id: Json | undefined, code: number, message: string): string {
  return lineOf({ id: id ?? null, error: { code, message } });
}
