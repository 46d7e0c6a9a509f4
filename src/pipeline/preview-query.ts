import { isObject, type Json, toText } from "../lib/json.ts";
import { valueAt } from "../lib/paths.ts";
import { mask } from "../lib/redaction/mask.ts";
import { scalarsIn } from "../lib/strings.ts";
import type { Call } from "./types.ts";

/** A hidden value shorter than this is masked only where it stands alone, or it would blot out parts of other words. */
const SHORTEST_INSIDE = 4;
const WORD = /[\p{L}\p{N}]+/gu;

type Hidden = [sent: string, shown: string];

/**
 * A call's query string as a person may see it. It is as it will be sent, except that whatever the redacted arguments
 * hide is masked here too, and so is a secret that a connector's code has added.
 */
export function redactedQuery({ prepared, judged, redaction }: Call): string | undefined {
  if (!prepared.query) return undefined;
  const shown = redaction.arguments();
  const open = new Set(scalarsIn(shown).map((scalar) => JSON.stringify(scalar)));
  const hidden = hiddenIn(judged, shown).sort(([a], [b]) => b.length - a.length);
  const redact = (text: string, name: string): string => {
    if (open.has(JSON.stringify([text, name]))) return text;
    return toText(valueAt(redaction.data({ [name]: masked(text, hidden) }), [name]) ?? mask(""));
  };
  const pairs = prepared.query.split("&").map((pair) => {
    const [name = "", value = ""] = [...new URLSearchParams(pair)][0] ?? [];
    // A part with no `=` is all value, as when the whole query is one piece of JSON.
    const start = pair.indexOf("=") + 1;
    const [text, field] = start === 0 ? [name, ""] : [value, name];
    const redacted = redact(text, field);
    return redacted === text ? pair : pair.slice(0, start) + encodeURIComponent(redacted.toWellFormed());
  });
  return redaction.scrub(pairs.join("&"));
}

/** Each value of the arguments that their redacted form has changed or left out. */
function hiddenIn(sent: Json | undefined, shown: Json | undefined): Hidden[] {
  if (Array.isArray(sent) || isObject(sent))
    return Object.entries(sent).flatMap(([key, inner]) => hiddenIn(inner, valueAt(shown, [key])));
  const [text = ""] = scalarsIn(sent)[0] ?? [];
  if (text === "" || text === scalarsIn(shown)[0]?.[0]) return [];
  return [[text, typeof shown === "string" ? shown : mask("")]];
}

function masked(value: string, hidden: Hidden[]): string {
  return hidden.reduce((text, [sent, shown]) => {
    // A parameter may be written as JSON, which escapes some characters.
    if (sent.length >= SHORTEST_INSIDE)
      return text.replaceAll(sent, () => shown).replaceAll(JSON.stringify(sent).slice(1, -1), () => shown);
    return text === sent ? shown : text.replace(WORD, (word) => (word === sent ? shown : word));
  }, value);
}
