import { InvalidArguments } from "../../../core/refusal.ts";
import type { Json } from "../../../lib/json.ts";
import { plainDigits } from "../../../lib/numbers.ts";

export type Encode = (text: string) => string;

/** A string as it is, a number as plain digits, and anything else as JSON. */
export function textOf(value: Json): string {
  if (typeof value === "number") return plainDigits(JSON.stringify(value));
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function wellFormed(text: string): string {
  if (text.isWellFormed()) return text;
  throw new InvalidArguments("A value holds half of a surrogate pair, which cannot be sent as UTF-8.");
}

/** Everything but the unreserved characters of RFC 3986, section 2.3. */
export function percentEncode(text: string): string {
  if (/^[\w.~-]*$/.test(text)) return text;
  return encodeURIComponent(wellFormed(text)).replace(
    /[!'()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** For `allowReserved`. `&`, `#` and `+` stay encoded, since they would end the value or change it. */
export function encodeUnlessReserved(text: string): string {
  return text.replace(/(%[\da-fA-F]{2})|[^\w.~:/?@!$'()*,;=[\]-]/gu, (char, triplet) => triplet ?? percentEncode(char));
}

/** For a piece of a resource name, in which `%2F` and the like are escapes already (RFC 6570, section 3.2.3). */
export function encodeUnlessEscaped(text: string): string {
  return percentEncode(text).replace(/%25(?=[\da-fA-F]{2})/g, "%");
}

/** For `style: cookie`, whose values are sent as they are (RFC 6265, section 4.1.1). */
export function cookieValue(label: string, text: string): string {
  if (/^[ -:<-~]*$/.test(text)) return text;
  throw new InvalidArguments(`${label} is sent as a cookie, so it can hold only printable ASCII, and no semicolon.`);
}

/** As browsers encode a form, with `+` for a space. */
export function formEncode(text: string): string {
  return new URLSearchParams({ v: wellFormed(text) }).toString().slice("v=".length);
}

/** JSON can escape what a header cannot carry. */
export function asciiJson(value: Json): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function headerValue(label: string, text: string): string {
  if (/^[\t -~]*$/.test(text)) return text;
  throw new InvalidArguments(`${label} is sent as a header, so it can hold only printable ASCII characters.`);
}
