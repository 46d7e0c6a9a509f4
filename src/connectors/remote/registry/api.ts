import { Refusal } from "../../../core/refusal.ts";
import { readAtMost } from "../../../lib/body.ts";
import { BoundedMap } from "../../../lib/bounded-map.ts";
import { isObject, type Json, tryParseJson } from "../../../lib/json.ts";
import { overNetwork } from "../../../lib/network.ts";
import { valueAt } from "../../../lib/paths.ts";
import { MINUTE, SECOND } from "../../../lib/time.ts";
import { isRegistryName, type RegistryEntry, readEntry } from "./entry.ts";

const PATIENCE = 5 * SECOND;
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

const pages = new BoundedMap<string, { value: RegistryEntry[]; until: number }>(50);
const entries = new BoundedMap<string, { value: RegistryEntry | undefined; until: number }>(500);

/**
 * Entries that may suit a query, unranked. The registry matches substrings of names only, so it is asked word by word.
 * When that finds little, the first pages of the whole list are added, for their descriptions.
 */
export async function searchRegistry(
  base: string,
  query: string,
  isStopWord: (word: string) => boolean,
): Promise<RegistryEntry[]> {
  const signal = AbortSignal.timeout(PATIENCE);
  const words = [...new Set(query.toLowerCase().split(/[^a-z\d]+/))]
    .filter((word) => WORD.test(word) && !isStopWord(word) && !IN_EVERY_NAME.has(word))
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_WORDS);
  const terms = isRegistryName(query) ? [query] : words.map((word) => word.replace(/(?<=...)s$/, ""));
  const named = (await Promise.all(terms.map((term) => list(base, term, signal)))).flat();
  const others = named.length < ENOUGH ? await list(base, undefined, signal) : [];
  return [...new Map([...named, ...others].map((entry) => [entry.name, entry])).values()];
}

/**
 * A registry entry by its exact name. `beforeAsking` runs when the answer is not cached, and may throw to prevent the
 * request.
 */
export async function lookUp(base: string, name: string, beforeAsking: () => void): Promise<RegistryEntry | undefined> {
  const url = `${serversUrl(base)}/${encodeURIComponent(name)}/versions/latest`;
  const known = entries.get(url);
  if (known && known.until > Date.now()) return known.value;
  beforeAsking();
  const entry = readEntry(await get(url, AbortSignal.timeout(PATIENCE)));
  const value = entry?.name === name ? entry : undefined;
  entries.set(url, { value, until: Date.now() + (value ? 5 * MINUTE : 10 * SECOND) });
  return value;
}

async function list(base: string, search: string | undefined, signal: AbortSignal): Promise<RegistryEntry[]> {
  const query = new URLSearchParams({ version: "latest", limit: String(PAGE), ...(search && { search }) });
  const first = `${serversUrl(base)}?${query}`;
  const known = pages.get(first);
  if (known && known.until > Date.now()) return known.value;
  const value: RegistryEntry[] = [];
  for (let page = 0, url = first; page < MOST_PAGES; page++) {
    const body = await get(url, signal);
    if (!isObject(body) || !Array.isArray(body.servers)) throw unavailable("its reply is not a list of servers");
    value.push(...body.servers.slice(0, PAGE).flatMap((row) => readEntry(row) ?? []));
    const cursor = valueAt(body, ["metadata", "nextCursor"]);
    if (typeof cursor !== "string" || cursor === "") break;
    url = `${first}&${new URLSearchParams({ cursor })}`;
  }
  pages.set(first, { value, until: Date.now() + MINUTE });
  return value;
}

function serversUrl(base: string): string {
  return `${base.replace(/(\/v0(\.1)?(\/servers)?)?\/*$/, "")}/v0.1/servers`;
}

/**
 * Reads JSON from the registry, or gives `undefined` for a 404. Nothing of the caller's is sent, and no redirect is
 * followed.
 */
async function get(url: string, signal: AbortSignal): Promise<Json | undefined> {
  const silent = (): never => {
    throw unavailable("it did not answer");
  };
  const response = await overNetwork(String(url), {
    headers: { accept: "application/json" },
    redirect: "manual",
    signal,
  }).catch(silent);
  const bytes = await readAtMost(response.body, LARGEST_PAGE).catch(silent);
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
