// This entry point uses the runtime's own decoders. The package's main one would add 180 kB of tables to the Worker.
import { getBOMEncoding } from "@exodus/bytes/encoding-browser.js";

/** Made once, because nearly every request and reply needs it. */
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/**
 * Bytes as text, in the encoding that their byte order mark names, or else in `encoding`. Gives `undefined` when they
 * are not valid in that encoding, or when there is no such encoding.
 *
 * @see https://encoding.spec.whatwg.org/#decode
 */
export function strictText(bytes: Uint8Array, encoding = "utf-8"): string | undefined {
  const label = getBOMEncoding(bytes) ?? encoding;
  try {
    return (label === "utf-8" ? UTF8 : new TextDecoder(label, { fatal: true, ignoreBOM: false })).decode(bytes);
  } catch {
    return undefined;
  }
}
