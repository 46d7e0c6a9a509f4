// An id of 64 bits is too long for a double, so it passes through the pipeline in a form of its own.

import { expect, test } from "vitest";
import { exact } from "../connectors/rest/api.ts";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import { bankConnector } from "./bank.ts";

const [ID, NEXT] = ["9007199254740993", "9007199254740995"];

const shop = useShop((url) => {
  const bank = bankConnector(url, ["get_plan GET /plans/{id}", "patch_plan PATCH /plans/{id}"]);
  for (const operation of Object.values<any>((bank.openapi as any).paths["/plans/{id}"]))
    operation.parameters[0].schema = { type: "integer", format: "int64" };
  return { config: { connectors: [bank] } };
});

test("a write to such an id is undone", async () => {
  let name = "Spring";
  shop.upstream.answer(({ json }) => {
    name = json?.name ?? name;
    return { json: { id: exact(ID), name } };
  });
  const client = await connect(shop.worker);
  const { outcome } = await client.call("patch_plan", { id: exact(ID), body: { name: "Summer" } });
  expect((await client.call("toolweir_undo", { action: outcome.action, apply: true })).isError).toBe(false);
  expect(shop.upstream.writes.map(({ url, text }) => `${url} ${text}`)).toEqual([
    `/plans/${ID} {"name":"Summer"}`,
    `/plans/${ID} {"name":"Spring"}`,
  ]);
});

test("a rule on a change finds a list's element by such an id", async () => {
  const line = (id: string, price: number) => ({ id: exact(id), price });
  shop.upstream.answer(() => ({ json: { lines: [line(ID, 1000), line(NEXT, 10)] } }));
  const client = await connect(shop.worker);
  await setRules(shop.worker, client.key, "max_change_pct(patch_plan.body.lines.*.price): 50");
  const isRefused = async (price: number) =>
    (await client.call("patch_plan", { id: 1, body: { lines: [line(NEXT, price)] } })).isError;
  expect([await isRefused(16), await isRefused(15)]).toEqual([true, false]);
  expect(shop.upstream.writes.map(({ text }) => text)).toEqual([`{"lines":[{"id":${NEXT},"price":15}]}`]);
});
