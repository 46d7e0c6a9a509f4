// A registry that takes 22 s for each reply. Workerd's timers keep real time, so this runs in Node, on a fake clock.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { registryConnector } from "../../../src/connectors/remote/index.ts";
import { DEFAULT_LIMITS } from "../../../src/core/config/limits.ts";
import type { VaultAccess } from "../../../src/core/scope.ts";
import { HOUR, MINUTE, SECOND } from "../../../src/lib/time.ts";
import { registryHits } from "../../../src/mcp/lean/registry-hits.ts";

const SLOW = 22 * SECOND;
const NAME = "com.example/tickets";
const background: Promise<unknown>[] = [];
const scope = {
  deployment: {
    config: { registry: { url: "http://127.0.0.1:9", allowHosts: ["*.example.com"] } },
    limits: DEFAULT_LIMITS,
  },
  caller: { tenant: "slow-registry" },
  origin: "http://127.0.0.1:8787",
  waitUntil: (work: Promise<unknown>) => background.push(work),
} as unknown as VaultAccess;
let now = Date.now();
let delay: number;
let host: string;

async function registry(url: string, { signal }: RequestInit): Promise<Response> {
  await new Promise((resolve, reject) => {
    setTimeout(resolve, delay);
    signal!.addEventListener("abort", reject);
  });
  const remotes = [{ type: "streamable-http", url: `https://${host}/mcp` }];
  const row = { server: { name: NAME, description: "A help desk", version: "1.0.0", remotes } };
  const { pathname, searchParams } = new URL(url);
  const servers = NAME.includes(searchParams.get("search") ?? "") ? [row] : [];
  return Response.json(pathname.endsWith("/latest") ? row : { servers, metadata: { nextCursor: "more" } });
}

/** What `work` gives, and how many seconds of the fake clock that took. */
async function waited<T>(work: Promise<T>): Promise<[T, number]> {
  const began = Date.now();
  let ended: number | undefined;
  const watched = work.finally(() => {
    ended = Date.now();
  });
  await vi.advanceTimersByTimeAsync(0);
  while (ended === undefined) await vi.advanceTimersToNextTimerAsync();
  return [await watched, (ended - began) / SECOND];
}

const search = (query: string, hasOtherHits: boolean) =>
  waited(registryHits(scope, query, 4, { hasOtherHits }).then(({ hits, problem }) => problem ?? hits[0]?.entry.name));
const use = () => waited(registryConnector(scope, NAME).then((connector) => connector?.id));

beforeEach(async () => {
  now += 10 * HOUR;
  vi.useFakeTimers({ now, toFake: ["Date", "setTimeout", "clearTimeout"] });
  vi.stubGlobal("fetch", registry);
  vi.spyOn(AbortSignal, "timeout").mockImplementation((ms) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), ms);
    return controller.signal;
  });
  // A prompt answer, long ago, leaves each test with a registry that is not yet known to be slow.
  [delay, host] = [0, "a.example.com"];
  await use();
  await vi.advanceTimersByTimeAsync(2 * HOUR);
  [delay, background.length] = [SLOW, 0];
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

test("a search that found tools waits briefly, then hardly at all, and its repeat has the registry's servers", async () => {
  expect(await search("tickets", true)).toEqual([expect.stringContaining("is slow"), 2]);
  expect(await search("invoices", true)).toEqual([expect.stringContaining("is slow"), 0.1]);
  expect(background).toHaveLength(2);
  // Cloudflare ends a request's work 30 s after its answer.
  expect((await waited(Promise.all(background)))[1]).toBeLessThan(30);
  await vi.advanceTimersByTimeAsync(5 * MINUTE);
  expect(await search("tickets", true)).toEqual([NAME, 0]);
});

test.each([
  ["that found nothing else", "tickets", false],
  ["that matches only a description", "help desk", false],
  ["for a server's name", NAME, true],
])("a search %s waits for one reply, however many pages there are", async (_, query, hasOtherHits) => {
  expect(await search(query, hasOtherHits)).toEqual([NAME, 24]);
});

test("a registry that never answers is named within a client's minute", async () => {
  delay = HOUR;
  expect(await search("tickets", false)).toEqual([expect.stringContaining("did not answer"), 30]);
});

test("a server is waited for once, and its entry is then renewed in the background, or waited for after an hour", async () => {
  expect(await use()).toEqual([`${NAME}@a.example.com`, 22]);
  host = "b.example.com";
  await vi.advanceTimersByTimeAsync(6 * MINUTE);
  expect(await use()).toEqual([`${NAME}@a.example.com`, 0.1]);
  expect(await use()).toEqual([`${NAME}@a.example.com`, 0]);
  await waited(Promise.all(background));
  expect(await use()).toEqual([`${NAME}@b.example.com`, 0]);
  await vi.advanceTimersByTimeAsync(HOUR + MINUTE);
  expect(await use()).toEqual([`${NAME}@b.example.com`, 22]);
});

test("a server that a search has just found needs no second wait", async () => {
  await search("tickets", false);
  expect(await use()).toEqual([`${NAME}@a.example.com`, 0.1]);
});
