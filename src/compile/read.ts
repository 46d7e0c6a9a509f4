import { readFile, stat } from "node:fs/promises";
import { getBOMEncoding } from "@exodus/bytes/encoding-browser.js";
import { readAtMost } from "../lib/body.ts";
import { strictText } from "../lib/decode-text.ts";
import { messageOf, UserError } from "./user-error.ts";

const LARGEST_MB = 50;
const LARGEST_BYTES = LARGEST_MB * 1_000_000;
const DOWNLOAD_TIMEOUT_MS = 60_000;

export async function readBytes(path: string): Promise<Uint8Array> {
  try {
    const info = await stat(path);
    if (!info.isFile()) throw new UserError(`${path} is not a file.`);
    if (info.size > LARGEST_BYTES) throw tooLarge(path);
    return await readFile(path);
  } catch (error) {
    if (error instanceof UserError) throw error;
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new UserError(isMissing ? `${path} does not exist.` : `${path} cannot be read: ${messageOf(error)}.`);
  }
}

/** A URL as messages show it: without its query, which may hold a token. */
export function shownUrl(url: URL): string {
  return url.origin + url.pathname;
}

export async function download(url: URL): Promise<Uint8Array> {
  const name = shownUrl(url);
  if (url.username || url.password) throw new UserError(`${name} has a password in it; download the file instead.`);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new UserError(`${name} answered ${response.status}.`);
    const bytes = await readAtMost(response.body, LARGEST_BYTES);
    if (!bytes) throw tooLarge(name);
    return bytes;
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`${name} cannot be fetched: ${messageOf((error as Error).cause ?? error)}.`);
  }
}

/** A file's encoding. YAML allows UTF-16 with no byte order mark, and tells it by a zero byte (YAML 1.2, section 5.2). */
export function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  return getBOMEncoding(bytes) ?? (bytes[1] === 0 ? "utf-16le" : bytes[0] === 0 ? "utf-16be" : "utf-8");
}

export function decodeText(bytes: Uint8Array, name: string): string {
  const text = strictText(bytes, encodingOf(bytes));
  if (text === undefined) throw new UserError(`${name} is not text in the UTF-8 or UTF-16 encoding; save it as UTF-8.`);
  return text;
}

function tooLarge(name: string): UserError {
  return new UserError(`${name} is larger than the limit of ${LARGEST_MB} MB.`);
}
