import { isObject, type Json, type JsonObject, tryParseJson } from "../../lib/json.ts";

/** A JSON-RPC message, with its text, which is what is passed on, so that nothing in it changes on the way. */
export interface Said {
  message: JsonObject;
  line: string;
}

/** Where a message may start in a line that begins with a prompt, a byte order mark or other junk. */
const MESSAGE_START = /\{\s*"(?:jsonrpc|id|method|params|result|error)"\s*:/;

export function messageIn(text: string): Said | undefined {
  for (const start of new Set([0, text.search(MESSAGE_START)])) {
    const line = start === -1 ? "" : text.slice(start);
    const message = /^\s*\{/.test(line) ? tryParseJson(line) : undefined;
    if (isObject(message) && message.jsonrpc === "2.0") return { message, line };
  }
  return undefined;
}

export function lineOf(message: JsonObject): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

export function errorLine(id: Json | undefined, code: number, message: string): string {
  return lineOf({ id: id ?? null, error: { code, message } });
}
