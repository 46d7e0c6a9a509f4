import { expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";

const shop = useShop((url) => ({ config: shopConfig(url, {}, { limits: { callsPerMinute: 10_000 } }) }));

test("after many undoable edits of a large page, every way of reading the history gives all of them", {
  timeout: 180_000,
}, async () => {
  // Together their sealed undos are over the 32 MiB that one message from an object can hold.
  const [EDITS, BYTES] = [500, 13_000];
  const client = await connect(shop.worker);
  shop.entities.set("/campaigns/1", { note: "x".repeat(BYTES) });
  for (let n = 0; n < EDITS; n++)
    await client.call("update_campaign", { id: "1", body: { note: `${n}`.padEnd(BYTES, "x") } });

  const linesAt = async (path: string, key: string) => {
    const response = await fetch(shop.worker.url + path, { headers: { authorization: `Bearer ${key}` } });
    return (await response.text())
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  };
  const entries = await linesAt("/api/v1/history", client.key);
  expect(entries.filter(({ undoable }) => undoable)).toHaveLength(EDITS);
  const [{ tenants }] = await linesAt("/admin/v1/tenants", ADMIN_TOKEN);
  expect(await linesAt(`/admin/v1/tenants/${tenants[0].id}/export`, ADMIN_TOKEN)).toHaveLength(EDITS + 1);

  for (const args of [{}, { limit: 200 }, { limit: 200, _select: "@" }]) {
    const ids: string[] = [];
    for (let cursor: string | undefined = "", pages = 0; cursor !== undefined && pages < EDITS; pages++) {
      const { data } = await client.call("toolweir_history", { ...args, cursor });
      ids.push(...data.actions.map(({ id }: any) => id));
      cursor = data.next_cursor;
    }
    expect(ids).toEqual(entries.map(({ id }) => id));
  }
});
