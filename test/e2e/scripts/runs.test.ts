// A script's writes: their guards, their plan, their undo and their place in the console.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startRemote, text } from "../../connectors/remote/server.ts";
import { hrefOf, linkIn, visitor } from "../../edge/console/visitor.ts";
import { type Called, type ConnectOptions, called, connect, GENERATIONS, type McpClient } from "../../support/mcp.ts";
import { gate, setRules } from "../../support/shop.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { DELETE_ALL, historyOf, LABEL_ALL, startTracker, type Tracker, trackerConfig } from "./tracker.ts";

const ELICITS = { capabilities: { elicitation: {} } };
const payments = (...amounts: number[]) => `for (const amount of [${amounts}]) await tools.pay({ body: { amount } });`;
const paid = (...amounts: number[]) => amounts.map((amount) => `POST /payments {"amount":${amount}}`);
const deleted = (...ids: number[]) => ids.map((id) => `DELETE /issues/${id}`);
const labelled = (label: string, ...ids: number[]) => ids.map((id) => `PATCH /issues/${id} {"label":"${label}"}`);

let tracker: Tracker;
let worker: TestWorker;
let remote: Awaited<ReturnType<typeof startRemote>>;
const posted: unknown[] = [];
beforeAll(async () => {
  tracker = await startTracker();
  const question = { method: "elicitation/create", params: { message: "Sure?", requestedSchema: { type: "object" } } };
  remote = await startRemote("modern", {
    methods: {
      "tools/list": () => ({
        tools: ["post_message", "ask_first", "say"].map((name) => ({ name, inputSchema: { type: "object" } })),
      }),
      "tools/call": ({ name, arguments: args }) =>
        name === "ask_first"
          ? { resultType: "input_required", inputRequests: { question } }
          : name === "say"
            ? { content: args.texts.map((each: string) => ({ type: "text", text: each })) }
            : text({ count: posted.push(args) }),
    },
  });
  const chat = { id: "chat", mcp: remote.url, credential: "none" as const, confirm: { when: "never" as const } };
  const run = (_args: unknown, { call }: any) => call("pay", { body: { amount: 77 } });
  const tools = [
    { name: "settle_up", effect: "write" as const, description: "Settles", input: { type: "object" }, run },
  ];
  worker = await startWorker({
    config: trackerConfig(tracker.url, { verify: { route: "GET /issues" }, tools }, { connectors: [chat] }),
  });
});
afterAll(() => Promise.all([worker.close(), tracker.close(), remote.close()]));

const open = (issues?: number, options?: ConnectOptions) => tracker.open(worker, issues, options);

/** Calls a tool, and says yes to each question. Gives the questions too. */
async function agreeing(client: McpClient, name: string, args: object): Promise<Called & { questions: string[] }> {
  const questions: string[] = [];
  let { result } = await client.call(name, args);
  while (result.inputRequests && questions.length < 10) {
    questions.push(result.inputRequests.confirm.params.message);
    const inputResponses = { confirm: { action: "accept", content: { confirm: true } } };
    ({ result } = await client.call(name, args, { inputResponses, requestState: result.requestState }));
  }
  return Object.assign(called(result), { questions });
}

async function decide(key: string, text: string, decision: string) {
  const owner = visitor(worker);
  const page = await owner.signIn(key, linkIn(text));
  await owner.submit(page, { decision });
  return page;
}

async function agentOf(key: string) {
  const init = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: '{"role":"agent"}' };
  return connect(worker, { key: (await (await fetch(`${worker.url}/api/v1/keys`, init)).text()).trim() });
}

describe("a script's steps", () => {
  test.each(GENERATIONS)("are sent in order across connectors, and logged under one run (%s)", async (generation) => {
    const { run, account } = await open(2, { generation });
    const result = await run(`${LABEL_ALL.replace("return", "const count =")}\nreturn tools.post_message({ count });`);
    expect(account.writes).toEqual(labelled("stale", 1, 2));
    expect([result.data.count, posted.at(-1)]).toEqual([posted.length, { count: 2 }]);
    expect(result.notes).toContain(
      `Recorded as run ${result.outcome.run}, with 3 writes. 1 cannot be undone (post_message).`,
    );
    const history = await historyOf(worker, account.key, `run=${result.outcome.run}`);
    expect(history.map(({ tool, via }) => `${tool} ${via}`)).toEqual([
      "post_message script",
      "update_issue script",
      "update_issue script",
      "toolweir_run direct",
    ]);
  });

  test("count against the limits, and an error gives the line and what was written", async () => {
    const { run, account } = await open();
    await setRules(worker, account.key, "daily_total(pay.body.amount): 25");
    const result = await run(`// Pays three.\n${payments(10, 11, 12)}`);
    expect(account.writes).toEqual(paid(10, 11));
    expect(result.outcome).toMatchObject({ status: "partial", code: "policy", run: expect.any(String) });
    expect(result.text).toMatch(/^The script stopped at pay \(line 2\)\. 12 on top of today's 21/);
    expect(result.notes).toMatch(/Already written:\nact_\w+ pay: POST \/payments\nact_\w+ pay: POST \/payments\n/);

    await setRules(worker, account.key, "daily_total(pay.body.amount): 50");
    expect((await run(`// Pays three.\n${payments(10, 11, 12)}`)).outcome).toMatchObject({
      status: "ok",
      run: result.outcome.run,
    });
    expect(account.writes).toEqual(paid(10, 11, 12));
  });

  test("are listed when the script itself then fails, even by a bound", async () => {
    const { run } = await open();
    for (const [amount, ending] of ["null.id", "for (;;);"].entries()) {
      const result = await run(`${payments(amount)}\n${ending}`);
      expect([result.isError, result.outcome.status]).toEqual([true, "partial"]);
      expect(result.notes).toMatch(/Already written:\nact_\w+ pay/);
    }
  });

  test("cannot be hidden by catching their errors", async () => {
    const { run, account } = await open();
    account.intercept = ({ url }) => (url === "/payments" ? { status: 502, body: "Bad gateway" } : undefined);
    const result = await run(`const seen = [];
      await tools.get_issue({ id: 9 }).catch((error) => seen.push([error.status, error.upstream_status]));
      await tools.pay({ body: { amount: "many" } }).catch((error) => seen.push([error.status, error.code]));
      for (const again of [1, 2]) await tools.pay({ body: { amount: 5 } }).catch((error) => seen.push([error.status]));
      return seen;`);
    expect(result.data).toEqual([["failed", 404], ["refused", "invalid_arguments"], ["unknown"], ["unknown"]]);
    expect(result.notes).toMatch(
      /get_issue \(line 2\) ended as failed.*\npay \(line 3\) ended as refused.*\npay \(line 4\) ended as unknown/,
    );
    expect(account.writes).toEqual(paid(5));
  });

  test("that are identical are sent once, unless the script gives each a key", async () => {
    const { run, account } = await open();
    expect((await run(payments(1, 1))).notes).toMatch(
      /Not sent, because each repeats an earlier write.*\npay \(line 1\)/,
    );
    await run(payments(2, 2), { _idempotency_key: "the run's" });
    await run('for (const key of ["a", "b", "a"]) await tools.pay({ body: { amount: 3 }, _idempotency_key: key });');
    expect(account.writes).toEqual(paid(1, 2, 3, 3));
  });

  test("that it does not wait for are still made, and their failure is the script's", async () => {
    const { run, account } = await open();
    const forEach = (ids: number[]) =>
      `[${ids}].forEach(async (id) => tools.update_issue({ id, body: { label: "x" } }));`;
    expect((await run(forEach([1, 2]))).isError).toBe(false);
    expect((await run(forEach([3, 9, 1]))).outcome.status).toBe("partial");
    expect(account.writes).toEqual(labelled("x", 1, 2, 3, 9));
  });

  test("that it does not wait for cannot lose an error of its own", async () => {
    const { run, account } = await open();
    const result = await run(`[1, 2].forEach(async (id) => {
      const issue = await tools.update_issue({ id, body: { label: "x" } });
      await tools.pay({ body: { amount: issue.cost.amount } });
    });
    return "done";`);
    expect([result.outcome.status, account.writes]).toEqual(["partial", labelled("x", 1, 2)]);
    expect(result.text).toMatch(/^ScriptError at line 3: TypeError/);
    expect(result.notes).toContain("would end the same way");
    expect((await run("tools.get_issue({ id: 9 }); return 1;")).text).toContain("No such issue");
    const late = "const none = tools.get_issue({ id: 9 }); await tools.list_issues(); return none.catch(() => 1);";
    expect((await run(late)).data).toBe(1);
  });

  test("are kept in the history without what the script threw", async () => {
    const { run, account } = await open();
    expect((await run(`${payments(1)}\nthrow new Error("open sesame");`)).text).toContain("open sesame");
    expect((await historyOf(worker, account.key, "tool=toolweir_run"))[0].error).toBe("ScriptError at line 2");
  });

  test("after an unknown one are still held as repeats when a new key sends that one again", async () => {
    const { run, client, account } = await open();
    account.intercept = ({ text }) => (text.includes(":2}") ? { status: 502 } : undefined);
    await run(payments(1, 2, 3));
    account.intercept = undefined;
    await client.call("pay", { body: { amount: 3 } });
    expect((await run(payments(1, 2, 3), { _idempotency_key: "again" })).notes).toContain("Not sent");
    expect(account.writes).toEqual(paid(1, 2, 3, 2));
  });

  test("are not made again for a day, where the script caught an unknown one", async () => {
    const { run, account } = await open();
    account.intercept = ({ text }) => (text.includes(":2}") ? { status: 502 } : undefined);
    const code = "for (const amount of [1, 2, 3]) await tools.pay({ body: { amount } }).catch(() => {});";
    await run(code);
    await worker.advance(600_000);
    expect((await run(code)).outcome.repeat).toBe(true);
    expect((await run(code, { _idempotency_key: "again" })).text).toContain("would repeat all the others");
    expect(account.writes).toEqual(paid(1, 2, 3));
  });

  test("belong to the same run when a selector is given with its default value", async () => {
    const { run, account } = await open();
    const code = `${payments(1)}\nawait tools.get_issue({ id: 9 });`;
    const { outcome } = await run(code);
    const other = await connect(worker, { key: account.key, headers: { "x-mcp-readonly": "false" } });
    expect((await other.call("toolweir_run", { code })).outcome.run).toBe(outcome.run);
  });

  test("get all that a remote tool says in several blocks", async () => {
    const { run } = await open();
    const said = (...texts: string[]) => run(`return tools.say(${JSON.stringify({ texts })})`);
    expect((await said('{"id":1}', '{"id":2}')).data).toEqual([{ id: 1 }, { id: 2 }]);
    expect((await said("One", "Two")).text).toBe('"One\\nTwo"');
    const warned = await said('{"id":3}', "Only the first is shown.");
    expect([warned.data, warned.notes]).toEqual([{ id: 3 }, expect.stringContaining("Only the first is shown.")]);
  });

  test("stop at the first failure of several that were begun together", async () => {
    const { run, account } = await open();
    await run('await Promise.all([1, 9, 2].map((id) => tools.update_issue({ id, body: { label: "x" } })));');
    expect(account.writes).toEqual(labelled("x", 1, 9));
  });

  test("are answered in the order that they were made, though reads go side by side", async () => {
    const { run, account } = await open();
    const second = gate();
    account.intercept = async ({ url }) =>
      void (url === "/issues/1" ? await second.arrived : url === "/issues/2" && void second.pass());
    const code =
      "const order = []; await Promise.all([1, 2].map(async (id) => order.push((await tools.get_issue({ id })).id)));";
    expect((await run(`${code} return order;`)).data).toEqual([1, 2]);
  });

  test("stop when the client hangs up or the request's time is used, and a repeat goes on", async () => {
    const { run, client, account } = await open();
    account.intercept = async ({ text }) => void (text.includes(":2}") && (await worker.advance(51_000)));
    const first = await run(payments(1, 2, 3));
    expect([first.outcome.status, account.writes]).toEqual(["partial", paid(1, 2)]);
    expect(first.text).toContain("has had the 50 s of one request");
    expect((await run(payments(1, 2, 3))).isError).toBe(false);
    expect(account.writes).toEqual(paid(1, 2, 3));

    const session = await connect(worker, { key: client.key, generation: "legacy" });
    const cancel = { method: "notifications/cancelled", params: { requestId: session.lastId + 1 } };
    account.intercept = async ({ text }) => void (text.includes(":4}") && (await (await session.post(cancel)).text()));
    await session.request("tools/call", { name: "toolweir_run", arguments: { code: payments(4, 5) } });
    await expect
      .poll(async () => (await historyOf(worker, account.key, "tool=toolweir_run"))[0].status)
      .toBe("partial");
    expect(account.writes).toEqual(paid(1, 2, 3, 4));
  });

  test("are made once when the same call arrives twice at once, or again just after", async () => {
    const { run, account } = await open();
    const results = [...(await Promise.all([run(LABEL_ALL), run(LABEL_ALL)])), await run(LABEL_ALL)];
    expect(results.map(({ data }) => data)).toEqual([3, 3, 3]);
    expect(results.filter(({ outcome }) => outcome.repeat)).toHaveLength(2);
    expect(account.writes).toEqual(labelled("stale", 1, 2, 3));
  });

  test("are not sent by a request that seemed to have gone, once another has taken its run over", async () => {
    const { run, account } = await open();
    const held = gate();
    account.intercept = async ({ text }) => void (text.includes(":2}") && (await held.pass()));
    const code = "for (const amount of [1, 2, 3, 4]) await tools.pay({ body: { amount } }).catch(() => {});";
    const first = run(code);
    await held.arrived;
    await worker.advance(16_000);
    const second = await run(code);
    held.open();
    expect([second.isError, second.notes]).toEqual([false, expect.stringContaining("pay (line 1) ended as unknown")]);
    expect((await first).isError).toBe(true);
    expect(account.writes).toEqual(paid(1, 2, 3, 4));
    expect((await historyOf(worker, account.key)).map(({ status }) => status)).toEqual(Array(5).fill("ok"));
  });

  test("are not replayed to another key, which might not be allowed to read them", async () => {
    const { run, account } = await open();
    const code = `const { title } = await tools.get_issue({ id: 1 });\n${payments(1)}\nreturn title;`;
    expect((await run(code)).data).toBe("Issue 1");
    account.issues.delete(1);
    expect((await (await agentOf(account.key)).call("toolweir_run", { code })).text).toContain("No such issue");
  });

  test("cannot answer a remote server's question", async () => {
    const { run } = await open(0, ELICITS);
    const result = await run("await tools.ask_first({})");
    expect([result.isError, result.result.inputRequests]).toEqual([true, undefined]);
  });

  test("replay a long log whole, without reading anything again", async () => {
    const { run, account } = await open();
    const filler = 'é😀"\n '.repeat(100_000);
    account.intercept = ({ url }) => (url.includes("page=") ? { json: [url, filler] } : undefined);
    const code = `let length = 0;
      for (const page of [1, 2, 3]) {
        length += (await tools.list_issues({ page }))[1].length;
        await tools.pay({ body: { amount: page } });
      }
      await tools.delete_issue({ id: 1 });
      return length;`;
    const { outcome } = await run(code);
    expect((await run(code, { _confirm: outcome.confirm })).data).toBe(3 * filler.length);
    expect(account.seen.filter(({ url }) => url.includes("page="))).toHaveLength(3);
    expect(account.writes).toEqual([...paid(1, 2, 3), ...deleted(1)]);
  });
});

describe("a step that needs confirmation", () => {
  test("stops the script, which cannot catch that, and each token lets one step through", async () => {
    const { run, account } = await open(2);
    const code = "for (const id of [1, 2]) await tools.delete_issue({ id, _confirm: 'mine' }).catch(() => {});";
    const first = await run(code);
    expect([first.outcome.status, first.outcome.code, account.writes]).toEqual([
      "refused",
      "confirmation_required",
      [],
    ]);
    const second = await run(code, { _confirm: first.outcome.confirm });
    expect([second.outcome.status, account.writes]).toEqual(["partial", deleted(1)]);
    expect((await run(code, { _confirm: first.outcome.confirm })).outcome.status).toBe("partial");
    expect((await run(code, { _confirm: second.outcome.confirm })).isError).toBe(false);
    expect(account.writes).toEqual(deleted(1, 2));
  });

  test("is put to a client that can elicit, step by step", async () => {
    const { client, account } = await open(2, ELICITS);
    const { questions, isError } = await agreeing(client, "toolweir_run", { code: DELETE_ALL });
    expect(questions).toEqual([
      expect.stringContaining("DELETE /issues/1"),
      expect.stringContaining("DELETE /issues/2"),
    ]);
    expect([isError, account.writes]).toEqual([false, deleted(1, 2)]);
  });

  test("has the same clock and random numbers when it is confirmed", async () => {
    const { run, account } = await open();
    await setRules(worker, account.key, "confirm_operations: pay");
    const code = "await tools.pay({ body: { note: [Date.now(), new Date().toISOString(), Math.random()].join() } });";
    const first = await run(code);
    await worker.advance(1000);
    expect((await run(code, { _confirm: first.outcome.confirm })).isError).toBe(false);
    expect(first.text).toContain(JSON.stringify(account.seen.at(-1)!.json));
  });

  test("is every write of a script, under a rule on toolweir_run", async () => {
    const { run, client, account } = await open();
    await setRules(worker, account.key, "approve_operations: toolweir_run");
    expect((await run(LABEL_ALL)).text).toMatch(/update_issue needs the owner's approval/);
    expect((await client.call("pay", { body: { amount: 1 } })).isError).toBe(false);
    expect(account.writes).toEqual(paid(1));
  });
});

describe("a plan", () => {
  test("sends no write, and shows each with its change, its ruling and its undo", async () => {
    const { run, account } = await open(2);
    await setRules(worker, account.key, "daily_total(pay.body.amount): 25", "approve_above(pay.body.amount): 11");
    const code = `for (const label of ["a", "b"]) await tools.update_issue({ id: 1, body: { label } });
      await tools.delete_issue({ id: 2 });\n${payments(10, 12, 5)}`;
    const { data, notes, isError } = await run(code, { plan: true });
    const none = "this tool has no reversal";
    expect(data.writes).toMatchObject([
      { request: "PATCH /issues/1", before: { label: "new" }, after: { label: "a" }, rules: "allowed" },
      { request: "PATCH /issues/1", before: { label: "a" }, after: { label: "b" }, rules: "allowed" },
      { request: "DELETE /issues/2", before: { title: "Issue 2" }, after: null, rules: "confirm", no_reversal: none },
      { arguments: { body: { amount: 10 } }, rules: "allowed", no_reversal: none },
      { rules: "approve", reason: expect.stringContaining("approve_above") },
      { rules: "refused", reason: expect.stringContaining("5 on top of today's 22 is over the limit of 25") },
    ]);
    expect(data.writes[0]).not.toHaveProperty("no_reversal");
    expect(notes).toContain("1 would be refused");
    expect([isError, account.writes, await historyOf(worker, account.key, "attempts=true")]).toEqual([false, [], []]);
  });

  test("counts its own writes against the hourly limits", async () => {
    const { run, account } = await open();
    await setRules(worker, account.key, "max_writes_per_hour: 3", "max_calls_per_hour(pay): 1");
    const { data } = await run(`${payments(1, 2)}\n${LABEL_ALL}`, { plan: true });
    expect(data.writes.map(({ rules }: any) => rules)).toEqual(["allowed", "refused", "allowed", "allowed", "refused"]);
  });

  test("gives one token for all of its writes, which works once and for that code only", async () => {
    const { run, account } = await open();
    const { outcome, data } = await run(DELETE_ALL, { plan: true });
    expect(data.confirm).toBe(outcome.confirm);
    expect((await run(payments(1), { _confirm: outcome.confirm })).outcome.code).toBe("confirmation_required");
    expect((await run(DELETE_ALL, { _confirm: outcome.confirm })).isError).toBe(false);
    account.issues.set(1, { id: 1 });
    await worker.advance(31_000);
    expect((await run(DELETE_ALL, { _confirm: outcome.confirm })).outcome.code).toBe("confirmation_required");
    expect(account.writes).toEqual(deleted(1, 2, 3));
    expect((await historyOf(worker, account.key, "tool=delete_issue"))[0].approved_by).toMatchObject({ as: "caller" });
  });

  test.each([
    ["needs confirmation anyway", DELETE_ALL, deleted],
    ["would otherwise need none", LABEL_ALL, (...ids: number[]) => labelled("stale", ...ids)],
  ])("does not cover a write that it did not show, which %s", async (_name, code, sent) => {
    const { run, account } = await open(2);
    const plan = await run(code, { plan: true });
    account.issues = new Map([[7, { id: 7, label: "new" }], ...account.issues]);
    const asked = await run(code, { _confirm: plan.outcome.confirm });
    expect([asked.outcome.code, account.writes]).toEqual(["confirmation_required", []]);
    expect(asked.text).toMatch(/not one of the writes in the plan.*\nRequest: \w+ \/issues\/7/);
    expect((await run(code, { _confirm: asked.outcome.confirm })).isError).toBe(false);
    expect(account.writes).toEqual(sent(7, 1, 2));
  });

  test("does not cover a write more often than it showed it", async () => {
    const { run, account } = await open(1);
    await setRules(worker, account.key, "confirm_operations: pay");
    const code =
      "for (const { id } of await tools.list_issues()) await tools.pay({ body: { amount: 5 }, _idempotency_key: 'k' + id });";
    const plan = await run(code, { plan: true });
    account.issues.set(2, { id: 2 });
    expect((await run(code, { _confirm: plan.outcome.confirm })).outcome.code).toBe("confirmation_required");
    expect(account.writes).toEqual(paid(5));
  });

  test("does not cover a write that it showed as held back", async () => {
    const { run, client, account } = await open();
    await client.call("pay", { body: { amount: 1 } });
    const { data, outcome } = await run(payments(1), { plan: true });
    expect(data.writes).toMatchObject([{ rules: "held" }]);
    await worker.advance(31_000);
    expect((await run(payments(1), { _confirm: outcome.confirm })).outcome.code).toBe("confirmation_required");
    expect(account.writes).toEqual(paid(1));
  });

  test("does not get a write past a rule that came after it", async () => {
    const { run, account } = await open();
    const plan = await run(DELETE_ALL, { plan: true });
    await setRules(worker, account.key, "approve_operations: delete_issue");
    expect((await run(DELETE_ALL, { _confirm: plan.outcome.confirm })).text).toContain("needs the owner's approval");
    expect(account.writes).toEqual([]);
  });

  test("shares its clock and random numbers with the run, and leaves room for the ids that writes give", async () => {
    const { run, account } = await open(0);
    const code = `const made = await tools.create_issue({ body: { title: Date.now() + " " + Math.random() } });
      await tools.get_issue({ id: made.id });
      await tools.create_issue({ body: { title: "Under " + made.title, parent: made.id } });`;
    const { data, outcome } = await run(code, { plan: true });
    const { title } = data.writes[0].after;
    expect(data.writes[1]).toMatchObject({
      rules: "undecided",
      arguments: { body: { title: `Under ${title}`, parent: "«reply of write 1: id»" } },
    });
    await worker.advance(1000);
    expect((await run(code, { _confirm: outcome.confirm })).isError).toBe(false);
    expect([...account.issues.values()]).toEqual([
      { id: 100, title },
      { id: 101, title: `Under ${title}`, parent: 100 },
    ]);
  });

  test("covers a write on a record that an earlier one makes, under the one confirmation", async () => {
    const { run, account } = await open(0);
    const code = `const { id } = await tools.create_issue({ body: { title: "a" } });
      await tools.update_issue({ id, body: { title: "100 is #" + id + "!" } });
      await tools.delete_issue({ id });`;
    const { data, outcome } = await run(code, { plan: true });
    expect(data.writes.map(({ rules }: any) => rules)).toEqual(["allowed", "undecided", "confirm"]);
    expect((await run(code, { _confirm: outcome.confirm })).isError).toBe(false);
    expect(account.writes.slice(1)).toEqual(['PATCH /issues/100 {"title":"100 is #100!"}', ...deleted(100)]);
  });

  test.each([
    ["another record", "await tools.delete_issue({ id: typeof id === 'number' ? 1 : id })"],
    [
      "other words",
      "await tools.update_issue({ id, body: { title: (typeof id === 'number' ? 'Bad ' : 'Old ') + id } })",
    ],
    ["a computed amount", "await tools.pay({ body: { amount: id * 2 } })"],
  ])("does not cover %s in the place of a reply's field", async (_name, write) => {
    const { run, account } = await open(1);
    const code = `const { id } = await tools.create_issue({ body: { title: "a" } });\n${write}`;
    const { outcome } = await run(code, { plan: true });
    expect((await run(code, { _confirm: outcome.confirm })).text).toContain("not one of the writes in the plan");
    expect(account.writes).toHaveLength(1);
  });

  test("leaves to the rules an amount that a reply gives", async () => {
    const { run, account } = await open(0);
    await setRules(worker, account.key, "confirm_above(pay.body.amount): 5");
    const code = `const { paid } = await tools.pay({ body: { amount: 6 } });
      await tools.pay({ body: { amount: paid, note: "fee" } });`;
    const { outcome, notes } = await run(code, { plan: true });
    expect(notes).toContain("1 will be judged only when made");
    expect((await run(code, { _confirm: outcome.confirm })).outcome.code).toBe("confirmation_required");
    expect(account.writes).toEqual(paid(6));
  });

  test("says when a write's reply could lead to writes that it cannot show", async () => {
    const { run } = await open();
    const code =
      "for (const amount of (await tools.create_issue({ body: {} })).costs) await tools.pay({ body: { amount } });";
    expect((await run(code, { plan: true })).notes).toContain("may make more writes than these");
  });

  test("shows that a write which it makes twice is sent once", async () => {
    const { run } = await open();
    const flip = 'for (const label of ["a", "b", "a"]) await tools.update_issue({ id: 1, body: { label } });';
    const { data } = await run(`${payments(1, 2, 1)}\n${flip}`, { plan: true });
    expect(data.writes.map(({ rules }: any) => rules).join()).toBe("allowed,allowed,held,allowed,allowed,allowed");
  });

  test("does not cover the steps of a tool's own code, which it could not show", async () => {
    const { account } = await open(1);
    await setRules(worker, account.key, "approve_operations: toolweir_run");
    const agent = await agentOf(account.key);
    const code = `${payments(1)}\nawait tools.settle_up({});`;
    const plan = await agent.call("toolweir_run", { code, plan: true });
    expect(plan.data.writes[1].reason).toContain("makes calls of its own");
    await decide(account.key, plan.notes, "approve");
    expect((await agent.call("toolweir_run", { code })).text).toContain("pay needs the owner's approval");
    expect(account.writes).toEqual(paid(1));
  });

  test("of a run that has stopped shows what is left of it", async () => {
    const { run, account } = await open();
    await run(DELETE_ALL, { _confirm: (await run(DELETE_ALL)).outcome.confirm });
    const plan = await run(DELETE_ALL, { plan: true });
    expect(plan.data.writes.map(({ request }: any) => request)).toEqual(deleted(2, 3));
    expect((await run(DELETE_ALL, { _confirm: plan.outcome.confirm })).isError).toBe(false);
    expect(account.writes).toEqual(deleted(1, 2, 3));
  });

  test("is one question for a client that can elicit", async () => {
    const { run, client, account } = await open(3, ELICITS);
    const { outcome } = await run(DELETE_ALL, { plan: true });
    const { questions } = await agreeing(client, "toolweir_run", { code: DELETE_ALL, _confirm: outcome.confirm });
    expect(questions).toEqual([expect.stringMatching(/issues\/1.*issues\/2.*issues\/3/)]);
    expect(account.writes).toEqual(deleted(1, 2, 3));
  });

  test("is one approval in the console, for which no token stands in", async () => {
    const { account } = await open();
    account.issues.get(2).title = "<script>alert(1)</script>";
    await setRules(worker, account.key, "approve_operations: delete_issue");
    const agent = await agentOf(account.key);
    const run = (more = {}) => agent.call("toolweir_run", { code: DELETE_ALL, ...more });
    const plan = await run({ plan: true });
    expect(plan.outcome.confirm).toBeUndefined();
    expect(linkIn((await run({ _confirm: "cf_guess" })).text)).toBe(linkIn(plan.notes));

    const page = await decide(account.key, plan.notes, "decline");
    expect(page.text).toMatch(/DELETE \/issues\/1.*cannot be undone.*DELETE \/issues\/2.*DELETE \/issues\/3/);
    expect(page.html).not.toContain("<script>alert");
    expect([(await run()).text, account.writes]).toEqual([expect.stringContaining("The user declined"), []]);

    await decide(account.key, plan.notes, "approve");
    expect([(await run()).isError, account.writes]).toEqual([false, deleted(1, 2, 3)]);
    const approvers = (await historyOf(worker, account.key)).map(({ approved_by }) => approved_by);
    expect(approvers).toEqual(Array(4).fill({ as: "owner", key: expect.any(String) }));
  });

  test("that is too long to show gets no token", async () => {
    const { run } = await open();
    const code =
      'for (let amount = 0; amount < 20; amount++) await tools.pay({ body: { amount, note: "word ".repeat(900) } });';
    const { text, outcome } = await run(code, { plan: true });
    expect([text, outcome.confirm]).toEqual([expect.stringContaining("too long to show"), undefined]);
  });
});

describe("the undo of a run", () => {
  const undo = (client: McpClient, { outcome }: Called, more = {}) =>
    client.call("toolweir_undo", { action: outcome.run, apply: true, ...more });

  test("reverses all of it, newest first and once, after which the script can run again", async () => {
    const { run, client, account } = await open(2);
    const code =
      'for (const label of ["a", "b"]) for (const id of [1, 2]) await tools.update_issue({ id, body: { label } });';
    const result = await run(code);
    account.writes.length = 0;
    const { data } = await undo(client, result, { apply: false });
    expect([data.undos.map(({ status }: any) => status), account.writes]).toEqual([Array(4).fill("planned"), []]);
    expect((await undo(client, result)).data).toEqual({ run: result.outcome.run, undone: 4 });
    expect(account.writes).toEqual([...labelled("a", 2, 1), ...labelled("new", 2, 1)]);
    expect((await undo(client, result)).text).toContain("has already been undone");
    expect((await run(code)).outcome.repeat).toBeUndefined();
    expect(account.issues.get(1).label).toBe("b");
  });

  test("asks once for all that needs confirmation", async () => {
    const { run, client, account } = await open(0);
    const result = await run('for (const title of ["a", "b", "c"]) await tools.create_issue({ body: { title } });');
    const asked = await undo(client, result);
    expect([asked.outcome.code, account.issues.size]).toEqual(["confirmation_required", 3]);
    expect((await undo(client, result, { _confirm: asked.outcome.confirm })).isError).toBe(false);
    expect(account.writes.slice(3)).toEqual(deleted(102, 101, 100));
  });

  test("is an error when some of it stays, and says which", async () => {
    const { run, client, account } = await open(2);
    const result = await run(`${payments(1)}\n${LABEL_ALL}`);
    account.issues.get(1).label = "someone else's";
    const { isError, outcome, text } = await undo(client, result);
    expect([isError, outcome.status]).toEqual([true, "partial"]);
    expect(text).toMatch(/^1 of the 3 writes.*\n.*update_issue: conflict.*pay: no_reversal/s);
    expect([...account.issues.values()].map(({ label }) => label)).toEqual(["someone else's", "new"]);
  });

  test("does not delete a record that it created and that someone has edited since", async () => {
    const { run, client, account } = await open(0);
    const result = await run(`const { id } = await tools.create_issue({ body: { title: "a", label: "new" } });
      await tools.update_issue({ id, body: { label: "b" } });`);
    account.issues.get(100).label = "someone else's";
    const { outcome } = await undo(client, result);
    expect((await undo(client, result, { _confirm: outcome.confirm })).text).toMatch(/create_issue: conflict/);
    expect(account.issues.size).toBe(1);
  });

  test("makes a run that had stopped start afresh, and not go on as if its steps still stood", async () => {
    const { run, client, account } = await open(1);
    const code = `${LABEL_ALL.replace("return", "")}\n${DELETE_ALL}`;
    const stopped = await run(code);
    expect((await undo(client, stopped)).isError).toBe(false);
    expect((await run(code)).outcome.run).not.toBe(stopped.outcome.run);
    expect(account.writes).toEqual(["stale", "new", "stale"].flatMap((label) => labelled(label, 1)));
  });

  test("obeys the rules, as any undo does", async () => {
    const { run, account } = await open();
    const [result, agent] = [await run(LABEL_ALL), await agentOf(account.key)];
    for (const rule of ["undo_own_only: true", "read_only: true", "blocked(update_issue.body.label): new"]) {
      await setRules(worker, account.key, rule);
      expect((await undo(agent, result)).outcome, rule).toMatchObject({ status: "refused", code: "policy" });
    }
    expect(account.writes).toEqual(labelled("stale", 1, 2, 3));
  });
});

test("the console shows a run as one item, which leads to its steps and undoes them all", async () => {
  const { run, account } = await open();
  await run(LABEL_ALL);
  const owner = visitor(worker);
  const list = await owner.signIn(account.key);
  const items = (html: string) => [...html.matchAll(/<a class="name"[^>]*>(\w+)/g)].map(([, name]) => name);
  expect(items(list.html)).toEqual(["toolweir_run"]);
  const steps = /href="([^"]+)">A script with 3 writes/.exec(list.html)![1]!;
  expect(items((await owner.open(steps)).html)).toEqual([...Array(3).fill("update_issue"), "toolweir_run"]);

  await owner.submit(await owner.open(hrefOf(list, "Undo")));
  expect(account.writes.slice(3)).toEqual(labelled("new", 3, 2, 1));
  expect((await owner.open("/console")).text).toMatch(/toolweir_run Undone/);
});
