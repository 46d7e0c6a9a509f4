import { isObject, type JsonObject, tryParseJson } from "../../lib/json.ts";

/**
 * The SDK parses with `JSON.parse`, which rounds a 64-bit id. Where structured content may have held one, this takes it
 * again from the reply's own text.
 */
export function withExactNumbers(result: JsonObject, id: number, replyText: () => string): JsonObject {
  // A finished task holds the tool's result.
  const holderOf = (outer: JsonObject): JsonObject => (isObject(outer.result) ? outer.result : outer);
  const holder = holderOf(result);
  if (!/\d{16}|e\+\d/.test(JSON.stringify(holder.structuredContent ?? null))) return result;
  const text = replyText();
  const bodies = /^\s*[[{]/.test(text) ? [text] : text.split(/\r?\n\r?\n/).map(dataOfEvent);
  for (const message of bodies.flatMap((body) => tryParseJson(body))) {
    if (isObject(message) && String(message.id) === String(id) && isObject(message.result))
      holder.structuredContent = holderOf(message.result).structuredContent;
  }
  return result;
}

function dataOfEvent(event: string): string {
  const lines = event.split(/\r?\n/).filter((line) => line.startsWith("data:"));
  return lines.map((line) => line.slice("data:".length)).join("\n");
}
