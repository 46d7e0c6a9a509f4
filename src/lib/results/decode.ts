import { Buffer, isUtf8 } from "node:buffer";
import { legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding-browser.js";
import type { ContentBlock } from "@modelcontextprotocol/server";
import { strictText } from "../decode-text.ts";
import { type Json, mayHoldJson, nestsDeeperThan, tryParseJson } from "../json.ts";
import { isJson, OCTETS } from "../media-types.ts";

/** A reply's body. One of these fields is set, or none when the body is empty. */
interface Decoded {
  data?: Json;
  text?: string;
  blocks?: ContentBlock[];
}

/** JSON that nests deeper than this stays text, because redaction and selection recurse through parsed data. */
const DEEPEST_JSON = 200;
const USUAL_LABEL = /^application\/json(?:; ?charset=utf-8)?$/i;
const TEXT_TYPE = /^text\/|[/+-](?:json|ndjson|jsonl|xml|yaml|javascript|urlencoded)$/;
/** Control characters that mark a body as binary: all except white space and the escape that starts a terminal colour. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const BINARY_CHARACTER = /[^\t-\r\x1b -\uffff]/;

const SIGNATURES: [RegExp, string][] = [
  [/^\x89PNG\r\n/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^RIFF.{4}WAVE/s, "audio/wav"],
  [/^%PDF-\d/, "application/pdf"],
];

/**
 * Reads a body by its content, since Content-Type is often wrong. Whatever is really text comes out as `data` or `text`,
 * because redaction cannot see into base64. `uri` names the resource, should the body become one.
 */
export function decodeBody(bytes: Uint8Array, contentType: string | null, uri: string): Decoded {
  if (bytes.length === 0) return {};
  const usual = USUAL_LABEL.test(contentType ?? "") ? jsonIn(strictText(bytes)) : undefined;
  if (usual !== undefined) return { data: usual };
  const label = contentType?.split(/[;,]/)[0]?.trim().toLowerCase() || OCTETS;
  const head = String.fromCharCode(...bytes.subarray(0, 12));
  const signed = SIGNATURES.find(([signature]) => signature.test(head))?.[1];
  const charset = /;\s*charset\s*=\s*"?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
  const text = signed && !TEXT_TYPE.test(label) ? undefined : textIn(bytes, charset, TEXT_TYPE.test(label) && !signed);
  if (text === undefined)
    return { blocks: [binaryBlock(bytes, label.startsWith("audio/") ? label : (signed ?? label), uri)] };

  const labelledJson = isJson(label);
  if (labelledJson && text.trim() === "") return {};
  const data = labelledJson || mayHoldJson(text) ? jsonIn(text) : undefined;
  return data === undefined ? { text } : { data };
}

function jsonIn(text: string | undefined): Json | undefined {
  return text === undefined || nestsDeeperThan(text, DEEPEST_JSON) ? undefined : tryParseJson(text);
}

/** The body as text, or `undefined` when it is a binary. */
function textIn(bytes: Uint8Array, charset: string | undefined, labelledText: boolean): string | undefined {
  const valid = strictText(bytes, charset);
  const text = valid ?? legacyHookDecode(bytes, likelyEncoding(bytes, charset));
  if (labelledText) return valid !== undefined || isUtf8(bytes) || !text.includes("\0") ? text : undefined;
  if (BINARY_CHARACTER.test(text)) return undefined;
  // Almost any bytes are valid in encodings other than UTF-8, so those must also look like text.
  return isUtf8(bytes) || isMostlyAscii(text) ? text : undefined;
}

/** The encoding in which to read a body that is damaged or wrongly labelled, so that it can still be redacted. */
function likelyEncoding(bytes: Uint8Array, charset = ""): string {
  if (isUtf8(bytes)) return "utf-8";
  return /^utf/i.test(charset) ? (normalizeEncoding(charset) ?? "utf-8") : "windows-1252";
}

function isMostlyAscii(text: string): boolean {
  const sample = text.slice(0, 4096);
  return sample.replace(/[^\t-~]/g, "").length > sample.length * 0.85;
}

function binaryBlock(bytes: Uint8Array, mimeType: string, uri: string): ContentBlock {
  const base64 = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
  if (mimeType.startsWith("image/")) return { type: "image", mimeType, data: base64 };
  if (mimeType.startsWith("audio/")) return { type: "audio", mimeType, data: base64 };
  return { type: "resource", resource: { uri, mimeType, blob: base64 } };
}
