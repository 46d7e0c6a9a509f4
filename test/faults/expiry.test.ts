import { expect, test } from "vitest";
import { http } from "../edge/auth/support.ts";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { setRules, shopConfig } from "../support/shop.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";

const shop = useShop((url) => ({ config: shopConfig(url, {}, { limits: { unusedTenantMs: 3000 } }) }));

test("rules that were saved long before the first call still hold", async () => {
  const [ruled, idle] = [await connect(shop.worker), await connect(shop.worker)];
  await setRules(shop.worker, ruled.key, "read_only: true");
  await idle.tools();
  const tenants = async () => JSON.parse((await http(shop.worker, "GET /admin/v1/tenants", ADMIN_TOKEN)).text).tenants;
  await expect.poll(tenants).toHaveLength(2);
  // The idle one came later, so once it has gone, both have had their alarm.
  await expect.poll(async () => (await tenants()).length, { timeout: 30_000, interval: 500 }).toBeLessThan(2);
  await shop.worker.advance(10_000);
  expect([(await ruled.call("ping")).outcome.code, shop.upstream.seen.length]).toEqual(["policy", 0]);
});
