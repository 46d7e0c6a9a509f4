import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/lib/time.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { advance, refund, sessionOf, shop, tenantOf, useDeployment, worker } from "./support.ts";

const session = (options = {}) => connect(worker, { generation: "legacy", ...options });

describe("an evicted tenant", () => {
  useDeployment("plain");

  test("counts the hour's writes as before, without those that failed or have aged out", async () => {
    const client = await connect(worker);
    const tenant = await tenantOf(client);
    await setRules(worker, client.key, "max_writes_per_hour: 2");
    await refund(client, "first", 1);
    advance(20 * MINUTE);
    shop.status = 400;
    await refund(client, "failed", 1);
    shop.status = 200;
    await tenant.evict();
    expect((await refund(client, "second", 1)).outcome.status).toBe("ok");
    await tenant.evict();
    expect((await refund(client, "third", 1)).outcome).toMatchObject({ status: "refused", retry_after: 40 * 60 });
    advance(40 * MINUTE);
    await tenant.evict();
    expect((await refund(client, "third", 1)).outcome.status).toBe("ok");
    expect((await refund(client, "fourth", 1)).outcome.status).toBe("refused");
  });

  test("keeps the day's total until midnight UTC", async () => {
    const client = await connect(worker);
    await setRules(worker, client.key, "daily_total(refund_order.body.amount): 100");
    await refund(client, "1", 60);
    await (await tenantOf(client)).evict();
    expect((await refund(client, "2", 41)).text).toContain("today's 60");
    expect((await refund(client, "2", 40)).outcome.status).toBe("ok");
    advance(12 * HOUR);
    expect((await refund(client, "3", 100)).outcome.status).toBe("ok");
  });

  test("still answers a repeat, refuses a write that may have happened, and honours a confirmation", async () => {
    const client = await connect(worker);
    await refund(client, "keyed", 1, { _idempotency_key: "k" });
    shop.status = 500;
    await refund(client, "lost", 1);
    shop.status = 200;
    const { confirm } = (await client.call("delete_campaign", { id: "1" })).outcome;
    await (await tenantOf(client)).evict();
    expect(await refund(client, "keyed", 1, { _idempotency_key: "k" })).toMatchObject({
      data: { done: "/orders/keyed/refunds" },
      outcome: { repeat: true },
    });
    expect((await refund(client, "lost", 1)).outcome.code).toBe("conflict");
    expect((await client.call("delete_campaign", { id: "1", _confirm: confirm })).outcome.status).toBe("ok");
    expect(shop.writes).toEqual(["POST /orders/keyed/refunds", "POST /orders/lost/refunds", "DELETE /campaigns/1"]);
  });
});

describe("an evicted session", () => {
  useDeployment("plain");

  test("ends on DELETE, which closes its GET stream", async () => {
    const client = await session();
    const stream = await fetch(`${worker.url}/mcp`, { headers: client.headers });
    expect([stream.status, stream.headers.get("content-type")]).toEqual([200, "text/event-stream"]);
    // Eviction waits for open requests, so this also shows that the stream is held by neither object.
    await (await sessionOf(client)).evict();
    await (await tenantOf(client)).evict();
    expect((await fetch(`${worker.url}/mcp`, { method: "DELETE", headers: client.headers })).status).toBe(200);
    await stream.text();
    expect((await client.request("ping")).status).toBe(404);
  });

  test("keeps the client's capabilities, and stores no key", async () => {
    const client = await session({ capabilities: { elicitation: {} } });
    await (await sessionOf(client)).evict();
    const response = await client.send("tools/call", { name: "delete_campaign", arguments: { id: "1" } });
    let text = "";
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.includes("elicitation/create")) break;
    }
    await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
    expect(text).toContain("elicitation/create");
    const stored = JSON.stringify([
      await (await sessionOf(client)).contents(),
      await (await tenantOf(client)).contents(),
    ]);
    expect(stored).toContain("elicitation");
    expect(stored).not.toContain(client.key);
  });

  test("is not expired early, though its last use was too soon after the one before to be stored", async () => {
    const client = await session();
    advance(2 * HOUR);
    await client.request("ping");
    await (await sessionOf(client)).evict();
    advance(DAY - MINUTE);
    expect((await client.request("ping")).status).toBe(200);
  });
});

describe("on the lean surface", () => {
  useDeployment("lean");
  const FIVE = ["status", "search", "auth", "shapeshift", "call"];
  const namesOf = async (client: McpClient) => (await client.tools()).map(({ name }) => name);

  test("an older session gains the tools, is told so, and keeps them through eviction", async () => {
    const client = await session();
    const other = await session({ key: client.key });
    const stream = (await fetch(`${worker.url}/mcp`, { headers: client.headers })).body!.getReader();
    await client.call("shapeshift", { server: "shop", tools: ["get_me", "ads"] });
    let heard = "";
    for (let reads = 0; reads < 3 && !heard.includes("data:"); reads++)
      heard += new TextDecoder().decode((await stream.read()).value);
    expect(heard).toContain("notifications/tools/list_changed");
    await stream.cancel();
    await (await sessionOf(client)).evict();
    await (await sessionOf(other)).evict();
    expect((await namesOf(client)).slice(5).sort()).toEqual(["boost_ad", "get_ad", "get_me", "update_ad"]);
    expect((await client.call("get_me")).data).toEqual({ done: "/me" });
    expect((await client.call("status")).text).toContain("Mounted: shop (get_me, ads)");
    expect(await namesOf(other)).toEqual(FIVE);

    await client.call("shapeshift");
    expect(await namesOf(client)).toEqual(FIVE);
    expect((await client.request("tools/call", { name: "get_me" })).error.code).toBe(-32602);
  });
});
