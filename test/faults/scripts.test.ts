// Kills workerd while a script runs, and repeats the call.

import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Account, startTracker, type Tracker, trackerConfig } from "../e2e/scripts/tracker.ts";
import type { Called } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import { faultLines, range } from "./support/checks.ts";
import { dice } from "./support/seed.ts";
import { startWorkerd, type Workerd } from "./support/workerd.ts";

const RANDOM_KILLS = 10;
/** The second payment is made of the first's reply, the clock and a random number, so only an exact replay repeats it. */
const CODE = `const told = [];
const pay = (amount, note) => tools.pay({ body: { amount, note } }).catch((error) => void told.push([amount, error.status]));
const issues = await tools.list_issues();
await Promise.all(issues.map(async ({ id }) => {
  const { title } = await tools.get_issue({ id });
  const first = await pay(id, title);
  await pay(10 + id, [first?.paid, Date.now(), Math.random()].join());
}));
return { told, at: Date.now(), last: Math.random() };`;
const AMOUNTS = [1, 2, 11, 12];

let tracker: Tracker;
let workerd: Workerd;
beforeAll(async () => {
  tracker = await startTracker();
  workerd = await startWorkerd(trackerConfig(tracker.url));
});
afterAll(() => Promise.all([workerd.close(), tracker.close()]));

const amountsIn = ({ seen }: Account) => seen.filter(({ method }) => method === "POST").map(({ json }) => json.amount);

/** Makes a call that `killed` cuts off, and gives the result of the same call to the next process. */
async function afterKill(call: () => Promise<Called>, killed: Promise<unknown>): Promise<Called> {
  await Promise.all([call().catch(() => {}), killed]);
  await workerd.start();
  return call();
}

/** Kills when the API has the nth request, and before it answers. */
function killAt(account: Account, nth: number): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const before = account.seen.length;
  account.intercept = async () => {
    if (account.seen.length - before !== nth) return undefined;
    resolve(await workerd.kill());
    return "hang";
  };
  return promise;
}

test.each(range(7).map((index) => index + 1))(
  "killed at request %i, it goes on and sends nothing twice",
  async (nth) => {
    const { run, account } = await tracker.open(workerd, 2);
    const killed = killAt(account, nth).then(() => {
      // A replay must not see this, once the run has written.
      if (nth > 3) account.issues.clear();
    });
    const { data, notes } = await afterKill(() => run(CODE), killed);
    expect(amountsIn(account)).toEqual(AMOUNTS);
    const inFlight = AMOUNTS[nth - 4];
    expect(data.told).toEqual(inFlight ? [[inFlight, "unknown"]] : []);
    expect(notes.includes("ended as unknown")).toBe(inFlight !== undefined);
    for (const { json } of account.seen.slice(-2)) expect(json.note).toContain(`,${data.at},`);
  },
);

test("killed at any moment, it sends nothing twice, and loses at most the write that it is told of", async () => {
  const luck = dice("script kills");
  const started = Date.now();
  await (await tracker.open(workerd, 2)).run(CODE);
  const takes = Date.now() - started;
  for (const _ of range(RANDOM_KILLS)) {
    const { run, account } = await tracker.open(workerd, 2);
    await run("return 1");
    const { data } = await afterKill(() => run(CODE), sleep(luck.below(takes)).then(workerd.kill));
    const [sent, unknown] = [amountsIn(account), data.told.map(([amount]: number[]) => amount)];
    expect(unknown.length).toBeLessThanOrEqual(1);
    expect(sent).toEqual(AMOUNTS.filter((amount) => sent.includes(amount) || !unknown.includes(amount)));
  }
  expect(faultLines(workerd.logs)).toEqual([]);
});

test("a script that does not catch the unknown write stops there, until a new key sends that one again", async () => {
  const { run, account } = await tracker.open(workerd, 0);
  const code = "for (const amount of [1, 2, 3]) await tools.pay({ body: { amount } });";
  const stopped = await afterKill(() => run(code), killAt(account, 2));
  expect(stopped.outcome.status).toBe("partial");
  expect(stopped.notes).toMatch(/Already written:\nact_\w+ pay.*\nThese may or may not have happened:\nact_\w+ pay/);
  expect([(await run(code)).outcome.status, amountsIn(account)]).toEqual(["partial", [1, 2]]);
  expect((await run(code, { _idempotency_key: "checked" })).isError).toBe(false);
  expect(amountsIn(account)).toEqual([1, 2, 2, 3]);
});

test("a plan's token, though spent, still covers the rest of a run that was cut off", async () => {
  const { run, account } = await tracker.open(workerd, 0);
  await setRules(workerd, account.key, "confirm_operations: pay");
  const code = "for (const amount of [1, 2, 3]) await tools.pay({ body: { amount } }).catch(() => {});";
  const { confirm } = (await run(code, { plan: true })).outcome;
  expect((await afterKill(() => run(code, { _confirm: confirm }), killAt(account, 1))).isError).toBe(false);
  expect(amountsIn(account)).toEqual([1, 2, 3]);
});
