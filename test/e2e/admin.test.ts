import { afterAll, beforeAll, expect, test } from "vitest";
import { toolweir } from "../cli/run.ts";
import { accounts, http, issue, keysConfig, unique } from "../edge/auth/support.ts";
import { connect } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { ADMIN_TOKEN, SECRET, startWorker, type TestWorker } from "../support/worker.ts";

let api: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  api = await startUpstream(accounts);
  worker = await startWorker({ config: keysConfig(api.url) });
});
afterAll(() => Promise.all([worker?.close(), api.close()]));

const cli = (line: string, token = ADMIN_TOKEN) =>
  toolweir([...line.split(" "), "--url", worker.url], { env: { TOOLWEIR_ADMIN_TOKEN: token } }).done;
const statusFor = async (key: string) => (await (await connect(worker, { key })).request("tools/list")).status;
const call = async (key: string, tool: string, args = {}) =>
  (await connect(worker, { key })).call("call", { tool, arguments: args });

test("keys are created, listed, and revoked by key or by id", async () => {
  const created = await cli("keys create --tenant acme --role owner --label laptop");
  expect(created).toEqual({ code: 0, stdout: expect.stringMatching(/^tw_[\w-]+\n$/), stderr: "" });
  const [owner, agent] = [created.stdout.trim(), (await cli("keys create named:acme")).stdout.trim()];
  expect((await http(worker, "GET /api/v1/strategy", owner)).status).toBe(200);
  expect((await http(worker, "GET /api/v1/strategy", agent)).status).toBe(403);

  const { stdout } = await cli("keys list");
  expect(stdout).toMatch(/named:acme +owner .* laptop\n\w+ +named:acme +agent/);
  expect(stdout).not.toContain(owner.slice(-64));
  await cli(`keys revoke ${/(\w+) +named:acme +agent/.exec(stdout)![1]}`);
  expect([await statusFor(owner), await statusFor(agent)]).toEqual([200, 401]);
  await cli(`keys revoke ${owner}`);
  expect(await statusFor(owner)).toBe(401);
});

test("a tenant is listed, suspended, resumed, exported without secrets, and erased", async () => {
  const own = "42.the-real-key";
  await setRules(worker, own, "max_writes_per_hour: 7");
  await http(worker, "PUT /api/v1/credentials/crm", own, "crm-secret");
  const agent = (await http(worker, "POST /api/v1/keys", own)).text.trim();
  const { action } = (await call(agent, "create_campaign", { body: { password: "argument-secret" } })).outcome;

  await cli("tenants suspend account:42");
  expect([await statusFor(own), await statusFor(agent)]).toEqual([403, 403]);
  expect((await cli("tenants list")).stdout).toMatch(/account:42 +suspended +\S+ +1 +2 +[\da-f]{12}\n/);
  await cli("tenants resume --tenant account:42");
  expect(await statusFor(agent)).toBe(200);

  const { stdout } = await cli("tenants export account:42");
  const [tenant, ...history] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(tenant).toMatchObject({
    strategy: expect.stringContaining("max_writes_per_hour: 7"),
    keys: [{ role: "agent" }],
    credentials: [{ connector: "crm" }, { connector: "shop" }],
  });
  expect(history).toMatchObject([{ id: action, tool: "create_campaign" }]);
  expect(stdout).not.toMatch(/the-real-key|-secret|tw_|eyJ/);

  await cli("tenants erase account:42");
  expect(await statusFor(agent)).toBe(401);
  expect((await http(worker, "GET /admin/v1/tenants", ADMIN_TOKEN)).text).not.toContain("account:42");
  expect((await http(worker, "GET /api/v1/history?attempts=true", own)).text).toBe("");
  expect((await call(own, "crm_get_me")).outcome.code).toBe("credential_required");
});

test("a mistake fails the command, and names its cause", async () => {
  const failures = [
    [cli("tenants list", "wrong"), "401"],
    [cli("tenants list", ""), "Set TOOLWEIR_ADMIN_TOKEN"],
    [cli("keys create"), "--tenant"],
    [cli("tenants erase nobody"), "no tenant named:nobody"],
  ] as const;
  for (const [done, reason] of failures)
    expect(await done).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(reason) });
});

test("the admin token and tenants' keys do not stand in for each other", async () => {
  for (const key of ["", await issue(worker, unique())])
    expect((await http(worker, "GET /admin/v1/tenants", key)).status).toBe(401);
  const asKey = await http(worker, "POST /admin/v1/tenants/acme/keys", ADMIN_TOKEN, '{"role":"admin"}');
  expect(asKey).toEqual({ status: 400, text: "role must be owner or agent.\n" });
  api.reset();
  expect([await statusFor(ADMIN_TOKEN), api.seen]).toEqual([401, []]);
});

test("rotating the secret loses nothing, over more than one page of tenants", async () => {
  await Promise.all(Array.from({ length: 41 }, (_, at) => issue(worker, `early${at}`)));
  const key = await issue(worker, "last");
  await http(worker, "PUT /api/v1/credentials/crm", key, "kept-secret");
  const write = () => call(key, "crm_ping", { body: {}, _idempotency_key: "once" });
  const first = await write();
  const newer = "newer-secret-0123456789-0123456789-0123456789";

  // The new secret has not reached the deployment yet.
  expect(await cli("tenants reseal last")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("may be the old one"),
  });
  const env = { TOOLWEIR_ADMIN_TOKEN: ADMIN_TOKEN, TOOLWEIR_SECRET: `${newer},${SECRET}` };
  const expecting = await toolweir(["tenants", "reseal", "last", "--url", worker.url], { env }).done;
  expect(expecting).toMatchObject({ code: 1, stderr: expect.stringContaining("another TOOLWEIR_SECRET") });

  await worker.restart({ vars: { TOOLWEIR_SECRET: newer } });
  expect(await cli("tenants reseal last")).toMatchObject({ code: 1, stderr: expect.stringContaining("not listed") });
  await worker.restart({ vars: { TOOLWEIR_SECRET: `${newer},${SECRET}` } });
  expect((await cli("tenants reseal")).code).toBe(0);
  await worker.restart({ vars: { TOOLWEIR_SECRET: newer, TOOLWEIR_ADMIN_TOKEN: undefined } });

  await call(key, "crm_get_me");
  expect(api.last).toMatchObject({ url: "/crm/me", headers: { authorization: "Bearer kept-secret" } });
  expect(await write()).toMatchObject({ text: first.text, outcome: { repeat: true } });
  const unset = await http(worker, "GET /admin/v1/tenants", "");
  expect(unset).toEqual({ status: 503, text: expect.stringContaining("TOOLWEIR_ADMIN_TOKEN") });
});
