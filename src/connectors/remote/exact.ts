import { isObject, type JsonObject, mayHoldJson, toText, tryParseJson } from "../../lib/json.ts";
import { dataOfEvents } from "../../lib/streams.ts";

/**
 * Restores long numbers in a result's structured content. The SDK parses with `JSON.parse`, which rounds a 64-bit id, so
 * content that may have held one is parsed again from the reply's own text.
 */
export function withExactNumbers(result: JsonObject, id: number, replyText: () => string): JsonObject {
  // The result of a finished task has the tool's result inside it, under `result`.
  const holderOf = (outer: JsonObject): JsonObject => (isObject(outer.result) ? outer.result : outer);
  const holder = holderOf(result);
  if (!/\d{16}|e\+\d/.test(JSON.stringify(holder.structuredContent ?? null))) return result;
  const text = replyText();
  // The text is what has arrived so far, so the blank line that ends its last event may be missing.
  const bodies = mayHoldJson(text) ? [text] : dataOfEvents(`${text}\n\n`);
  for (const message of bodies.flatMap((body) => tryParseJson(body))) {
    if (isObject(message) && toText(message.id) === String(id) && isObject(message.result))
      holder.structuredContent = holderOf(message.result).structuredContent;
  }
  return result;
}
