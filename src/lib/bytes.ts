import { Buffer } from "node:buffer";

export function byteLength(text: string): number {
  return Buffer.byteLength(text);
}

/** No UTF-16 unit takes more than three bytes, so short text need not be counted. */
export function fitsIn(text: string, maxBytes: number): boolean {
  return text.length * 3 <= maxBytes || byteLength(text) <= maxBytes;
}

export function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}
