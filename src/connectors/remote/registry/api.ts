import { Refusal } from "../../../core/refusal.ts";
import type { Runtime } from "../../../core/scope.ts";
import { readAtMost } from "../../../lib/body.ts";
import { BoundedMap } from "../../../lib/bounded-map.ts";
import { isObject, type Json, tryParseJson } from "../../../lib/json.ts";
import { overNetwork } from "../../../lib/network.ts";
import { valueAt } from "../../../lib/paths.ts";
import { HOUR, MINUTE, SECOND } from "../../../lib/time.ts";
import { within } from "../../../lib/within.ts";
import { isRegistryName, type RegistryEntry, readEntry } from "./entry.ts";

/** The official registry is reported to take 20 s. Cloudflare lets a request work for 30 s after it has answered. */
const TIMEOUT = 30 * SECOND;
/** How long a caller who has another answer waits for the registry's, and how long once it has proved slower than that. */
const PATIENCE = 2 * SECOND;
const GLANCE = 100;
/** No page is asked for later than this after the first, so that a slow registry is waited for only once. */
const PAGING_TIME = 5 * SECOND;
const LARGEST_PAGE = 2_000_000;
const PAGE = 100;
const MOST_PAGES = 3;
const MOST_WORDS = 3;
const ENOUGH = 3;
/**
 * The words of a query that are sent to the registry. Anything longer may be an id or a secret, which the registry
 * should not see.
 */
const WORD = /^[a-z][a-z\d]{1,19}$/;
const IN_EVERY_NAME = new Set(["mcp", "server", "servers", "tool", "tools", "com", "io"]);

interface Kept<T> {
  value: T;
  readAt: number;
  /** When the registry is to be asked again. */
  until: number;
}

type Background = Pick<Runtime, "waitUntil">;

const pages = new BoundedMap<string, Kept<RegistryEntry[]>>(50);
const entries = new BoundedMap<string, Kept<RegistryEntry | undefined>>(500);
/** Whether the registry's latest answer, or one that is still to come, took longer than `PATIENCE`. */
let isSlow = false;

/**
 * The registry's answer if it comes soon, or else `undefined`. The request then goes on in the background, so that its
 * answer is cached for the next caller.
 */
export async function ifSoon<T>(scope: Background, asking: Promise<T>): Promise<T | undefined> {
  const answer = await within(isSlow ? GLANCE : PATIENCE, asking);
  if (answer !== undefined) return answer;
  isSlow = true;
  scope.waitUntil(asking.catch(() => {}));
  return undefined;
}

/**
 * Entries that may suit a query, unranked. The registry matches substrings of names only, so it is asked word by word.
 * When that finds little, the first pages of the whole list are added, for their descriptions.
 */
export async function searchRegistry(
  base: string,
  query: string,
  isStopWord: (word: string) => boolean,
): Promise<RegistryEntry[]> {
  const words = [...new Set(query.toLowerCase().split(/[^a-z\d]+/))]
    .filter((word) => WORD.test(word) && !isStopWord(word) && !IN_EVERY_NAME.has(word))
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_WORDS);
  const terms = isRegistryName(query) ? [query] : words.map((word) => word.replace(/(?<=...)s$/, ""));
  const byName = Promise.all(terms.map((term) => list(base, term))).then((lists) => lists.flat());
  // A slow registry is asked for the whole list meanwhile, since asking afterwards would double the wait.
  const early = (await within(PATIENCE, byName)) ?? [];
  const found = await Promise.all([byName, early.length < ENOUGH ? list(base, undefined) : []]);
  return [...new Map(found.flat().map((entry) => [entry.name, entry])).values()];
}

/**
 * A registry entry by its exact name. `beforeAsking` runs when the answer is not cached, and may throw to prevent the
 * request. Every use of a server looks it up, so while the registry is slow, what it said within the hour stands in.
 */
export async function lookUp(
  scope: Background,
  base: string,
  name: string,
  beforeAsking: () => void,
): Promise<RegistryEntry | undefined> {
  const url = `${serversUrl(base)}/${encodeURIComponent(name)}/versions/latest`;
  const known = entries.get(url);
  if (known && known.until > Date.now()) return known.value;
  beforeAsking();
  const asking = get(url).then((body) => {
    const entry = readEntry(body);
    const fresh = entry?.name === name ? keptFor(5 * MINUTE, entry) : keptFor(10 * SECOND, undefined);
    entries.set(url, fresh);
    return fresh;
  });
  const last = known && known.readAt + HOUR > Date.now() ? known : lastListed(name);
  if (!last?.value || last.readAt + HOUR < Date.now()) return (await asking).value;
  const fresh = await ifSoon(scope, asking);
  if (fresh) return fresh.value;
  // The callers that follow need not ask again while this request is under way.
  entries.set(url, { ...last, until: Date.now() + TIMEOUT });
  return last.value;
}

/** An entry as the latest search that found it gave it. */
function lastListed(name: string): Kept<RegistryEntry | undefined> | undefined {
  return [...pages.values()]
    .map((page) => ({ ...page, value: page.value.find((entry) => entry.name === name) }))
    .findLast(({ value }) => value);
}

async function list(base: string, search: string | undefined): Promise<RegistryEntry[]> {
  const query = new URLSearchParams({ version: "latest", limit: String(PAGE), ...(search && { search }) });
  const first = `${serversUrl(base)}?${query}`;
  const known = pages.get(first);
  if (known && known.until > Date.now()) return known.value;
  const began = Date.now();
  const value: RegistryEntry[] = [];
  for (let page = 0, url = first; page < MOST_PAGES && Date.now() - began < PAGING_TIME; page++) {
    const body = await get(url);
    if (!isObject(body) || !Array.isArray(body.servers)) throw unavailable("its reply is not a list of servers");
    value.push(...body.servers.slice(0, PAGE).flatMap((row) => readEntry(row) ?? []));
    const cursor = valueAt(body, ["metadata", "nextCursor"]);
    if (typeof cursor !== "string" || cursor === "") break;
    url = `${first}&${new URLSearchParams({ cursor })}`;
  }
  // An answer that came too late for its own search is kept longer, so that a later search still finds it.
  pages.set(first, keptFor(Date.now() - began < PATIENCE ? MINUTE : 10 * MINUTE, value));
  return value;
}

function keptFor<T>(ms: number, value: T): Kept<T> {
  return { value, readAt: Date.now(), until: Date.now() + ms };
}

function serversUrl(base: string): string {
  return `${base.replace(/(\/v0(\.1)?(\/servers)?)?\/*$/, "")}/v0.1/servers`;
}

/**
 * Reads JSON from the registry, or gives `undefined` for a 404. Nothing of the caller's is sent, and no redirect is
 * followed.
 */
async function get(url: string): Promise<Json | undefined> {
  const began = Date.now();
  const signal = AbortSignal.timeout(TIMEOUT);
  const silent = (): never => {
    throw unavailable("it did not answer");
  };
  const response = await overNetwork(url, {
    headers: { accept: "application/json" },
    redirect: "manual",
    signal,
  }).catch(silent);
  const bytes = await readAtMost(response.body, LARGEST_PAGE).catch(silent);
  isSlow = Date.now() - began >= PATIENCE;
  if (response.status === 404) return undefined;
  if (!response.ok) throw unavailable(`it answered ${response.status}`);
  if (!bytes) throw unavailable("its reply is too large");
  const body = tryParseJson(new TextDecoder().decode(bytes));
  if (body === undefined) throw unavailable("its reply is not JSON");
  return body;
}

function unavailable(reason: string): Refusal {
  return new Refusal("unavailable", `The registry could not be read: ${reason}.`);
}
