import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect, type McpClient } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";

const HOUR = 3_600_000;
const history = async (client: McpClient, args = {}) => (await client.call("toolweir_history", args)).data;

describe("the history", () => {
  const shop = useShop((url) => ({
    config: shopConfig(
      url,
      { failure: ({ data }: any) => (data?.ok === false ? { message: "No" } : undefined) },
      { limits: { historyEntries: 10 } },
    ),
  }));

  test("keeps every attempt to write apart from the actions, and no reads", async () => {
    const client = await connect(shop.worker);
    for (const [n, answer] of [{ json: {} }, { status: 400 }, { json: { ok: false } }, { status: 500 }].entries()) {
      shop.upstream.answer(() => answer);
      await client.call("ping", { body: { n } });
    }
    await client.call("get_me");
    await client.call("delete_campaign", { id: "1" });
    await client.call("update_campaign", { wrong: 1, _idempotency_key: "k" });

    const { attempts } = await history(client, { attempts: true });
    expect(attempts.map(({ status, code }: any) => code ?? status)).toEqual([
      "invalid_arguments",
      "confirmation_required",
      "unknown",
      "failed",
      "failed",
      "ok",
    ]);
    expect(attempts[0].arguments).toEqual({ wrong: 1 });
    expect((await history(client)).actions).toMatchObject([
      { status: "unknown", arguments: { body: { n: 3 } }, upstream_status: 500 },
      { status: "ok", tool: "ping", request: "POST /pings" },
    ]);
    expect((await client.call("toolweir_undo", { action: attempts[3].id })).text).toContain("no such action");

    const lines = async (query: string) => {
      const text = await (await fetch(`${shop.worker.url}/api/v1/history${query}`, { headers: client.headers })).text();
      return text
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line).id);
    };
    expect(await lines("?attempts=true")).toEqual(attempts.map(({ id }: any) => id));
    expect(await lines("")).toEqual([attempts[2].id, attempts[5].id]);
    expect(await lines(`?cursor=${attempts[2].id}`)).toEqual([attempts[5].id]);
    expect((await fetch(`${shop.worker.url}/api/v1/history?cursor=junk`, { headers: client.headers })).status).toBe(
      400,
    );
    expect(await lines("?limit=1")).toEqual([attempts[2].id]);
    expect((await history(await connect(shop.worker), { attempts: true })).attempts).toEqual([]);
  });

  test("is paged", async () => {
    const client = await connect(shop.worker);
    for (const n of [1, 2, 3]) await client.call("ping", { body: { n } });
    const first = await history(client, { limit: 2 });
    const second = await history(client, { limit: 2, cursor: first.next_cursor });
    expect([...first.actions, ...second.actions].map((action) => action.arguments.body.n)).toEqual([3, 2, 1]);
    expect(second.next_cursor).toBeUndefined();
  });

  test("is bounded, and a flood of refusals pushes out neither an action nor a key that is still in force", async () => {
    const client = await connect(shop.worker);
    const keyed = { body: { n: "keyed" }, _idempotency_key: "k" };
    await client.call("ping", keyed);
    for (let n = 0; n < 14; n++) await client.call("ping", { body: { n } });
    await shop.worker.advance(2 * HOUR);
    for (let n = 0; n < 25; n++) await client.call("ping", { wrong: n });
    const { attempts } = await history(client, { attempts: true, limit: 200 });
    expect([attempts.filter(({ is_action }: any) => is_action).length, attempts.length]).toEqual([11, 21]);
    expect((await client.call("ping", keyed)).outcome.repeat).toBe(true);
  });
});

describe("paginate gives each page once", () => {
  const paginate = { query: "page", items: "items", more: "more", maxPages: 3 };
  const shop = useShop((url) => ({ config: shopConfig(url, { operations: { "GET /campaigns": { paginate } } }) }));

  test.each([
    [0, false, [null, "1", "2"]],
    [1, false, [null, "1", "2", "3"]],
    [1, true, [null, "2", "3"]],
  ])("on an API that counts from %i (its reply says which page: %s)", async (first, saysPage, asked) => {
    const pageIn = (url: string) => new URL(url, shop.upstream.url).searchParams.get("page");
    shop.upstream.answer(({ url }) => {
      const page = Number(pageIn(url) ?? first);
      const items = [0, 1].map((n) => ({ id: 2 * (page - first) + n, seen: shop.upstream.seen.length }));
      return { json: { items, more: true, ...(saysPage && { page }) } };
    });
    const { data, notes } = await (await connect(shop.worker)).call("list_campaigns");
    expect(data.items.map(({ id }: any) => id)).toEqual([0, 1, 2, 3, 4, 5]);
    expect([shop.upstream.seen.map(({ url }) => pageIn(url)), notes]).toEqual([
      asked,
      expect.stringContaining(`from page ${first + 3}`),
    ]);
  });
});
