import { Buffer } from "node:buffer";
import { InvalidArguments } from "../../../core/refusal.ts";
import { isObject, type Json } from "../../../lib/json.ts";
import { wellFormed } from "./encoding.ts";

export interface Upload {
  bytes: Uint8Array;
  filename?: string;
  contentType?: string;
}

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(?: *;[ -~]*)?$/;
const LONGEST_FILENAME = 255;

/** Reads `{ text | base64, filename?, contentType? }`, or a plain string as its text. */
export function readUpload(label: string, value: Json): Upload {
  const { text, base64, filename, contentType } = isObject(value) ? value : { text: value };
  const contents = [text, base64].filter((content) => (content ?? null) !== null);
  const [content] = contents;
  if (contents.length !== 1 || typeof content !== "string") {
    throw new InvalidArguments(`${label} is a file, so it needs exactly one of text and base64.`);
  }
  if (typeof contentType === "string" && contentType !== "" && !MEDIA_TYPE.test(contentType)) {
    throw new InvalidArguments(`${label}.contentType must be a media type, such as image/png.`);
  }
  return {
    bytes: typeof text === "string" ? Buffer.from(wellFormed(text)) : fromBase64(label, content),
    filename: typeof filename === "string" ? safeFilename(filename) : undefined,
    contentType: typeof contentType === "string" ? contentType || undefined : undefined,
  };
}

/** A declared type, unless it is a list or a range such as `image/*`. */
export function concreteType(declared: string | undefined): string | undefined {
  return declared && MEDIA_TYPE.test(declared) ? declared : undefined;
}

/** `Buffer` skips what it cannot read, which would upload a damaged file and report success. */
function fromBase64(label: string, text: string): Uint8Array {
  const digits = text
    .replace(/^data:[^,]{0,200};base64,/, "")
    .replace(/\s+/g, "")
    .replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) {
    throw new InvalidArguments(`${label}.base64 is not valid base64.`);
  }
  return Buffer.from(digits, "base64");
}

/** Only the last part of a path, as RFC 7578, section 4.2 asks. */
function safeFilename(name: string): string | undefined {
  const last = (name.split(/[/\\]/).at(-1) ?? "").replace(/\p{Cc}/gu, "");
  return /^[.\s]*$/.test(last) ? undefined : last.slice(-LONGEST_FILENAME).toWellFormed();
}
