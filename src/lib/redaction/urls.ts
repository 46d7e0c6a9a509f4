import { isReference } from "./code.ts";
import type { Mark } from "./cover.ts";
import { looksRandom } from "./guesses.ts";
import { endOf } from "./scan.ts";

/** What follows a scheme, up to the end of the URL, the start of the next, or the digest of an image. */
const URL_END = /[\s"<>`]|:\/\/|@sha(?:256|384|512):[\da-f]{6}|$/g;
const PORT = /^\d{1,5}(?:[/?#,;')]|$)/;
const HOST = /^(?:[\w-]{1,63}(?:\.[\w-]{1,63}){1,10}(?::\d{1,5})?|[\w-]{1,63}:\d{1,5}|localhost)(?:[/?#,;')]|$)/;

/** Finds the credentials before a URL's host. People do not escape them, so a password may hold `/`, `@`, `#` or `?`. */
export function findUrlCredentials(text: string, mark: Mark): void {
  if (!text.includes("@")) return;
  for (let scheme = text.indexOf("://"); scheme >= 0; scheme = text.indexOf("://", scheme + 3)) {
    const start = scheme + 3;
    const url = text.slice(start, endOf(URL_END, text, start));
    if (!url.includes("@")) continue;
    const user = /^[^:/?#[]*/.exec(url)?.[0] ?? "";
    const isWeb = /(?:http|ws)s?$/i.test(text.slice(Math.max(0, scheme - 5), scheme));
    const password = url[user.length] === ":" ? passwordIn(url.slice(user.length + 1), isWeb) : undefined;
    if (password && !isReference(password)) mark(start + user.length + 1, start + user.length + 1 + password.length);
    // A token may stand in the user's place. Sentry's is there too, and is meant to be public.
    const token = password === undefined ? user.slice(0, Math.max(0, user.lastIndexOf("@"))) : user;
    if (looksRandom(token) && !/sentry/i.test(url)) mark(start, start + token.length);
  }
}

/** Takes what follows the first colon, and gives the password, unless that colon comes before a port. */
function passwordIn(rest: string, isWeb: boolean): string | undefined {
  let end = -1;
  let hasHost = PORT.test(rest);
  for (let at = rest.indexOf("@"); at >= 0; at = rest.indexOf("@", at + 1)) {
    // Past a host, an `@` belongs to the path or the query, as in `/@scope/name` and `?to=a@example.com`.
    const since = rest.slice(end + 1, at);
    if (hasHost && ((isWeb && end < 0) || /[?=,]|\/$/.test(since))) break;
    end = at;
    hasHost = HOST.test(rest.slice(at + 1, at + 300));
  }
  return end < 0 ? undefined : rest.slice(0, end);
}
