import { Buffer } from "node:buffer";
import type { Upload } from "./file.ts";

export interface Part extends Upload {
  name: string;
}

/** RFC 7578. The boundary is random, so that no content can be written to contain it. */
export function encodeMultipart(parts: Part[]): { boundary: string; bytes: Uint8Array } {
  const boundary = `toolweir-${crypto.randomUUID()}`;
  const chunks = parts.flatMap(({ name, filename, contentType, bytes }) => {
    const file = filename === undefined ? "" : `; filename=${quoted(filename)}`;
    const type = contentType === undefined ? "" : `Content-Type: ${contentType}\r\n`;
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n${type}\r\n`;
    return [Buffer.from(head), bytes, Buffer.from("\r\n")];
  });
  return { boundary, bytes: Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]) };
}

/** Escaped as browsers do, and the backslash too, which some parsers take as an escape. */
function quoted(text: string): string {
  return `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
}
