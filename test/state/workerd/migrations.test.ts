import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../src/lib/time.ts";
import { connect } from "../../support/mcp.ts";
import {
  admin,
  advance,
  advanceWithAlarms,
  directory,
  history,
  isListed,
  refund,
  type StoredObject,
  sessionOf,
  shop,
  tenantIdOf,
  tenantOf,
  useDeployment,
  worker,
} from "./support.ts";

useDeployment("plain");

const VERSION = "schema_version";

/** Marks an object's data as a later release would, and evicts it, as rolling back to this release does. */
async function rollBackOver(object: StoredObject): Promise<void> {
  await object.withStorage(({ kv }) => kv.put(VERSION, kv.get<number>(VERSION)! + 1));
  await object.evict();
}

describe("an object that was never created stays empty", () => {
  test("a tenant, when the operator asks for it", async () => {
    const stranger = await connect(worker);
    const tenant = await tenantOf(stranger);
    expect((await admin(`GET /tenants/${await tenantIdOf(stranger)}/export`)).status).toBe(404);
    expect([await tenant.contents(), await tenant.alarm()]).toEqual([{}, null]);
  });

  test("a session, when a client invents its id", async () => {
    const client = await connect(worker, { generation: "legacy" });
    client.headers["mcp-session-id"] = "0".repeat(32);
    const session = await sessionOf(client);
    expect((await client.request("ping")).status).toBe(404);
    expect([await session.contents(), await session.alarm()]).toEqual([{}, null]);
  });
});

test("a schema is applied once, so waking an object changes nothing that it stores", async () => {
  const client = await connect(worker, { generation: "legacy" });
  await refund(client, "1", 5);
  await expect.poll(() => isListed(client)).toBe(true);
  const objects = [await tenantOf(client), await sessionOf(client), directory()];
  const contents = () => Promise.all(objects.map((object) => object.contents()));
  const before = await contents();
  expect(before.map((stored) => stored[VERSION] > 0)).toEqual([true, true, true]);
  for (const object of objects) await object.evict();
  expect([(await history(client)).actions.length, await isListed(client)]).toEqual([1, true]);
  expect(await contents()).toEqual(before);
});

describe("data from a newer schema is refused", () => {
  test("by a tenant, so nothing is sent", async () => {
    const client = await connect(worker);
    await client.tools();
    await rollBackOver(await tenantOf(client));
    expect((await refund(client, "1", 5)).outcome).toEqual({ status: "refused", code: "unavailable" });
    // A read may use what the Worker learned of the tenant in the last few seconds.
    advance(MINUTE);
    expect((await client.request("tools/call", { name: "get_me" })).status).toBe(503);
    expect(shop.seen).toEqual([]);
    await expect((await tenantOf(client)).contents()).rejects.toThrow("from a newer release");
  });

  test("by the deployment's settings, so writes are refused and reads go on", async () => {
    const client = await connect(worker);
    await admin("PUT /freeze");
    await admin("DELETE /freeze");
    await rollBackOver(directory("settings"));
    expect((await refund(client, "1", 5)).outcome).toMatchObject({ status: "refused", code: "unavailable" });
    expect((await client.call("get_me")).isError).toBe(false);
    expect(shop.writes).toEqual([]);
  });

  test("by a session, which does not claim to have ended", async () => {
    const client = await connect(worker, { generation: "legacy" });
    await rollBackOver(await sessionOf(client));
    expect((await client.request("ping")).status).toBe(503);
    await expect((await sessionOf(client)).contents()).rejects.toThrow("from a newer release");
  });

  test("by the directory, and a new tenant is served meanwhile and listed once it opens again", async () => {
    await admin("GET /tenants");
    const version = (await directory().contents())[VERSION];
    await rollBackOver(directory());
    expect((await admin("GET /tenants")).status).toBe(503);

    const client = await connect(worker);
    const tenant = await tenantOf(client);
    expect((await refund(client, "1", 5)).outcome.status).toBe("ok");
    await expect.poll(tenant.alarm).toBe(Date.now() + MINUTE);
    await directory().withStorage(({ kv }) => kv.put(VERSION, version));
    await advanceWithAlarms(MINUTE, tenant);
    expect(await isListed(client)).toBe(true);
  });
});
