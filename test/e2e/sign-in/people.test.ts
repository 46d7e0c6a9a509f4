import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../../src/lib/time.ts";
import { newApp, REDIRECT } from "../../edge/oauth/app.ts";
import { type Shown, visitor } from "../../edge/oauth/visitor.ts";
import { connect } from "../../support/mcp.ts";
import { shopConfig } from "../../support/shop.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { ADMIN_TOKEN, startWorker, type TestWorker } from "../../support/worker.ts";
import { AUDIENCE, CLIENT_SECRET, SERVICE, startProvider } from "./provider.ts";

let provider: Awaited<ReturnType<typeof startProvider>>;
let api: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  provider = await startProvider();
  api = await startUpstream(async ({ url, headers }) => {
    const token = headers.authorization?.replace("Bearer ", "") ?? "";
    const person = url.startsWith("/status") ? "the operator" : await provider.holderOf(token);
    return person ? { json: { person, echo: `got ${token}` } } : { status: 401, json: { message: "Bad token" } };
  });
  const signIn = {
    issuer: provider.issuer,
    clientId: "toolweir",
    clientSecret: { secret: "LOGIN_SECRET" },
    tenant: "org_id",
    owner: "contains(roles, 'admin')",
    audience: AUDIENCE,
  };
  const config = shopConfig(api.url, { credential: "signIn" }, { signIn, surface: "direct" });
  const guard = (_args: any, { caller }: any) =>
    caller.claims?.roles?.includes("guest") ? { refuse: `No guests, ${caller.user}` } : undefined;
  config.connectors.push({
    ...config.connectors[0]!,
    id: "status",
    prefix: "status_",
    baseUrl: `${api.url}/status`,
    credential: { secret: "STATUS_KEY" },
    guard,
  });
  worker = await startWorker({ config, vars: { LOGIN_SECRET: CLIENT_SECRET, STATUS_KEY: "the-operators-status-key" } });
  provider.register(`${worker.url}/oauth/sign-in`);
});
beforeEach(() => {
  api.reset();
  Object.assign(provider, { isDown: false, takesOnlyTheForm: false, reshape: () => {} });
});
afterAll(() => Promise.all([worker?.close(), api?.close(), provider?.close()]));

function newPerson(claims: object): string {
  const sub = randomUUID();
  provider.people.set(sub, { preferred_username: `user-${sub.slice(0, 4)}`, ...claims });
  return sub;
}

/** Goes through the provider's pages, and gives the URL that it sends the person back to. */
async function atProvider(sub: string | undefined, start: URL): Promise<URL> {
  const there = visitor(provider.issuer);
  provider.next = sub;
  let url = start;
  for (let hops = 0; hops < 8 && url.origin === provider.issuer; hops++) url = (await there.open(url)).location;
  return url;
}

async function consent(sub: string | undefined, fields: Record<string, string> = {}) {
  const [app, browser] = [await newApp(worker.url), visitor(worker.url)];
  const left = await browser.submit(app.authorizeUrl(), { decision: "allow", access: "write", ...fields });
  return { app, browser, left: left.location, back: await atProvider(sub, left.location) };
}

async function agentOf(sub: string, generation?: "legacy") {
  const { app, browser, back } = await consent(sub);
  const tokens = await app.exchange((await browser.open(back)).location.searchParams.get("code")!);
  return Object.assign(await connect(worker, { key: tokens.access_token, generation }), {
    refresh: () => app.refresh(tokens.refresh_token),
  });
}

async function inConsole(sub: string, from = "/console/sign-in") {
  const browser = visitor(worker.url);
  const left = await browser.submit(from, { next: "/console/strategy" });
  return { browser, landed: await browser.open(await atProvider(sub, left.location)) };
}

const refreshes = () => provider.issued.filter(({ type }) => type === "refresh_token").length;
const isRefused = ({ location }: Shown) => location.href === "about:blank";

describe("signing in", () => {
  test("asks our consent first, with no key, and uses PKCE, state and a nonce", async () => {
    const challenge = (await (await connect(worker, { key: null })).request("tools/list")).headers.get(
      "www-authenticate",
    );
    expect(challenge).toContain("resource_metadata=");
    const page = await visitor(worker.url).open((await newApp(worker.url)).authorizeUrl());
    expect([page.status, page.html.includes('name="key"')]).toEqual([200, false]);
    const { browser, left, back } = await consent(newPerson({ org_id: "acme" }));
    expect(Object.fromEntries(left.searchParams)).toMatchObject({
      code_challenge_method: "S256",
      state: expect.stringMatching(/^[\w-]{43}$/),
      nonce: expect.stringMatching(/^[\w-]{43}$/),
    });
    expect((await browser.open(back)).location.href).toMatch(new RegExp(`^${REDIRECT}\\?code=tw_oauth_.*state=s1`));
    expect((await browser.open(back)).status).toBe(400);
  });

  test("is refused in another browser, with another state or issuer, and with a code from another sign-in", async () => {
    const sub = newPerson({ org_id: "acme" });
    const changed = (url: URL, name: string, value?: string) => {
      const copy = new URL(url);
      if (value === undefined) copy.searchParams.delete(name);
      else copy.searchParams.set(name, value);
      return copy;
    };
    const first = await consent(sub);
    expect((await visitor(worker.url).open(first.back)).status).toBe(400);
    expect((await first.browser.open(changed(first.back, "state", "other"))).status).toBe(400);
    for (const [name, value] of [
      ["iss", "https://elsewhere.example"],
      ["iss", undefined],
      ["code", first.back.searchParams.get("code")!],
    ]) {
      const { browser, back } = await consent(sub);
      const page = await browser.open(changed(back, name!, value));
      expect([page.status, isRefused(page)], name).toEqual([502, true]);
    }
  });

  test.each([
    ["no tenant claim", () => newPerson({ roles: ["admin"] }), "which one account"],
    ["several tenants", () => newPerson({ org_id: ["a", "b"] }), "which one account"],
    ["a no at the provider", () => undefined, "cancelled or denied"],
  ])("grants nothing with %s", async (_name, person, reason) => {
    const { browser, back } = await consent(person());
    expect(await browser.open(back)).toMatchObject({ status: 403, html: expect.stringContaining(reason) });
  });

  test("lets only an owner into the console, and only while the claims say so", async () => {
    const org_id = randomUUID();
    for (const claims of [{ roles: ["member"] }, {}]) {
      const { browser, landed } = await inConsole(newPerson({ org_id, ...claims }));
      expect([landed.status, (await browser.open("/console")).status]).toEqual([403, 303]);
    }
    const owner = newPerson({ org_id, roles: ["admin"], preferred_username: "<b>boss" });
    const { browser, landed } = await inConsole(owner);
    expect(landed.location.pathname).toBe("/console/strategy");
    expect((await browser.open("/console")).html).toContain(`<strong>${org_id}</strong> as &lt;b&gt;boss`);
    expect((await (await agentOf(owner)).request("tools/list")).status).toBe(200);

    provider.people.set(owner, { org_id, roles: [] });
    await worker.advance(10 * MINUTE);
    expect((await browser.open("/console")).location.pathname).toBe("/console/sign-in");
  });
});

describe("a provider with other habits", () => {
  test("that takes the secret only in the form, and gives no lifetime, is still asked within the hour", async () => {
    Object.assign(provider, { takesOnlyTheForm: true, reshape: (reply: any) => delete reply.expires_in });
    const sub = newPerson({ org_id: randomUUID() });
    const agent = await agentOf(sub);
    await provider.revoke(sub);
    await worker.advance(59.5 * MINUTE);
    expect((await agent.request("tools/list")).raw).toContain("The sign-in with the provider has ended");
  });

  test("that gives no new ID token can still take a role away", async () => {
    provider.reshape = (reply, type) => type === "refresh_token" && delete reply.id_token;
    const org_id = randomUUID();
    const owner = newPerson({ org_id, roles: ["admin"] });
    const { browser } = await inConsole(owner);
    await worker.advance(10 * MINUTE);
    expect((await browser.open("/console")).status).toBe(200);
    provider.people.set(owner, { org_id });
    await worker.advance(10 * MINUTE);
    expect((await browser.open("/console")).status).toBe(303);
  });

  test("that gives no refresh token keeps a person in past one route's 401, until their token expires", async () => {
    provider.reshape = (reply) => delete reply.refresh_token;
    const agent = await agentOf(newPerson({ org_id: randomUUID() }));
    api.answer(() => ({ status: 401 }));
    expect((await agent.call("get_me")).outcome).toMatchObject({ status: "failed", upstream_status: 401 });
    expect((await agent.request("tools/list")).status).toBe(200);
    await worker.advance(11 * MINUTE);
    expect((await agent.request("tools/list")).status).toBe(401);
  });
});

describe("a person's token", () => {
  test("that is rejected again just after a refresh leaves its write as sent and failed", async () => {
    const agent = await agentOf(newPerson({ org_id: randomUUID() }));
    api.answer(() => ({ status: 401 }));
    await agent.call("get_me");
    const { outcome, text } = await agent.call("refund_order", { id: "1" });
    expect([outcome.status, /nothing was sent/i.test(text), api.writes.length]).toEqual(["failed", false, 1]);
  });

  test("keeps what it read from the others' agents, and an owner undoes only what is the same record for them", async () => {
    const org_id = randomUUID();
    const [boss, member] = [newPerson({ org_id, roles: ["admin"] }), newPerson({ org_id })];
    const [theirs, mine] = [await agentOf(member), await agentOf(boss)];
    const records = new Map<string, object>();
    api.answer(({ url, method, json }) => {
      records.set(url, { name: "Private", ...records.get(url), ...(method === "PATCH" && json) });
      return { json: records.get(url) };
    });
    const rename = async (id: string) =>
      (await theirs.call("update_campaign", { id, body: { name: "New" } })).outcome.action;
    const [shared, own] = [await rename("7"), await rename("me")];
    const { outcome, raw } = await mine.call("toolweir_undo", { action: shared });
    expect([outcome.code, raw.includes("Private")]).toEqual(["policy", false]);

    const { browser } = await inConsole(boss);
    expect((await browser.open(`/console/activity/${own}`)).html).toContain("Only they can undo it");
    const seen = /name="seen" value="(\w+)"/.exec((await browser.open(`/console/activity/${shared}`)).html)![1]!;
    await browser.submit(`/console/activity/${shared}`, { seen });
    expect([...records.values()]).toEqual([{ name: "Private" }, { name: "New" }]);
    expect(await provider.holderOf(api.writes.at(-1)!.headers.authorization!.slice(7))).toBe(boss);
  });

  test("is theirs alone, while their tenant's rules and history are shared", async () => {
    const org_id = randomUUID();
    const [boss, member] = [
      newPerson({ org_id, roles: ["admin"], preferred_username: "boss" }),
      newPerson({ org_id, preferred_username: "member" }),
    ];
    const agents = [await agentOf(boss), await agentOf(member, "legacy")];
    const stranger = await agentOf(newPerson({ org_id: randomUUID() }));
    const { browser } = await inConsole(boss);
    const base = /name="base" value="(\w+)"/.exec((await browser.open("/console/strategy")).html)![1]!;
    await browser.submit("/console/strategy", {
      base,
      text: "## Guardrails\n- daily_total(refund_order.body.amount): 25",
    });

    const reads = await Promise.all(Array.from({ length: 20 }, (_, n) => agents[n % 2]!.call("get_me")));
    expect(reads.map(({ data }) => data.person)).toEqual(reads.map((_, n) => [boss, member][n % 2]));
    for (const agent of agents)
      expect((await agent.call("refund_order", { id: "1", body: { amount: 10 } })).outcome).toMatchObject({
        status: "ok",
      });
    expect(api.writes).toHaveLength(2);
    expect((await agents[1]!.call("refund_order", { id: "2", body: { amount: 10 } })).text).toContain("today's 20");
    expect((await agents[0]!.call("toolweir_history")).data.actions.map(({ by }: any) => by)).toMatchObject([
      { user: "member", app: "Notes" },
      { user: "boss", app: "Notes" },
    ]);
    expect((await stranger.call("toolweir_history")).data.actions).toEqual([]);
    const rules = await fetch(`${worker.url}/api/v1/strategy`, {
      method: "PUT",
      headers: agents[0]!.headers,
      body: "",
    });
    expect(rules.status).toBe(403);

    const files = readdirSync(worker.state, { recursive: true, encoding: "utf8" }).map((file) =>
      join(worker.state, file),
    );
    const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, "latin1"));
    const everywhere = [...stored, ...worker.logs, ...reads.map(({ raw }) => raw)].join();
    const secrets = provider.issued.flatMap(({ access_token, refresh_token }) => [access_token, refresh_token]);
    expect([CLIENT_SECRET, ...secrets].filter((secret) => everywhere.includes(secret))).toEqual([]);
  });

  test("is refreshed once for many calls, and once after a 401, which sends no write again", async () => {
    const sub = newPerson({ org_id: randomUUID() });
    const agents = [await agentOf(sub), await agentOf(sub, "legacy")];
    const before = refreshes();
    await worker.advance(10 * MINUTE);
    const results = await Promise.all(Array.from({ length: 20 }, (_, n) => agents[n % 2]!.call("get_me")));
    expect([results.map(({ data }) => data.person), refreshes() - before]).toEqual([Array(20).fill(sub), 1]);

    for (const [tool, status] of [
      ["get_me", "ok"],
      ["refund_order", "failed"],
    ] as const) {
      await worker.advance(6 * SECOND);
      await provider.forgetToken(provider.issued.at(-1).access_token);
      const { outcome, raw } = await agents[0]!.call(tool, tool === "get_me" ? {} : { id: "1" });
      expect([outcome.status, raw.includes(provider.issued.at(-1).access_token)]).toEqual([status, false]);
    }
    expect([api.writes.length, refreshes() - before]).toEqual([1, 3]);
  });

  test.each(["at its next refresh", "when the API rejects it"])(
    "ends with its grant %s, and the client signs in again",
    async (when) => {
      const sub = newPerson({ org_id: randomUUID() });
      const [agent, other] = [await agentOf(sub), await agentOf(sub)];
      await provider.revoke(sub);
      if (when === "at its next refresh") await worker.advance(10 * MINUTE);
      else expect((await agent.call("get_me")).isError).toBe(true);
      const { status, headers } = await agent.request("tools/list");
      expect([status, headers.get("www-authenticate")]).toEqual([401, expect.stringContaining("resource_metadata")]);
      expect((await agent.refresh()).error).toBe("invalid_grant");
      expect((await (await agentOf(sub)).call("get_me")).data.person).toBe(sub);
      expect((await other.refresh()).error).toBe("invalid_grant");
    },
  );

  test("ends when its holder moves to another tenant, and outlasts an outage", async () => {
    const [stays, moves] = [newPerson({ org_id: "old" }), newPerson({ org_id: "old" })];
    const [first, second] = [await agentOf(stays), await agentOf(moves)];
    provider.people.set(moves, { org_id: "new" });
    provider.isDown = true;
    await worker.advance(11 * MINUTE);
    expect((await first.call("get_me")).outcome.code).toBe("unavailable");
    expect((await first.call("status_get_me")).isError).toBe(false);
    provider.isDown = false;
    await worker.advance(6 * SECOND);
    expect([(await first.call("get_me")).data.person, (await second.request("tools/list")).status]).toEqual([
      stays,
      401,
    ]);
  });
});

describe("the provider's own JWT", () => {
  const statusOf = async (key: string, path?: string) =>
    (await (await connect(worker, { key, path })).request("tools/list")).status;

  test("from client credentials is an agent, and never goes upstream", async () => {
    const body = new URLSearchParams({ grant_type: "client_credentials", resource: AUDIENCE });
    const headers = { authorization: `Basic ${btoa(Object.values(SERVICE).join(":"))}` };
    const { access_token }: any = await (
      await fetch(`${provider.issuer}/token`, { method: "POST", headers, body })
    ).json();
    const agent = await connect(worker, { key: access_token });
    expect((await agent.call("status_refund_order", { id: "1" })).isError).toBe(false);
    expect((await agent.call("get_me")).outcome.code).toBe("credential_required");
    expect(api.seen.map((seen) => seen.headers.authorization)).toEqual(["Bearer the-operators-status-key"]);
    const exported = await fetch(`${worker.url}/admin/v1/tenants/account:services/export`, {
      headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    });
    expect(await exported.text()).toContain('"user":"nightly"');
  });

  test("is no owner whatever it claims, and gives its claims to a guard", async () => {
    const key = await provider.sign({ org_id: "acme", roles: ["admin", "guest"] });
    expect(
      (await fetch(`${worker.url}/api/v1/keys`, { method: "POST", headers: { authorization: `Bearer ${key}` } }))
        .status,
    ).toBe(403);
    expect((await visitor(worker.url).submit("/console/sign-in", { key })).status).toBe(401);
    expect((await (await newApp(worker.url)).consent(key)).status).toBe(401);
    expect((await (await connect(worker, { key })).call("status_get_me")).text).toContain("No guests, robot");
  });

  const good = () => ({
    iss: provider.issuer,
    aud: AUDIENCE,
    sub: "robot",
    org_id: "acme",
    exp: Date.now() / 1000 + 86_400,
  });
  test.each([
    ["expired", () => provider.sign({ org_id: "acme", exp: Date.now() / 1000 - 60 })],
    ["without an expiry", () => provider.sign({ org_id: "acme", exp: undefined })],
    ["not yet valid", () => provider.sign({ org_id: "acme", nbf: Date.now() / 1000 + 86_400 })],
    ["from another issuer", () => provider.sign({ org_id: "acme", iss: "https://elsewhere.example" })],
    ["for another audience", () => provider.sign({ org_id: "acme", aud: "https://api.example.com" })],
    ["an ID token", () => provider.sign({ org_id: "acme", aud: "toolweir" })],
    ["without a tenant", () => provider.sign({})],
    ["unsigned", async () => new UnsecuredJWT(good()).encode()],
    [
      "signed with the client's secret",
      () => new SignJWT(good()).setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(CLIENT_SECRET)),
    ],
    [
      "signed with another key",
      async () =>
        new SignJWT(good())
          .setProtectedHeader({ alg: "RS256", kid: "first" })
          .sign((await generateKeyPair("RS256")).privateKey),
    ],
    ["no JWT at all", async () => "some-api-key"],
  ])("that is %s gets a 401", async (_name, token) => {
    expect([await statusOf(await token()), api.seen]).toEqual([401, []]);
  });

  test("follows a rotation of keys, and is not called bad while the provider is down", async () => {
    const old = await provider.sign({ org_id: "acme" });
    expect(await statusOf(old)).toBe(200);
    await provider.rotateKey();
    await worker.advance(2 * SECOND);
    const fresh = await provider.sign({ org_id: "acme" });
    expect([await statusOf(fresh), await statusOf(old)]).toEqual([200, 401]);
    provider.isDown = true;
    await worker.advance(6 * MINUTE);
    expect(await statusOf(fresh)).toBe(503);
  });
});
