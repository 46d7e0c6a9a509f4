import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { toolweir } from "../../cli/run.ts";
import { edit, linesIn, OPERATORS_SECRET, statusesOf, useIncidents } from "../../edge/incidents/world.ts";
import { DENIED, payout } from "../../pipeline/rules/world.ts";
import { gate } from "../../support/shop.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";

const world = useIncidents({ limits: { restTimeoutMs: 3000 } });
const cli = (line: string) =>
  toolweir([...line.split(" "), "--url", world.worker.url], { env: { TOOLWEIR_ADMIN_TOKEN: ADMIN_TOKEN } }).done;

test("1,000 actions are rolled back, through a reader that leaves and a Worker that dies", async () => {
  const { owner, bad, undo } = await world.tenant();
  const ids = Array.from({ length: 100 }, (_, n) => `r${n}`);
  for (const id of ids) world.customers.set(id, { note: `first of ${id}` });
  for (let round = 0; round < 10; round++) await Promise.all(ids.map((id) => edit(bad, { note: `${round}` }, id)));
  world.upstream.reset();
  expect(statusesOf(await undo(`key=${bad.id}`))).toEqual(Array(1000).fill("planned"));

  const start = (signal?: AbortSignal) =>
    fetch(`${world.worker.url}/api/v1/undo?key=${bad.id}&apply=true`, {
      method: "POST",
      headers: owner.headers,
      signal,
    });
  const leaving = new AbortController();
  const first = await start(leaving.signal);
  expect(first.headers.get("x-total-count")).toBe("1000");
  const { value } = await first.body!.getReader().read();
  expect([new TextDecoder().decode(value), world.writes().length < 1000]).toEqual([
    expect.stringContaining('"undone"'),
    true,
  ]);
  leaving.abort();

  // The upstream applies this undo, and its answer never arrives.
  const dying = gate();
  world.upstream.answer(async (seen) => {
    const answer = world.handle(seen);
    if (seen.method !== "GET" && world.writes().length === 200) await dying.pass();
    return answer;
  });
  const second = start().then((response) => response.text().catch(() => ""));
  await dying.arrived;
  await world.worker.restart();
  await second;

  expect(statusesOf(await undo(`key=${bad.id}&apply=true`))).toEqual(Array(1000).fill("undone"));
  expect(ids.map((id) => world.customers.get(id))).toEqual(ids.map((id) => ({ note: `first of ${id}` })));
  expect(world.writes()).toHaveLength(1000);
}, 240_000);

test("a write whose Worker died is told of after the restart, to a receiver that was down at first", async () => {
  const { id, bad } = await world.tenant();
  const heard = () => world.receiver().seen.filter(({ json }) => json.data.tenant === id);
  world.receiver().answer(() => ({ status: heard().length > 1 ? 204 : 500 }));
  const held = gate();
  world.upstream.answer(() => held.pass().then(() => ({})));
  const lost = bad.call("create_payout", payout(5)).catch(() => {});
  await held.arrived;
  await world.worker.restart();
  await lost;
  await expect.poll(heard, { timeout: 40_000 }).toHaveLength(2);
  const [first, second] = heard();
  expect(second!.headers["webhook-id"]).toBe(first!.headers["webhook-id"]);
  expect(new Webhook(OPERATORS_SECRET).verify(second!.text, second!.headers as any)).toMatchObject({
    type: "write.unknown",
  });
});

test("the command line freezes, rolls back and unfreezes", async () => {
  const { id, bad } = await world.tenant();
  await edit(bad, { note: "bad" });
  expect((await cli("freeze")).stdout).toBe("Frozen for every tenant: every write.\n");
  expect((await cli(`freeze --tenant ${id} --tools tip`)).stdout).toBe(`Frozen for ${id}: tip.\n`);
  expect(await cli("tenants list")).toMatchObject({
    stdout: expect.stringContaining(`${id}  frozen`),
    stderr: "Frozen for every tenant: every write.\n",
  });

  const plan = await cli(`tenants undo ${id} --key ${bad.id}`);
  expect(plan).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^1\/1 {2}planned +act_\w+ {2}PATCH \/customers\/c1\n$/),
  });
  expect(world.customers.get("c1")).toMatchObject({ note: "bad" });
  expect(await cli(`tenants undo ${id} --apply`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no filter"),
  });
  expect(statusesOf(linesIn((await cli(`tenants undo ${id} --key ${bad.id} --apply --json`)).stdout))).toEqual([
    "undone",
  ]);
  expect(world.customers.get("c1")).toMatchObject({ note: "old" });

  await cli("unfreeze");
  expect((await bad.call("tip", { amount: 1 })).outcome).toMatchObject(DENIED);
  await bad.call("create_payout", payout(5));
  expect(await cli(`tenants undo ${id} --key ${bad.id} --apply`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("1 no_reversal, 1 undone"),
  });
  await cli(`unfreeze --tenant ${id}`);
  expect((await bad.call("tip", { amount: 1 })).isError).toBe(false);
});
