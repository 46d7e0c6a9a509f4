import { InvalidArguments } from "../../../core/refusal.ts";

const DECLARED = /;\s*boundary="?([^";]+)"?/i;
/** The characters and length of RFC 2046, section 5.1.1. */
const DELIMITER = /^--([\w'()+,./:=? -]{0,69}[\w'()+,./:=?-])[ \t]*$/m;
const METHOD_FIELD = /\bname\*?\s*=\s*(?:utf-8'')?["']?[ \\]*(?:[_.]|%5f)method\b/i;

/**
 * The content type for a body that is given as text. A multipart one cannot be read without its boundary, which is the
 * declared one unless the text uses another.
 */
export function withBoundary(mediaType: string, text: string): string {
  if (!/^multipart\//i.test(mediaType)) return mediaType;
  if (/^multipart\/form-data/i.test(mediaType) && METHOD_FIELD.test(text)) {
    throw new InvalidArguments("body has a _method field, which could turn the call into another operation.");
  }
  const declared = DECLARED.exec(mediaType)?.[1];
  const used = DELIMITER.exec(text)?.[1];
  if (declared !== undefined && (used === undefined || text.includes(`--${declared}--`))) return mediaType;
  if (used === undefined)
    throw new InvalidArguments("body is multipart, so each part must start with a --boundary line.");
  return `${mediaType.replace(DECLARED, "")}; boundary=${/^[\w.+-]+$/.test(used) ? used : `"${used}"`}`;
}
