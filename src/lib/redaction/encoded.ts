// The files that MCP carries in base64, many of which are text.

import { Buffer, isUtf8 } from "node:buffer";
import { type JsonObject, toText } from "../json.ts";

const NOT_BASE64 = /[^\w+/=\r\n-]/;
/** `blob` is no type in the specification, but servers have used it for a file that is neither image nor sound. */
const BINARY_BLOCKS = ["image", "audio", "blob"];

/** Whether this field of an object is the base64 of a content block, or of a resource's contents. */
export function holdsFile(object: JsonObject, key: string): boolean {
  const isPayload =
    key === "blob"
      ? typeof (object.uri ?? object.mimeType) === "string"
      : key === "data" && typeof object.type === "string" && BINARY_BLOCKS.includes(object.type);
  return isPayload && !NOT_BASE64.test(toText(object[key]));
}

/**
 * A file in base64, once its text has been through `change`. Its media type is not asked, because servers guess that
 * from the file's name, and a model can read any base64 that is text. A binary file is given back as it came.
 */
export function withFileText(encoded: string, change: (text: string) => string): string {
  const bytes = Buffer.from(encoded, "base64");
  const encoding = encodingOf(bytes);
  if (!encoding) return encoded;
  const text = bytes.toString(encoding);
  const changed = change(text);
  return changed === text ? encoded : Buffer.from(changed, encoding).toString("base64");
}

function encodingOf(bytes: Buffer): BufferEncoding | undefined {
  if (isUtf8(bytes)) return "utf8";
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf16le";
  // Images, sounds and archives have NUL bytes, and text in an older code page has none.
  return bytes.includes(0) ? undefined : "latin1";
}
