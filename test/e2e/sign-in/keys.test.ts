// An API whose keys have roles, expire, and are not all as wide as each other.

import { randomUUID } from "node:crypto";
import { UnsecuredJWT } from "jose";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { http } from "../../edge/auth/support.ts";
import { newApp } from "../../edge/oauth/app.ts";
import { signedIn, visitor } from "../../edge/oauth/visitor.ts";
import { connect, GENERATIONS } from "../../support/mcp.ts";
import { shopConfig } from "../../support/shop.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";

const keys = new Map<string, object>();
let account: string;
let api: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  api = await startUpstream(({ headers }) => {
    const json = keys.get(headers.authorization?.replace("Bearer ", "") ?? "");
    return json ? { json } : { status: 401, json: { message: "Bad key" } };
  });
  const verify = { route: "GET /me", tenant: "account", owner: "contains(roles, 'admin')" };
  worker = await startWorker({ config: shopConfig(api.url, { verify }, { oauth: true }) });
});
beforeEach(() => {
  account = randomUUID();
});
afterAll(() => Promise.all([worker?.close(), api?.close()]));

function newKey(roles: string[] | undefined = ["admin"], key: string = `sk-${randomUUID()}`): string {
  keys.set(key, { account, roles });
  return key;
}

const issue = async (key: string) => (await http(worker, "POST /api/v1/keys", key)).text.trim();
const allow = async (key: string) => (await (await newApp(worker.url)).tokensFor(key)).access_token;
const statusOf = async (key: string) => (await (await connect(worker, { key })).request("tools/list")).status;

/** The key that reaches the API when this one is used. */
async function sentFor(key: string): Promise<string> {
  await (await connect(worker, { key })).call("ping", { body: { id: randomUUID() } });
  return api.last.headers.authorization!.replace("Bearer ", "");
}

test("a key that verify.owner turns down calls tools and allows an app, and changes nothing else", async () => {
  const owner = newKey();
  for (const member of [newKey(["member"]), newKey(null as any)]) {
    expect([await sentFor(member), await sentFor(await allow(member))]).toEqual([member, member]);
    for (const route of ["PUT /api/v1/strategy", "POST /api/v1/keys", "GET /api/v1/history"])
      expect((await http(worker, route, member)).status).toBe(403);
    expect((await visitor(worker.url).submit("/console/sign-in", { key: member })).status).toBe(403);
  }
  expect((await http(worker, "GET /api/v1/history", owner)).text.trim().split("\n")).toHaveLength(4);
  expect((await http(worker, "DELETE /api/v1/credentials/shop", owner)).text).toBe("None was stored.\n");
});

test("a key or an app that is made with another API key keeps that one, and replaces nothing", async () => {
  const [first, narrow, rotated] = [newKey(), newKey(), newKey()];
  const agents = [await issue(first), await allow(first), await issue(narrow), await allow(narrow)];
  const sent = async () => {
    const all = [];
    for (const agent of agents) all.push(await sentFor(agent));
    return all;
  };
  expect(await sent()).toEqual([first, first, narrow, narrow]);
  await http(worker, "PUT /api/v1/credentials/shop", rotated, rotated);
  expect(await sent()).toEqual([rotated, rotated, narrow, narrow]);
});

test("a key that has just stopped working issues nothing, allows nothing and changes no rule", async () => {
  for (const attempt of ["keys", "strategy", "consent", "console"]) {
    const key = newKey();
    const browser = await signedIn(worker.url, key);
    keys.delete(key);
    if (attempt === "consent") expect((await (await newApp(worker.url)).consent(key)).status).toBe(401);
    else if (attempt === "console")
      expect((await browser.submit("/console/connections", { do: "issue" })).location.pathname).toBe(
        "/console/sign-in",
      );
    else
      expect((await http(worker, attempt === "keys" ? "POST /api/v1/keys" : "PUT /api/v1/strategy", key)).status).toBe(
        401,
      );
  }
  expect((await http(worker, "GET /api/v1/history?events=true", newKey())).text).toBe("");
});

test("a change that the API is too ill to vouch for is refused, and the same key can still call and freeze", async () => {
  const key = newKey();
  expect(await statusOf(key)).toBe(200);
  api.answer(() => ({ status: 500 }));
  onTestFinished(api.reset);
  const statuses = [];
  for (const route of ["POST /api/v1/keys", "PUT /api/v1/freeze", "DELETE /api/v1/freeze", "GET /api/v1/history"])
    statuses.push((await http(worker, route, key)).status);
  expect([statuses, await statusOf(key)]).toEqual([[503, 200, 503, 200], 200]);
});

test.each(GENERATIONS)("a key is forgotten once a call finds it rejected (%s)", async (generation) => {
  const key = newKey();
  const client = await connect(worker, { key, generation });
  await client.tools();
  keys.delete(key);
  expect((await client.call("get_campaign", { id: "1" })).outcome.upstream_status).toBe(401);
  expect((await http(worker, "GET /api/v1/history", key)).status).toBe(401);
});

test("a JWT is not remembered past its own expiry", async () => {
  const key = newKey(["admin"], new UnsecuredJWT({ exp: Date.now() / 1000 + 60 }).encode());
  expect(await statusOf(key)).toBe(200);
  keys.delete(key);
  await worker.advance(61_000);
  expect(await statusOf(key)).toBe(401);
});

test.each(["cursor://anysphere.cursor-mcp/oauth/callback", "com.example.notes:/callback"])(
  "an app signs in at %s",
  async (redirect_uri) => {
    const app = await newApp(worker.url, { redirect_uris: [redirect_uri] });
    const { html } = await visitor(worker.url).open(app.authorizeUrl({ redirect_uri }));
    expect(html).toContain(`The app that opens <strong>${new URL(redirect_uri).protocol}</strong> links`);
    const { location } = await app.consent(newKey(), {}, { redirect_uri });
    expect(location.href.split("?")[0]).toBe(redirect_uri);
    const { access_token } = await app.exchange(location.searchParams.get("code")!, { redirect_uri });
    expect(await statusOf(access_token)).toBe(200);
  },
);

test.each([
  "javascript:alert(1)",
  " JavaScript:alert(1)",
  "data:text/html,x",
  "file:///x",
  "view-source:https://app.example/",
  "ftp://localhost/x",
  "http://app.example/x",
])("no code or error goes to %s", async (redirect_uri) => {
  const app = await newApp(worker.url, { redirect_uris: [redirect_uri] });
  for (const more of [{}, { response_type: "token" }]) {
    const { status, html, location } = await app.consent(newKey(), {}, { redirect_uri, ...more });
    expect([status >= 400, location.href, html.includes(`href="${redirect_uri.trim()}`)]).toEqual([
      true,
      "about:blank",
      false,
    ]);
  }
});
