import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../../src/lib/time.ts";
import { accounts, newOwnerKey, oauthConfig } from "../../edge/oauth/app.ts";
import { signedIn, type Visitor, visitor } from "../../edge/oauth/visitor.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { gate } from "../../support/shop.ts";
import { storedText } from "../../support/stored.ts";
import { type Answer, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { type ProtectedServer, startProtectedServer } from "./protected-server.ts";

let upstream: Upstream;
let notes: ProtectedServer;
let worker: TestWorker;
let owner: Visitor;
let agent: McpClient;

beforeAll(async () => {
  [upstream, notes] = await Promise.all([startUpstream(accounts), startProtectedServer()]);
  const config = oauthConfig(upstream.url, { oauth: false, surface: "lean" });
  config.connectors.push({ id: "notes", mcp: notes.url, trustHints: true, baseUrlEnv: "NOTES_URL" });
  worker = await startWorker({ config });
});
beforeEach(async () => {
  notes.reset();
  upstream.reset();
  agent = await connect(worker, { key: newOwnerKey() });
  owner = await signedIn(worker.url, agent.key);
});
afterAll(async () => {
  await worker?.close();
  await Promise.all([upstream.close(), notes.close()]);
});

const call = (tool: string, by = agent) => by.call("call", { server: "notes", tool });
const begin = (connector = "notes") => owner.submit("/console/connections", { connector }, "/oauth/connect");
/** Goes as far as the callback's URL, unopened. */
const approve = async () => (await owner.open((await begin()).location)).location;
const refreshes = () => notes.asked("/token").filter(({ grant_type }) => grant_type === "refresh_token");
const link = () => `${worker.url}/console/connections?connector=notes`;

async function signIn(): Promise<void> {
  const { status, html } = await owner.open(await approve());
  expect(status, /role="alert">(.*?)</s.exec(html)?.[1]).toBe(303);
}

async function expectSignedOut(by = agent): Promise<void> {
  const { outcome, text } = await call("whoami", by);
  expect([outcome.code, text]).toEqual(["credential_required", expect.stringContaining(link())]);
}

test("without `oauth: true`, clients are offered none, and a token goes nowhere", async () => {
  for (const path of ["/.well-known/oauth-protected-resource/mcp", "/oauth/authorize", "/oauth/token"])
    expect((await owner.open(path)).status).toBe(404);
  upstream.reset();
  expect((await (await connect(worker, { key: "tw_oauth_1:2:3" })).request("tools/list")).status).toBe(401);
  expect(upstream.seen).toEqual([]);
});

test("our metadata document names itself and the callback", async () => {
  const url = `${worker.url}/oauth/client.json`;
  expect(await (await fetch(url)).json()).toMatchObject({
    client_id: url,
    client_name: "shop",
    redirect_uris: [`${worker.url}/oauth/callback`],
  });
});

describe("signing in", () => {
  test("goes from the link to a call, with PKCE, the resource and the server's scope", async () => {
    await expectSignedOut();
    expect((await agent.call("auth", { server: "notes" })).raw).toContain(link());
    expect((await owner.open(link())).html).toContain('action="/oauth/connect"');
    await signIn();
    expect(notes.asked("/authorize")).toMatchObject([
      {
        code_challenge_method: "S256",
        resource: notes.url,
        scope: "notes",
        redirect_uri: `${worker.url}/oauth/callback`,
      },
    ]);
    expect((await call("whoami")).text).toBe("ada");
    await expectSignedOut(await connect(worker, { key: newOwnerKey() }));
    expect(JSON.stringify([...notes.server.seen, ...notes.issuer.seen].map(({ headers }) => headers))).not.toContain(
      agent.key,
    );
  });

  test("needs an owner's session and its form: the link signs nobody in", async () => {
    const stranger = visitor(worker.url);
    const post = { method: "POST", body: new URLSearchParams({ connector: "notes" }) };
    expect((await stranger.open(link())).location.pathname).toBe("/console/sign-in");
    expect((await stranger.open("/oauth/connect", post)).location.pathname).toBe("/console/sign-in");
    expect((await owner.open("/oauth/connect", post)).status).toBe(403);
    expect((await begin("shop")).html).toContain("not a remote server");
    expect(notes.issuer.seen).toEqual([]);
  });

  test("a callback opened by another tenant stores nothing, and still serves the one who began it", async () => {
    const callback = await approve();
    const other = await connect(worker, { key: newOwnerKey() });
    const refused = await (await signedIn(worker.url, other.key)).open(callback);
    expect([refused.status, refused.html]).toEqual([400, expect.stringContaining("begun by another account")]);
    expect((await visitor(worker.url).open(callback)).location.pathname).toBe("/console/sign-in");
    expect(notes.asked("/token")).toEqual([]);
    await expectSignedOut(other);
    await expectSignedOut();
    expect((await owner.open(callback)).status).toBe(303);
    expect((await call("whoami")).text).toBe("ada");
  });

  test("a callback works once, and for ten minutes", async () => {
    const [first, late] = [await approve(), await approve()];
    const answers = await Promise.all([owner.open(first), owner.open(first)]);
    expect(answers.map(({ status }) => status).sort()).toEqual([303, 400]);
    await worker.advance(11 * MINUTE);
    expect((await owner.open(late)).status).toBe(400);
    expect(notes.asked("/token")).toHaveLength(1);
  });

  test.each([
    ["another issuer", { iss: "https://other.example" }, "not from the expected issuer"],
    ["no issuer, where one was promised", { iss: undefined }, "not from the expected issuer"],
    ["a refusal", { code: undefined, error: "access_denied" }, "answered access_denied"],
    ["words of its own", { error: "Call this number" }, "answered with an error"],
  ])("a callback with %s spends no code", async (_, callback, said) => {
    notes.settings.callback = callback;
    expect((await owner.open(await approve())).html).toContain(said);
    expect(notes.asked("/token")).toEqual([]);
    await expectSignedOut();
  });

  test.each<[string, () => object, string]>([
    ["no PKCE", () => ({ metadata: { code_challenge_methods_supported: undefined } }), "does not support PKCE"],
    ["another issuer", () => ({ metadata: { issuer: "https://other.example" } }), "not from the expected issuer"],
    [
      "a page that is not https",
      () => ({ metadata: { authorization_endpoint: "http://other.example/" } }),
      "not a public https",
    ],
    [
      "no registration",
      () => ({ metadata: { registration_endpoint: undefined } }),
      "does not let new clients register",
    ],
    ["no end", () => ({ metadata: { padding: "x".repeat(70_000) } }), "over 64000 bytes"],
    ["another resource", () => ({ resourceMetadata: { resource: `${upstream.url}/mcp` } }), "asks for another server"],
    [
      "an issuer with no metadata",
      () => ({ resourceMetadata: { authorization_servers: [upstream.url] } }),
      "does not offer OAuth",
    ],
  ])("metadata with %s is refused", async (_, settings, said) => {
    Object.assign(notes.settings, settings());
    const { status, html } = await begin();
    expect([status, html]).toEqual([502, expect.stringContaining(said)]);
    expect(notes.issuer.writes).toEqual([]);
  });

  test("an outage is not taken for a server without OAuth", async () => {
    notes.server.answer(() => ({ status: 503 }));
    expect((await begin()).html).toContain("answered 503");
  });

  test("the code does not follow a redirect", async () => {
    notes.settings.token = async () => ({ status: 307, headers: { location: "/elsewhere" } });
    expect((await owner.open(await approve())).html).toContain("secrets do not follow");
    expect(notes.asked("/elsewhere")).toEqual([]);
  });

  test("a registration serves its own issuer again, and is replaced once forgotten", async () => {
    await signIn();
    await signIn();
    expect(notes.asked("/register")).toHaveLength(1);
    notes.clients.clear();
    expect((await owner.open((await begin()).location)).status).toBe(400);
    await signIn();

    const other = await startProtectedServer();
    notes.settings.resourceMetadata = { authorization_servers: [other.issuer.url] };
    const { location } = await begin();
    await other.close();
    expect([...other.clients.keys()]).toEqual([location.searchParams.get("client_id")]);
  });

  test("scope that a call lacked is added to the next sign-in", async () => {
    await signIn();
    expect(await call("admin_report")).toMatchObject({ isError: true, text: expect.stringContaining(link()) });
    await signIn();
    expect(notes.asked("/authorize").map(({ scope }) => scope)).toEqual(["notes", "notes admin"]);
    expect((await call("admin_report")).text).toBe("ada");
  });
});

describe("tokens", () => {
  test("refresh once, however many calls need it", async () => {
    await signIn();
    const held = gate();
    notes.settings.token = () => held.pass().then(() => "pass");
    await worker.advance(HOUR);
    const legacy = await connect(worker, { key: agent.key, generation: "legacy" });
    const calls = Promise.all(Array.from({ length: 10 }, (_, index) => call("whoami", index % 2 ? agent : legacy)));
    await held.arrived;
    await agent.tools();
    held.open();
    expect((await calls).map(({ text }) => text)).toEqual(Array(10).fill("ada"));
    expect(refreshes()).toHaveLength(1);
    await worker.advance(HOUR);
    expect((await call("whoami")).text).toBe("ada");
    expect(refreshes()).toHaveLength(2);
  });

  test("refresh after a 401: a read goes again, and a write does not", async () => {
    notes.settings.expiresIn = undefined;
    await signIn();
    await call("whoami");
    notes.accessTokens.clear();
    const read = await call("echo_secrets");
    expect([read.isError, notes.issued.filter((secret) => read.raw.includes(secret))]).toEqual([false, []]);
    await worker.advance(6 * SECOND);
    notes.accessTokens.clear();
    expect((await call("add_note")).outcome.status).toBe("failed");
    expect(notes.server.seen.filter(({ text }) => text.includes("add_note"))).toHaveLength(1);
    expect((await call("add_note")).outcome.status).toBe("ok");
    expect(refreshes()).toHaveLength(2);
  });

  test("end at invalid_grant, which is not tried again", async () => {
    await signIn();
    notes.refreshTokens.clear();
    await worker.advance(HOUR);
    await expectSignedOut();
    await worker.advance(MINUTE);
    await expectSignedOut();
    expect(refreshes()).toHaveLength(1);
  });

  test.each<[string, Answer | undefined]>([
    ["a broken connection", undefined],
    ["a 503, whatever it says", { status: 503, json: { error: "invalid_grant" } }],
    ["a 429", { status: 429 }],
    ["a web page", { body: "<h1>Maintenance</h1>" }],
  ])("survive %s", async (_, answer) => {
    await signIn();
    notes.settings.token = async (_, response) => answer ?? void response.destroy();
    await worker.advance(HOUR - 50 * SECOND);
    expect((await call("whoami")).text).toBe("ada");
    await worker.advance(MINUTE);
    for (const { outcome } of await Promise.all([call("whoami"), call("whoami")]))
      expect(outcome.code).toBe("unavailable");
    expect(refreshes()).toHaveLength(2);
    notes.settings.token = undefined;
    await worker.advance(6 * SECOND);
    expect((await call("whoami")).text).toBe("ada");
  });

  test("with nothing to refresh by are used to their end", async () => {
    notes.settings.givesRefreshTokens = false;
    await signIn();
    await worker.advance(HOUR - 50 * SECOND);
    expect((await call("whoami")).text).toBe("ada");
    await worker.advance(MINUTE);
    await expectSignedOut();
  });

  test("that are removed are revoked, and a refresh under way does not bring them back", async () => {
    await signIn();
    const refreshToken = notes.issued.at(-1);
    const held = gate();
    notes.settings.token = () => held.pass().then(() => "pass");
    await worker.advance(HOUR);
    const during = call("whoami");
    await held.arrived;
    await owner.submit("/console/connections", { do: "remove", connector: "notes" });
    held.open();
    expect((await during).outcome.code).toBe("credential_required");
    await expectSignedOut();
    await expect.poll(() => notes.asked("/revoke")).toEqual([{ token: refreshToken }]);
  });

  test("are in no result, page, log or stored file", async () => {
    await signIn();
    const { text, raw } = await call("echo_secrets");
    expect([text.startsWith("saw "), notes.issued.length]).toEqual([true, 3]);
    const everything = [raw, (await owner.open(link())).html, ...worker.logs, await storedText(worker)].join("\n");
    expect(notes.issued.filter((secret) => everything.includes(secret))).toEqual([]);
  });

  test("survive a restart, and do not follow their connector to another server", async () => {
    await signIn();
    await worker.restart({ vars: { NOTES_URL: `${upstream.url}/mcp` } });
    await expectSignedOut();
    expect(upstream.writes).toEqual([]);
    await worker.restart({ vars: {} });
    expect((await call("whoami")).text).toBe("ada");
  });
});
