// `toolweir test` starts workerd each time, which is too slow for the default suite.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolders, toolweir } from "../cli/run.ts";
import { DESCRIPTION, guardrails } from "../pipeline/rules/world.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";

const { folder, remove } = scratchFolders();
let upstream: Upstream;
beforeAll(async () => {
  upstream = await startUpstream();
});
afterAll(async () => {
  await upstream.close();
  remove();
});

const RULES = [
  "allowed(create_payout.body.destination): acct_main",
  "daily_total(create_payout.body.amount): 100",
  "confirm_above(refund_order.body.amount): 50",
  "approve_above(refund_order.body.amount): 500",
  "max_change_pct(update_customer.body.credit_limit): 20",
  "max_calls_per_hour(create_customer): 1",
  "write_hours: Mon-Fri 09:00-17:00 Europe/Berlin",
  "max(k8s_scale.replicas): 3",
  "blocked_operations: k8s_delete_*",
];

function run(cases: string) {
  const config = `export default { strategy: "./STRATEGY.md", connectors: [
    { id: "billing", openapi: "./api.json", baseUrl: "${upstream.url}", verify: { route: "GET /me" }, operations: {
      "POST /invoices": { guard: async (args, { call }) => ((await call("get_me")).trial ? { refuse: "Not on a trial" } : undefined) },
      "GET /invoices": { guard: async () => void (await fetch("${upstream.url}")) },
    } },
    { id: "k8s", prefix: "k8s_", mcp: "${upstream.url}/mcp", credential: { secret: "K8S_KEY" } },
  ] }`;
  const files = { "toolweir.config.ts": config, "api.json": DESCRIPTION, "STRATEGY.md": guardrails(...RULES) };
  return toolweir(["test"], { cwd: folder({ ...files, "STRATEGY.test.yaml": cases }) }).done;
}

const pay = (amount: number) =>
  `tool: create_payout, arguments: { body: { amount: ${amount}, destination: acct_main } }`;
const refund = (amount: number) => `tool: refund_order, arguments: { id: o1, body: { amount: ${amount} } }`;
const raise = "tool: update_customer, arguments: { id: c1, body: { credit_limit: 120 } }";

test("runs cases in order through the real guards, and sends nothing", async () => {
  const { code, stdout } = await run(`
- { ${refund(50)}, expect: allowed }
- { ${refund(51)}, expect: confirm }
- { ${refund(501)}, expect: approve }
- { ${raise}, before: { credit_limit: 100 }, expect: allowed }
- { ${raise}, before: { credit_limit: 99 }, expect: refused }
- { ${raise}, expect: refused }
- { tool: update_invoices, arguments: { body: {} }, before: { trial: true }, expect: refused }
- { tool: update_invoices, arguments: { body: {} }, before: { trial: false }, expect: allowed }
- { tool: list_invoices, expect: refused }
- { tool: k8s_scale, arguments: { replicas: 3 }, expect: allowed }
- { tool: k8s_scale, arguments: { replicas: 4 }, expect: refused }
- { tool: k8s_delete_pod, expect: refused }
- { ${pay(50)}, at: 2026-03-27T09:00+01:00, expect: allowed }
- { ${pay(50)}, expect: allowed }
- { ${pay(50)}, expect: refused }
- { ${pay(50)}, at: 2026-03-28T10:00+01:00, expect: refused }
- { ${pay(50)}, at: 2026-03-30T07:00Z, expect: allowed }
- { tool: create_customer, arguments: { body: {} }, expect: allowed }
- { tool: create_customer, arguments: { body: {} }, at: 2026-03-30T07:59Z, expect: refused }
- { tool: create_customer, arguments: { body: {} }, at: 2026-03-30T08:01Z, expect: allowed }
- { tool: create_customer, arguments: { body: {} }, at: 2026-03-02T10:00Z, expect: allowed }
- { tool: create_customer, arguments: { body: {} }, expect: refused }
`);
  expect([code, stdout]).toEqual([0, "22 cases passed.\n"]);
  expect(upstream.seen).toEqual([]);
});

test("a mismatch names the case and the rule", async () => {
  const { code, stdout } = await run(`# Refunds
- { ${pay(101)}, expect: allowed }
- { ${refund(5)}, expect: approve }
- { tool: create_payot, expect: refused }
- { tool: refund_order, expect: refused }
`);
  const [first, second, third, fourth, last] = stdout.split("\n\n");
  expect(first).toMatch(/^STRATEGY.test.yaml, line 2: case 1, create_payout: expected allowed, and got refused/);
  expect(first).toContain("(daily_total(create_payout.body.amount), line 3 of the operator's strategy)");
  expect(second).toContain("line 5: approve_above(refund_order.body.amount): 500");
  expect(third).toContain("there is no such tool. Did you mean create_payout?");
  expect(fourth).toContain("no rule was asked");
  expect([code, last]).toEqual([1, "3 of 4 cases failed.\n"]);
});

test.each([
  ["", "has no cases"],
  [
    "- tool: get_me\n  expect: allowed\n- tool: get_me\n  expected: allowed",
    'line 3: "expected" is not a key of a case. Did you mean expect?',
  ],
  ["- { tool: get_me, expect: refuse }", "Did you mean refused?"],
  ["- { tool: get_me, expect: allowed, at: 2026-03-02 10:00 }", "with its offset"],
  ["- { tool: get_me, expect: allowed, at: 2026-02-30T10:00Z }", "with its offset"],
  ["- tool: get_me\n\texpect: allowed", "line 2: This is not valid YAML"],
])("%j is an error that names its cause", async (cases, cause) => {
  const { code, stderr } = await run(cases);
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
});

test("the demo's own cases pass", async () => {
  const { code, stdout } = await toolweir(["test", "--api", "demo"], { cwd: folder() }).done;
  expect([code, stdout]).toEqual([0, "6 cases passed.\n"]);
});

test("a new project's cases pass, and its workflow runs them", async () => {
  const cwd = folder({ "api.json": DESCRIPTION });
  await toolweir(["init", "new", "--openapi", "api.json"], { cwd }).done;
  expect(readFileSync(join(cwd, "new/.github/workflows/checks.yml"), "utf8")).toContain("run: npm test");
  expect(JSON.parse(readFileSync(join(cwd, "new/package.json"), "utf8")).scripts.test).toBe("toolweir test");
  expect((await toolweir(["test"], { cwd: join(cwd, "new") }).done).stdout).toBe("1 case passed.\n");
});
