import type { HttpParameter } from "../../../core/catalog.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import type { Json } from "../../../lib/json.ts";
import { encodeUnlessEscaped, percentEncode } from "./encoding.ts";
import { spreadResourceNames } from "./resource-names.ts";
import { ONE_VARIABLE, percentDecode, type RouteTable, type Segment, VARIABLE } from "./routes.ts";
import { pieces, type Styled, toText } from "./styles.ts";

export interface PathValue extends Styled, Pick<HttpParameter, "segments" | "allowReserved"> {
  /** The argument's name as the model knows it, for messages. */
  label: string;
  value: Json | undefined;
}

const SLASH = /[/\\]/;
/** Tomcat reads `..;x` as `..`, and Windows ignores trailing spaces. */
const DOT_SEGMENT = /^\s*\.\.?\s*(?:;|$)/;
/** No server reads these characters as anything but themselves. */
const PLAIN = /^[\w-]+$/;
const MOST_DECODINGS = 4;
const LONGEST_VALUE = 8000;

/**
 * Fills a template so that the request stays on its route. Encoding is not enough: `URL` resolves `%2e%2e`, and
 * proxies decode `%2F`, some of them twice. So each value is also judged as the most eager of them would read it.
 */
export function fillPath(declared: string, given: PathValue[], routes: RouteTable): string {
  const [template, values] = spreadResourceNames(declared, given);
  const labels = new Set<string>();
  const filled = (name: string): string => {
    const value = values.find((each) => each.name === name);
    labels.add(value?.label ?? name);
    return expand(name, value);
  };
  const segments = template
    .replace(/^\/?/, "/")
    .split("/")
    .map((part): Segment => {
      if (part === "" || PLAIN.test(part)) return { text: part, template: part };
      if (ONE_VARIABLE.test(part)) return { text: filled(part.slice(1, -1)), template: part };
      const text = encodeLiterals(part).replace(VARIABLE, (_match, name: string, at: number, whole: string) =>
        isInLiteral(whole, at) ? filled(name).replaceAll("%27", "%27%27") : filled(name),
      );
      return { text, template: part };
    });
  // Code may have built the template itself from an argument.
  if (segments.some(({ template: part }) => !part.includes("{") && hidesDotSegment(part))) {
    throw new InvalidArguments('The arguments would put a "." or ".." segment in the path.');
  }
  if (labels.size > 0) guard(segments, [...labels].join(" or "), routes);
  return segments.map(({ text }) => text).join("/");
}

function hidesDotSegment(part: string): boolean {
  return /[^\w-]/.test(part) && (fullyDecoded(part) ?? "..").split(SLASH).some((piece) => DOT_SEGMENT.test(piece));
}

function encodeLiterals(part: string): string {
  return part.replace(/(\{[^{}]*\})|[^!-~]+|[?#\\]/g, (text, variable) => variable ?? percentEncode(text));
}

/** Whether a place is inside an OData string, such as `Growers('{name}')`, which a lone apostrophe would end. */
function isInLiteral(segment: string, at: number): boolean {
  const apostrophes = (text: string): number => text.split(/'|%27/).length - 1;
  return apostrophes(segment.slice(0, at)) % 2 === 1 && apostrophes(segment.slice(at)) > 0;
}

function expand(name: string, given: PathValue | undefined): string {
  if (given?.value === undefined || given.value === null) {
    throw new InvalidArguments(`${given?.label ?? name} is required, because it is part of the path.`);
  }
  const texts = pieces(given.value, (text) => text);
  const flaw = (texts.length === 0 ? [""] : texts).map(flawOf).find(Boolean);
  if (flaw) throw new InvalidArguments(`${given.label} is part of the path, so it cannot ${flaw}.`);
  return toText(given, given.value, given.allowReserved ? encodeUnlessEscaped : percentEncode);
}

function flawOf(text: string): string | undefined {
  if (text.length > LONGEST_VALUE) return `be longer than ${LONGEST_VALUE} characters`;
  if (PLAIN.test(text)) return undefined;
  if (/\p{Cc}/u.test(text) || !text.isWellFormed()) return "hold control characters or broken Unicode";
  const decoded = fullyDecoded(text);
  if (decoded === undefined) return "be percent-encoded over and over";
  const parts = decoded.split(SLASH);
  if (parts.every((part) => part.trim() === "")) return "be empty";
  return parts.some((part) => DOT_SEGMENT.test(part)) ? 'be "." or "..", or hold either between slashes' : undefined;
}

function fullyDecoded(text: string): string | undefined {
  let current = text;
  for (let round = 0; round <= MOST_DECODINGS; round++) {
    const next = percentDecode(current).normalize("NFKC");
    if (next === current) return current;
    current = next;
  }
  return undefined;
}

function guard(segments: Segment[], label: string, routes: RouteTable): void {
  const sent = segments.filter(({ text }) => text !== "");
  const rival = sent.every(({ text }) => PLAIN.test(text)) ? routes.rival(sent) : rivalOnceDecoded(sent, label, routes);
  if (rival) throw new InvalidArguments(`${label} would send this request to ${rival}, which is another operation.`);
}

function rivalOnceDecoded(sent: Segment[], label: string, routes: RouteTable): string | undefined {
  const decoded = sent.map((part) => ({ ...part, text: percentDecode(part.text) }));
  const eager = decoded.flatMap(({ text, template }): Segment[] => {
    if (!template.includes("{")) return [{ text, template }];
    const parts = (fullyDecoded(text) ?? "..").split(SLASH).map((part) => part.trim());
    if (parts.some((part) => DOT_SEGMENT.test(part))) {
      throw new InvalidArguments(`${label} would put a "." or ".." segment in the path.`);
    }
    const filled = parts.filter(Boolean);
    // The template's own suffix, such as `.json`, stays with the last part.
    return filled.map((part, index) => ({ text: part, template: index === filled.length - 1 ? template : "{}" }));
  });
  return routes.rival(decoded) ?? routes.rival(eager);
}
