import { Buffer } from "node:buffer";
import type { ContentBlock } from "@modelcontextprotocol/server";
import { type Json, nestsDeeperThan, tryParseJson } from "../json.ts";
import { isJson, OCTETS } from "../media-types.ts";

/** A reply's body, as one of these. An empty body is none of them. */
export interface Decoded {
  data?: Json;
  text?: string;
  blocks?: ContentBlock[];
}

/** Redaction and selection recurse, so anything deeper stays text. */
const DEEPEST_JSON = 200;
const STRICT_UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
const USUAL_LABEL = /^application\/json(?:; ?charset=utf-8)?$/i;
const TEXT_TYPE = /^text\/|[/+-](?:json|ndjson|jsonl|xml|yaml|javascript|urlencoded)$/;
/** Control characters, but for white space and the escape of terminal colours. */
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
 * Reads a body by what it is, since labels are often wrong. Whatever is really text comes out as `data` or `text`,
 * because redaction cannot see into base64. `uri` names the resource, should the body become one.
 */
export function decodeBody(bytes: Uint8Array, contentType: string | null, uri: string): Decoded {
  if (bytes.length === 0) return {};
  const usual = USUAL_LABEL.test(contentType ?? "") ? jsonIn(decodeAs(bytes, "utf-8", true)) : undefined;
  if (usual !== undefined) return { data: usual };
  const label = contentType?.split(/[;,]/)[0]?.trim().toLowerCase() || OCTETS;
  const head = String.fromCharCode(...bytes.subarray(0, 12));
  const signed = SIGNATURES.find(([signature]) => signature.test(head))?.[1];
  const charset = /;\s*charset\s*=\s*"?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
  const text =
    signed && !TEXT_TYPE.test(label) ? undefined : readText(bytes, charset, TEXT_TYPE.test(label) && !signed);
  if (text === undefined)
    return { blocks: [binaryBlock(bytes, label.startsWith("audio/") ? label : (signed ?? label), uri)] };

  const labelledJson = isJson(label);
  if (labelledJson && text.trim() === "") return {};
  const data = labelledJson || /^\s*[[{]/.test(text) ? jsonIn(text) : undefined;
  return data === undefined ? { text } : { data };
}

function jsonIn(text: string | undefined): Json | undefined {
  return text === undefined || nestsDeeperThan(text, DEEPEST_JSON) ? undefined : tryParseJson(text);
}

function readText(bytes: Uint8Array, charset: string | undefined, labelledText: boolean): string | undefined {
  const declared = byteOrderMark(bytes) ?? charset;
  const strict = decodeAs(bytes, declared ?? "utf-8", true) ?? decodeAs(bytes, "utf-8", true);
  const singleByte = declared === undefined || !/^utf/i.test(declared);
  const text =
    strict ?? decodeAs(bytes, singleByte ? "windows-1252" : declared, false) ?? decodeAs(bytes, "utf-8", false);
  if (text === undefined) return undefined;
  if (labelledText) return strict !== undefined || !text.includes("\0") ? text : undefined;
  if (BINARY_CHARACTER.test(text)) return undefined;
  // Almost any bytes are valid in the other encodings, so those must also look like text.
  const validUtf8 = strict !== undefined && (declared === undefined || /^utf-?8$/i.test(declared));
  return validUtf8 || isMostlyAscii(text) ? text : undefined;
}

function byteOrderMark([first, second, third]: Uint8Array): string | undefined {
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

function decodeAs(bytes: Uint8Array, charset: string, fatal: boolean): string | undefined {
  try {
    const isUsual = fatal && charset.toLowerCase() === "utf-8";
    return (isUsual ? STRICT_UTF8 : new TextDecoder(charset, { fatal, ignoreBOM: false })).decode(bytes);
  } catch {
    return undefined;
  }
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
