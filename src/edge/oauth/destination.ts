/**
 * Schemes that a browser or the system acts on itself, and that are therefore no app's own (RFC 8252, section 7.1). The
 * OAuth library refuses the first few too.
 */
const NOT_AN_APPS =
  /^(javascript|data|file|vbscript|blob|mailto|about|filesystem|view-source|jar|intent|ftps?|sftp|smb|ssh|telnet|wss?|tel|sms|search-ms|ms-.*|(chrome|edge|moz|microsoft-edge|googlechrome|x-safari).*):$/;

export function isWeb({ protocol }: URL): boolean {
  return protocol === "https:" || protocol === "http:";
}

export function mayRedirectTo(url: URL): boolean {
  return !NOT_AN_APPS.test(url.protocol);
}

/** Where a redirect leads, for a person to judge. An app's scheme comes first, since its host can be any text at all. */
export function destinationOf(url: URL): string {
  return isWeb(url) ? url.host : url.protocol + (url.host && `//${url.host}`);
}
