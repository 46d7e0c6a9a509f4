// What a script can reach, and how it ends when it asks for too much.

import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type ConnectOptions, connect } from "../../support/mcp.ts";
import { gate, setRules } from "../../support/shop.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { historyOf, startTracker, type Tracker, trackerConfig } from "./tracker.ts";

let tracker: Tracker;
let worker: TestWorker;
beforeAll(async () => {
  tracker = await startTracker();
  worker = await startWorker({ config: trackerConfig(tracker.url, {}, { hosts: ["mcp.example.com"] }) });
});
afterAll(() => Promise.all([worker.close(), tracker.close()]));

const open = (issues?: number, options?: ConnectOptions) => tracker.open(worker, issues, options);

describe("a script", () => {
  test("has no network, timers, modules or variables, and leaves nothing behind", async () => {
    const { run } = await open();
    const names = "fetch setTimeout setInterval require process env std os WebAssembly crypto caches left".split(" ");
    await run("globalThis.left = 1; Array.prototype.map = null; return 1");
    const found = await run(`return ${JSON.stringify(names)}.map((name) => typeof globalThis[name])`);
    expect(found.data).toEqual(names.map(() => "undefined"));
    expect((await run('return await import("node:fs")')).text).toContain("could not load module");
  });

  test("has random numbers from 0 to 1, and may come in a Markdown fence", async () => {
    const { run } = await open();
    const { data } = await run("```js\nreturn Array.from({ length: 200 }, Math.random);\n```");
    expect([new Set(data).size, data.filter((each: number) => each < 0 || each >= 1)]).toEqual([200, []]);
  });

  test("sees only redacted data, whatever it makes of it", async () => {
    const { run, account } = await open();
    account.issues.set(1, { id: 1, password: "correct-horse-battery-staple", title: `echo ${account.key}` });
    const { data } = await run('return [...JSON.stringify(await tools.get_issue({ id: 1 }))].reverse().join("")');
    const seen = [...data].reverse().join("");
    expect(seen).toContain("****");
    expect(seen).not.toMatch(new RegExp(`horse-battery|${account.key}`));
  });

  test("gets a new credential masked, and the owner gets a link to it", async () => {
    const { run } = await open();
    const made = await run("return tools.create_token({ body: {} })");
    expect(made.raw).not.toContain("8fK2mQ9xLp4Zr7Vb");
    expect(made.notes).toMatch(/create_token \(line 1\): The reply held a secret.*\/console\/secrets\//);
  });

  test("is kept out of the history and the log, since it may hold a secret in any form", async () => {
    const { run, account } = await open();
    await run(
      'const word = "plain-words-that-open-doors"; await tools.update_issue({ id: 1, body: { password: word } });',
    );
    expect(account.writes).toEqual(['PATCH /issues/1 {"password":"plain-words-that-open-doors"}']);
    expect(JSON.stringify([await historyOf(worker, account.key), worker.logs])).not.toContain("words-that-open");
  });

  test("has only the tools that its caller may use", async () => {
    const { run, account } = await open(3, { headers: { "x-mcp-tools": "toolweir_run, get_*, update_issue, pay" } });
    await setRules(worker, account.key, "blocked_operations: pay");
    expect((await run("return Object.keys(tools)")).data).toEqual(["get_issue", "update_issue"]);
    const tries = await run(`const codes = [];
      for (const name of ["list_issues", "pay", "toolweir_undo", "toolweir_run", "get_isue"])
        await tools[name]({ body: { amount: 1 } }).catch((error) => codes.push(error.code));
      return codes;`);
    expect(tries.data).toEqual(["policy", "policy", "invalid_arguments", "invalid_arguments", "invalid_arguments"]);
    expect(tries.notes).toContain("Did you mean get_issue");
    expect(account.seen).toEqual([]);
  });

  test("reads on a read-only connection, and cannot write", async () => {
    const { run, account } = await open(3, { headers: { "x-mcp-readonly": "true" } });
    expect((await run("return (await tools.list_issues()).length")).data).toBe(3);
    expect((await run("await tools.pay({ body: { amount: 1 } })")).text).toContain("this connection is read-only");
    expect(account.writes).toEqual([]);
  });

  test("that only reads leaves no record, and is never answered from an earlier one", async () => {
    const { run, account } = await open();
    const count = "return (await tools.list_issues()).length";
    expect((await run(count)).data).toBe(3);
    account.issues.delete(1);
    expect((await run(count)).data).toBe(2);
    expect(await historyOf(worker, account.key, "attempts=true")).toEqual([]);
  });

  test("sends a 64-bit id back with every digit", async () => {
    const { run, account } = await open();
    account.intercept = ({ method }) => ({
      body: method === "GET" ? '[{"id":9007199254740993,"rate":0.5}]' : "{}",
      headers: { "content-type": "application/json" },
    });
    const { data } = await run(
      "const [one] = await tools.list_issues(); await tools.create_issue({ body: { parent: one.id } }); return one;",
    );
    expect(data).toEqual({ id: "9007199254740993", rate: 0.5 });
    expect(account.writes).toEqual(['POST /issues {"parent":9007199254740993}']);
  });

  test("follows pages by _next, and is told when it has left one unread", async () => {
    const { run, account } = await open();
    account.intercept = ({ url }) =>
      url.includes("page=2")
        ? { json: [2] }
        : { json: [1], headers: { link: `<${tracker.url}/issues?page=2>; rel="next"` } };
    expect((await run("return tools.list_issues()")).notes).toMatch(/have a next page.*\nlist_issues \(line 1\)/);
    const all = await run(`let page = await tools.list_issues();
      const all = [...page];
      while (page._next) all.push(...(page = await tools.list_issues({ _next: page._next })));
      return all;`);
    expect([all.data, all.notes]).toEqual([[1, 2], ""]);
  });

  test("is reached through call on the lean surface, which still lists five", async () => {
    const { client } = await open(3, { headers: { "x-mcp-surface": "lean" } });
    expect(await client.tools()).toHaveLength(5);
    const code = "return (await tools.get_issue({ id: 2, _select: 'title' }))";
    expect((await client.call("call", { tool: "toolweir_run", arguments: { code } })).data).toBe("Issue 2");
  });

  test("is not offered, away from localhost, to a caller that nobody has verified", async () => {
    const { client } = await open();
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    const headers = { ...client.headers, "mcp-protocol-version": "2025-11-25", host: "mcp.example.com" };
    const listed = await new Promise<string>((resolve) =>
      request(`${worker.url}/mcp`, { method: "POST", headers }, async (reply) =>
        resolve((await reply.toArray()).join("")),
      ).end(body),
    );
    expect(listed).toContain("toolweir_undo");
    expect(listed).not.toContain('"toolweir_run"');
    expect((await client.tools()).map(({ name }) => name)).toContain("toolweir_run");
  });

  test("is not offered unless the config asks for it", async () => {
    const plain = await startWorker({ config: trackerConfig(tracker.url, {}, { scripts: undefined }) });
    const listed = await (await connect(plain)).tools().finally(plain.close);
    expect(listed.map(({ name }) => name)).not.toContain("toolweir_run");
  });
});

const WORK = /^ScriptError at or after line \d: It did more work than a script may/;
const MEMORY = /^ScriptError.*It needs more than the 32 MB/;

describe("a script ends with an error that names the cause, for", () => {
  test.each<[string, string, RegExp]>([
    ["an endless loop", "for (;;) try { for (;;) {} } catch {}", WORK],
    ["an endless wait", "for (;;) await 0;", /It did more work/],
    ["a wait on the clock", "const end = Date.now() + 10; while (Date.now() < end);", /The clock stands still/],
    ["a quadratic built-in", '\n"a".repeat(4e6).indexOf("a".repeat(2e6) + "b")', /line 2: It did more work/],
    ["a pattern that backtracks", '/(a+)+$/.test("a".repeat(50) + "b")', WORK],
    ["a huge sparse list", "Array.prototype.includes.call({ length: 2 ** 53 - 1 }, 1)", WORK],
    ["huge numbers", "for (;;) (7n ** 300000n).toString();", WORK],
    ["bulk copies", "const a = new Uint8Array(8e6); for (;;) a.copyWithin(1, 0);", WORK],
    ["a getter that never ends", "return { get a() { for (;;); } };", /It did more work/],
    ["a memory bomb", "const a = [];\nfor (;;) a.push(new Uint8Array(1e6));", /line 2: It needs more than the 32 MB/],
    ["a memory bomb that it catches", "try { new Uint8Array(1e8); } catch {} return tools.pay({ body: {} });", MEMORY],
    ["deep recursion", "\nconst f = () => f() + 1; f();", /at line 2: InternalError: stack overflow/],
    ["deep data", 'JSON.parse("[".repeat(1e6))', /nested too deeply/],
    ["a deep result", "let a = []; for (let i = 0; i < 100; i++) a = [a]; return a;", /nests deeper than 64/],
    ["too many steps", "await Promise.all(Array(501).fill().map(() => tools.pay({ body: {} })));", /the 500 calls/],
    ["too much source", `return 1;${" ".repeat(20_000)}`, /^ValidationError: code.*20000/],
    ["a syntax error", "const a = 1;\nconst b: number = 2;", /^ScriptError at line 2: SyntaxError/],
    ["a thrown error", "\n\nnull.id", /^ScriptError at line 3: TypeError/],
    ["a promise that nothing settles", "await new Promise(() => {})", /nothing will settle/],
    ["a function that is never called", "async () => { await tools.list_issues(); }", /body of an async function/],
    ["a number that is none", "await tools.pay({ body: { amount: 1 * undefined } })", /amount is NaN/],
    ["a promise as an argument", "await tools.pay({ body: { note: (async () => 1)() } })", /note is a promise/],
  ])("%s", async (_name, code, error) => {
    const { run, account } = await open();
    const result = await run(code);
    expect(result.text).toMatch(error);
    expect([result.isError, account.writes]).toEqual([true, []]);
  });

  test("too much data", async () => {
    const { run, account } = await open();
    account.intercept = () => ({ json: ["word ".repeat(600_000)] });
    const result = await run("for (let page = 1; ; page++) await tools.list_issues({ page });");
    expect(result.text).toContain("may carry 8 MB together");
    expect(account.seen).toHaveLength(3);
  });

  test("a result that is too long, which is cut like any other", async () => {
    const { data, notes } = await (await open()).run("return Array.from({ length: 50000 }, (_, id) => ({ id }))");
    expect(JSON.stringify(data).length).toBeLessThanOrEqual(60_000);
    expect(notes).toContain("To see the rest");
  });
});

test("one tenant's scripts cannot take the memory that another's need", async () => {
  const [greedy, other] = [await open(), await open()];
  const held = gate();
  greedy.account.intercept = async () => void (await held.pass());
  const first = greedy.run("const kept = new Uint8Array(17e6); await tools.list_issues(); return kept.length;");
  await held.arrived;
  const second = await greedy.run("return new Uint8Array(17e6).length");
  expect([second.outcome.code, second.outcome.retry_after]).toEqual(["unavailable", 5]);
  expect((await other.run("return new Uint8Array(17e6).length")).data).toBe(17e6);
  held.open();
  expect((await first).data).toBe(17e6);
  expect((await greedy.run("return new Uint8Array(17e6).length")).data).toBe(17e6);
});
