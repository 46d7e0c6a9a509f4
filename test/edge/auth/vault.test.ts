import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { tokensOf } from "../../mcp/lean/support.ts";
import { connect } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { storedText } from "../../support/stored.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { ADMIN_TOKEN, startWorker, type TestWorker } from "../../support/worker.ts";
import { accounts, http, issue, keysConfig, unique } from "./support.ts";

let api: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  api = await startUpstream(accounts);
  worker = await startWorker({ config: keysConfig(api.url, { secretsInChat: true }), vars: { MCP_VERBOSE: "true" } });
});
beforeEach(() => api.reset());
afterAll(() => Promise.all([worker?.close(), api.close()]));

const store = (key: string, connector: string, body: string) =>
  http(worker, `PUT /api/v1/credentials/${connector}`, key, body);
const call = async (key: string, tool: string) => (await connect(worker, { key })).call("call", { tool });
const statusFor = async (key: string, headers = {}) =>
  (await (await connect(worker, { key, headers })).request("tools/list")).status;
const agentOf = async (owner: string) => (await http(worker, "POST /api/v1/keys", owner, "CI")).text.trim();

describe("the vault", () => {
  test("a credential goes to its own connector, for its own tenant, until it is removed", async () => {
    const [owner, stranger] = [`${unique()}.own`, `${unique()}.own`];
    const client = await connect(worker, { key: owner });
    const link = `${worker.url}/console/connections?connector=crm`;
    expect((await client.call("auth", { server: "crm" })).text).toContain(link);
    expect((await store(owner, "crm", "crm-secret-1\n")).status).toBe(200);
    expect((await client.call("auth", { server: "crm" })).text).toContain("A credential is stored");
    const { raw } = await call(owner, "crm_get_me");
    expect(api.last).toMatchObject({ url: "/crm/me", headers: { authorization: "Bearer crm-secret-1" } });
    expect(raw + worker.logs.join() + (await storedText(worker))).not.toContain("crm-secret-1");
    await call(owner, "get_me");
    expect(api.last.headers.authorization).toBe(`Bearer ${owner}`);
    expect((await call(stranger, "crm_get_me")).outcome.code).toBe("credential_required");
    expect((await http(worker, "GET /api/v1/credentials/crm", owner)).status).toBe(405);
    expect((await http(worker, "DELETE /api/v1/credentials/crm", owner)).status).toBe(200);
    expect((await call(owner, "crm_get_me")).outcome.code).toBe("credential_required");
  });

  test.each([
    ["crm", "", 400, "one line"],
    ["crm", "two\nlines", 400, "one line"],
    ["crm", "tw_ours", 400, "never go upstream"],
    ["open", "key", 400, "needs no credential"],
    ["toolweir", "key", 404, "no connector"],
    ["%zz", "key", 400, "percent-encoded"],
    ["shop", "rejected", 400, "rejected this credential"],
    ["shop", "other.account", 409, "another shop account"],
  ])("refuses %s with %j", async (connector, body, status, reason) => {
    expect(await store(`${unique()}.own`, connector, body)).toEqual({ status, text: expect.stringContaining(reason) });
  });

  test("with secretsInChat, auth stores a value and never repeats it; an agent cannot replace one", async () => {
    const tenant = unique();
    const agent = await connect(worker, { key: await issue(worker, tenant, "agent") });
    const owner = await connect(worker, { key: await issue(worker, tenant) });
    expect(tokensOf(JSON.stringify({ tools: await agent.tools() }))).toBeLessThanOrEqual(400);
    const replies = [
      await agent.call("auth", { server: "crm", value: "chat-secret-1" }),
      await agent.call("auth", { server: "crm", value: "chat-secret-2" }),
      await owner.call("auth", { server: "crm", value: "chat-secret-3" }),
      await owner.call("auth", { server: "crm", value: ["chat-secret-4"] }),
      await owner.call("auth", { server: "nowhere", value: "chat-secret-5" }),
    ];
    expect(replies.map(({ isError }) => isError)).toEqual([false, true, false, true, true]);
    expect(replies.map(({ raw }) => raw).join() + worker.logs.join()).not.toContain("chat-secret");
    await agent.call("call", { tool: "crm_get_me" });
    expect(api.last.headers.authorization).toBe("Bearer chat-secret-3");
  });
});

describe("issued keys", () => {
  test("an agent key acts for its owner, under rules that it cannot change", async () => {
    const owner = `${unique()}.the-real-key`;
    await setRules(worker, owner, "blocked_operations: ping");
    const agent = await agentOf(owner);
    expect(agent).toMatch(/^tw_[\w-]+$/);
    const { raw } = await call(agent, "get_me");
    expect(api.last.headers.authorization).toBe(`Bearer ${owner}`);
    expect((await call(agent, "ping")).outcome.code).toBe("policy");
    for (const route of ["PUT /api/v1/strategy", "POST /api/v1/keys", "PUT /api/v1/credentials/crm"])
      expect((await http(worker, route, agent, "x")).status).toBe(403);
    const everywhere = raw + worker.logs.join() + (await storedText(worker));
    expect(everywhere).not.toContain("the-real-key");
    expect(everywhere + JSON.stringify(api.seen.map(({ headers }) => headers))).not.toContain(agent.slice(-64));
  });

  test("an owner lists and revokes its own keys, and nobody else's", async () => {
    const owner = `${unique()}.own`;
    const agent = await agentOf(owner);
    const listed = JSON.parse((await http(worker, "GET /api/v1/keys", owner)).text);
    expect(listed).toEqual({ id: expect.any(String), role: "agent", label: "CI", created_at: expect.any(String) });
    expect((await http(worker, `DELETE /api/v1/keys/${listed.id}`, `${unique()}.own`)).status).toBe(404);
    const session = await connect(worker, { key: agent, generation: "legacy" });
    expect((await http(worker, `DELETE /api/v1/keys/${listed.id}`, owner)).status).toBe(200);
    await worker.advance(5000);
    expect([await statusFor(agent), (await session.request("tools/list")).status]).toEqual([401, 401]);
  });

  test("an agent key does not reach another account of its owner's key", async () => {
    const account = unique();
    const agent = await agentOf(`${account}.own`);
    expect(await statusFor(agent, { "x-workspace": account })).toBe(200);
    expect(await statusFor(agent, { "x-workspace": "another" })).toBe(403);
  });

  test("a key that we did not issue gets 401, creates no tenant and goes nowhere", async () => {
    const [tenant, other] = [unique(), unique()];
    const real = await issue(worker, tenant);
    await issue(worker, other);
    const naming = (id: string) => `tw_${Buffer.from(id).toString("base64url")}_${real.slice(-64)}`;
    const altered = real.slice(0, -1) + (real.endsWith("0") ? "1" : "0");
    for (const key of ["tw_", "tw_nonsense", altered, naming("named:ghost"), naming(`named:${other}`)])
      expect(await statusFor(key)).toBe(401);
    expect(await statusFor(naming(`named:${tenant}`))).toBe(200);
    expect((await http(worker, "GET /admin/v1/tenants/ghost/keys", ADMIN_TOKEN)).status).toBe(404);
    expect(api.seen).toEqual([]);
  });

  test("with nothing in the vault, a call sends nothing and says where to add a credential", async () => {
    const { outcome, text } = await call(await issue(worker, unique()), "get_me");
    expect([outcome.code, text, api.seen]).toEqual(["credential_required", expect.stringContaining("/console/"), []]);
  });
});

test("without verify, a caller's own key opens no vault and issues nothing, while an issued key does", async () => {
  await worker.restart({ config: keysConfig(api.url, {}, { verify: undefined }) });
  expect((await store("any.key", "crm", "secret")).status).toBe(403);
  expect((await http(worker, "POST /api/v1/keys", "any.key")).status).toBe(403);
  const owner = await issue(worker, unique());
  expect((await store(owner, "shop", "stored.key")).status).toBe(200);
  await call(await agentOf(owner), "get_me");
  expect(api.last.headers.authorization).toBe("Bearer stored.key");
});
