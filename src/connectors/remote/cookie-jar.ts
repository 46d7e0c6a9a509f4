import { decodedIfValid } from "../../lib/paths.ts";
import { isWord } from "../../lib/redaction/guesses.ts";
import { SECOND } from "../../lib/time.ts";

/** This is a stored format. */
export interface Cookie {
  name: string;
  value: string;
  path: string;
  expiresAt?: number;
  /** How many replies in a row have changed its value, counted to one past `ROLLING`. */
  changes: number;
}

/**
 * What a reply did to a jar. `renewed` means that the cookies as they were before would still reach the same node: only
 * an expiry moved, or a value that changes with every reply.
 */
type Change = "none" | "renewed" | "changed";

const MOST_COOKIES = 20;
/** Of names, values and paths. Many servers refuse a header line over 8 kB. */
const MOST_CHARACTERS = 6000;
/** A value that more than this many replies in a row have changed is taken to be one that changes with every reply. */
const ROLLING = 3;
const PAIR = /^\s*([!#$%&'*+\-.^`|~\w]+)\s*=\s*([\x20-\x7e]*)$/;

/**
 * The cookies of one server (RFC 6265). They go back only to the origin that set them, so `Domain` and `Secure` have
 * nothing to decide.
 */
export class CookieJar {
  cookies: Cookie[] = [];

  /**
   * Adds the cookies for a URL to a request's headers, after any that are already there and never in place of one.
   * What must be masked is added to `secrets`.
   */
  addTo(headers: Headers, url: string, secrets: string[]): void {
    const fixed = headers.get("cookie")?.split(";") ?? [];
    const taken = fixed.map((pair) => pair.split("=")[0]?.trim());
    const { pathname } = new URL(url);
    const sent = this.cookies
      .filter((cookie) => isLive(cookie) && covers(cookie.path, pathname) && !taken.includes(cookie.name))
      .sort((a, b) => b.path.length - a.path.length);
    if (sent.length === 0) return;
    const pairs = [...fixed, ...sent.map(({ name, value }) => `${name}=${value}`)].map((pair) => pair.trim());
    headers.set("cookie", pairs.filter(Boolean).join("; "));
    learn(secrets, sent);
  }

  /** Takes a reply's cookies. What must be masked is added to `secrets`, even for a cookie that is not kept. */
  take(headers: Headers, secrets: string[]): Change {
    const given = headers.getSetCookie().flatMap((line) => parse(line) ?? []);
    learn(secrets, given);
    const before = new Map(this.cookies.map((cookie) => [keyOf(cookie), cookie]));
    const after = new Map(before.entries().filter(([, cookie]) => isLive(cookie)));
    for (const cookie of given) {
      const others = [...after.values()].filter((other) => keyOf(other) !== keyOf(cookie));
      // A full jar turns new cookies away and evicts none, because the balancer's is usually among the first.
      if (!isLive(cookie)) after.delete(keyOf(cookie));
      else if (fits([...others, cookie])) after.set(keyOf(cookie), cookie);
    }
    const changes = before.keys().some((key) => !after.has(key)) ? ["changed"] : [];
    this.cookies = Array.from(after, ([key, cookie]) => {
      const earlier = before.get(key);
      const inARow = earlier?.value === cookie.value ? 0 : Math.min((earlier?.changes ?? 0) + 1, ROLLING + 1);
      // A value that has stopped rolling is the one to keep.
      const isSettled = inARow === 0 && (earlier?.changes ?? 0) > ROLLING;
      if (isSettled || (inARow > 0 && inARow <= ROLLING)) changes.push("changed");
      else if (inARow > 0 || earlier?.expiresAt !== cookie.expiresAt) changes.push("renewed");
      return { ...cookie, changes: inARow };
    });
    return changes.includes("changed") ? "changed" : changes.length > 0 ? "renewed" : "none";
  }
}

function parse(line: string): Cookie | undefined {
  const [pair = "", ...rest] = line.split(";");
  const [, name, value] = PAIR.exec(pair) ?? [];
  if (name === undefined || value === undefined) return undefined;
  const attributes = new Map(
    rest.map((attribute): [string, string] => {
      const [key = "", ...text] = attribute.split("=");
      return [key.trim().toLowerCase(), text.join("=").trim()];
    }),
  );
  const [maxAge = "", expires = "", path = ""] = ["max-age", "expires", "path"].map((key) => attributes.get(key));
  const endsAt = /^-?\d+$/.test(maxAge) ? Date.now() + Number(maxAge) * SECOND : Date.parse(expires);
  const expiresAt = Number.isFinite(endsAt) ? endsAt : undefined;
  return { name, value: value.trim(), path: path.startsWith("/") ? path : "/", expiresAt, changes: 0 };
}

function keyOf({ name, path }: Cookie): string {
  return `${name} ${path}`;
}

function isLive({ expiresAt }: Cookie): boolean {
  return expiresAt === undefined || expiresAt > Date.now();
}

function covers(path: string, pathname: string): boolean {
  return `${pathname}/`.startsWith(path.endsWith("/") ? path : `${path}/`);
}

function fits(cookies: Cookie[]): boolean {
  const size = cookies.reduce((sum, { name, value, path }) => sum + name.length + value.length + path.length, 0);
  return cookies.length <= MOST_COOKIES && size <= MOST_CHARACTERS;
}

/** A value such as `1` or `true` is masked only after its name, since masking it everywhere would spoil replies. */
function learn(secrets: string[], cookies: Cookie[]): void {
  const forms = cookies.flatMap(({ name, value }) => {
    const bare = value.replace(/^"(.*)"$/, "$1");
    if (bare.length >= 8 || (bare.length >= 6 && !isWord(bare))) return [bare, decodedIfValid(bare)];
    return bare === "" ? [] : `${name}=${value}`;
  });
  for (const form of new Set(forms).difference(new Set(secrets))) secrets.push(form);
}
