import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../../src/lib/time.ts";
import { type RemoteServer, startRemote, text } from "../../connectors/remote/server.ts";
import { signedIn } from "../../edge/oauth/visitor.ts";
import { connect } from "../../support/mcp.ts";
import { storedText } from "../../support/stored.ts";
import { type Handler, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { type Issuer, startIssuer } from "./issuer.ts";
import { issueKey, notesApi, PAGED, secured } from "./notes.ts";

const SECRET = "machine+secret/0123456789";
const APP_SECRET = "app-secret-0123456789";
const GATEWAY = "gateway-key-0123456789";

let issuer: Issuer;
let api: Upstream;
let remote: RemoteServer;
let worker: TestWorker;
let tenants = 0;
const rejectedByRemote = new Set<string | undefined>();

/** An API that takes the issuer's tokens, and repeats what it must not. */
const serveApi: Handler = async ({ url, headers }) => {
  if (url === "/own/token") return { status: 404 };
  const token = await issuer.tokenIn(headers.authorization);
  if (!token) return { status: 401, json: { message: `Bad ${headers.authorization}` } };
  const page = Number(new URL(url, api.url).searchParams.get("page"));
  const note = `Saw ${headers.authorization?.slice(7)}`;
  return {
    json: {
      who: token.accountId ?? token.clientId,
      scope: token.scope,
      note,
      items: [{ id: page, note }],
      more: page < 2,
    },
  };
};

beforeAll(async () => {
  [issuer, api] = await Promise.all([startIssuer(), startUpstream(serveApi)]);
  const echo = (_params: unknown, { seen }: any) => text(`Saw ${seen.headers.authorization.slice(7)}`);
  remote = await startRemote("modern", {
    tools: {
      look: { run: echo, annotations: { readOnlyHint: true } },
      act: { run: echo, annotations: { destructiveHint: false } },
    },
    intercept({ url, headers }) {
      if (url.includes("oauth-protected-resource"))
        return { json: { resource: remote.url, authorization_servers: [issuer.url] } };
      return !headers.authorization || rejectedByRemote.has(headers.authorization) ? { status: 401 } : undefined;
    },
  });
  const [authorizationUrl, tokenUrl] = [`${issuer.url}/auth`, `${issuer.url}/token`];
  const flows = {
    clientCredentials: { tokenUrl, scopes: {} },
    authorizationCode: { authorizationUrl, tokenUrl, scopes: {} },
  };
  const openapi = notesApi(api.url, secured({ oauth: { type: "oauth2", flows } }, { oauth: [] }));
  const oauth = { clientId: "app", clientSecret: { secret: "APP_SECRET" }, scopes: ["openid", "notes"] };
  const operator = { secret: "PAIR" };
  worker = await startWorker({
    vars: { APP_SECRET, GATEWAY, PAIR: `operator:${SECRET}` },
    config: {
      surface: "direct",
      limits: { newTenantsPerMinute: 1000 },
      connectors: [
        {
          id: "own",
          openapi,
          auth: { clientCredentials: { scopes: ["notes"] } },
          verify: { route: "GET /me", tenant: "who" },
          operations: PAGED,
        },
        { id: "paid", prefix: "paid_", openapi, credential: operator, auth: { clientCredentials: {} } },
        { id: "kept", prefix: "kept_", openapi, auth: { clientCredentials: { tokenUrl: "/own/token" } } },
        {
          id: "far",
          prefix: "far_",
          mcp: remote.url,
          trustHints: true,
          credential: operator,
          auth: { clientCredentials: { tokenUrl } },
        },
        {
          id: "crm",
          prefix: "crm_",
          openapi,
          baseUrlEnv: "CRM_URL",
          auth: [{ oauth }, { header: "X-Gateway", value: { secret: "GATEWAY" } }],
        },
        { id: "wiki", prefix: "wiki_", mcp: remote.url, trustHints: true, auth: { oauth } },
      ],
    },
  });
  const machines = ["operator", ...Array.from({ length: 20 }, (_, index) => `machine${index}`)];
  issuer.register([
    ...machines.map((client_id) => ({ client_id, client_secret: SECRET, grant_types: ["client_credentials"] })),
    {
      client_id: "app",
      client_secret: APP_SECRET,
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      redirect_uris: ["crm", "wiki"].map((id) => `${worker.url}/oauth/callback/${id}`),
    },
  ]);
});
beforeEach(() => {
  api.reset();
  issuer.granted.length = 0;
  Object.assign(issuer.state, { isDown: false, withdrawn: false, requests: 0 });
});
afterAll(async () => {
  await worker?.close();
  await Promise.all([issuer.close(), api.close(), remote.close()]);
});

let machines = 0;
const newMachine = () => connect(worker, { key: `machine${machines++}:${SECRET}` });
const newTenant = async () => connect(worker, { key: await issueKey(worker, `t${tenants++}`) });
const lastToken = () => api.last.headers.authorization!.slice(7);

/** Has the issuer forget the token last used, once a refresh is allowed again. */
async function expireToken(): Promise<void> {
  await issuer.revoke(api.last.headers.authorization);
  await worker.advance(6 * SECOND);
  api.reset();
}

describe("client credentials", () => {
  test("are exchanged once for a burst of first calls, verify included, and neither secret nor token is shown or stored", async () => {
    const agent = await newMachine();
    const calls = await Promise.all(Array.from({ length: 8 }, () => agent.call("me")));
    expect(calls.map(({ data }) => data.scope)).toEqual(Array(8).fill("notes"));
    expect(issuer.granted).toEqual(["client_credentials"]);
    const token = lastToken();
    api.answer(() => ({ status: 400, json: { message: `Neither ${SECRET} nor ${token}` } }));
    const { raw } = await agent.call("add_note", { body: { text: SECRET } });
    const said = [
      raw,
      calls[0]!.raw,
      (await agent.call("toolweir_history")).raw,
      ...worker.logs,
      await storedText(worker),
    ].join();
    for (const secret of [SECRET, token]) expect(said.includes(secret)).toBe(false);
  });

  test.each(["machine0:wrong", "nobody:secret", "no-colon"])(
    "that are wrong, as %s is, get a 401 and reach no API",
    async (key) => {
      expect((await (await connect(worker, { key })).request("tools/list")).status).toBe(401);
      expect(api.seen).toEqual([]);
    },
  );

  test("cannot be checked while the token endpoint is down, which is no 401", async () => {
    issuer.state.isDown = true;
    expect((await (await newMachine()).request("tools/list")).status).toBe(503);
  });

  test("get each tenant a token of its own, which is replaced once when it is due", async () => {
    const [first, second] = [await newTenant(), await newTenant()];
    const burst = (agent: typeof first) => Promise.all(Array.from({ length: 6 }, () => agent.call("paid_me")));
    await burst(first);
    await burst(second);
    expect([issuer.granted.length, new Set(api.seen.map(({ headers }) => headers.authorization)).size]).toEqual([2, 2]);
    await worker.advance(9.5 * MINUTE);
    expect((await burst(first)).some(({ isError }) => isError)).toBe(false);
    expect(issuer.granted).toHaveLength(3);
  });

  test("send a read again after a 401, and mask the new token", async () => {
    const agent = await newMachine();
    await agent.call("me");
    await expireToken();
    const { isError, raw } = await agent.call("me");
    expect([isError, api.seen.length, raw.includes(lastToken())]).toEqual([false, 2, false]);
  });

  test("go on from the page that got the 401", async () => {
    const agent = await newMachine();
    await agent.call("me");
    await worker.advance(6 * SECOND);
    api.reset();
    api.answer(async (seen, response) => {
      if (api.seen.length === 2) await issuer.revoke(seen.headers.authorization);
      return serveApi(seen, response);
    });
    const { data, raw } = await agent.call("list_notes");
    expect(api.seen.map(({ url }) => url)).toEqual(["/notes", "/notes?page=1", "/notes?page=1", "/notes?page=2"]);
    expect([data.items.length, raw.includes(lastToken())]).toEqual([3, false]);
  });

  test("leave a write that got a 401 for the model to repeat", async () => {
    const agent = await newMachine();
    await agent.call("me");
    await expireToken();
    const first = await agent.call("add_note", { body: { text: "a" } });
    expect([first.outcome.status, first.text, api.writes.length]).toEqual([
      "failed",
      expect.stringContaining("Call again"),
      1,
    ]);
    expect((await agent.call("add_note", { body: { text: "a" } })).outcome.status).toBe("ok");
    expect(api.writes).toHaveLength(2);
  });

  test("that are withdrawn fail the call clearly, and then get a 401", async () => {
    const agent = await newMachine();
    await agent.call("me");
    await expireToken();
    issuer.state.withdrawn = true;
    expect((await agent.call("me")).text).toContain("rejected the client id and secret");
    expect((await agent.request("tools/list")).status).toBe(401);
  });

  test("are exchanged once more, and no more, for an API that rejects every token", async () => {
    const agent = await newTenant();
    await agent.call("paid_me");
    await worker.advance(6 * SECOND);
    api.reset();
    api.answer(({ headers }) => ({ status: 401, json: { message: `Bad ${headers.authorization?.slice(7)}` } }));
    const { text, raw } = await agent.call("paid_me");
    expect([text, api.seen.length, raw.includes(lastToken())]).toEqual([expect.stringContaining("401"), 2, false]);
    await agent.call("paid_me");
    expect(issuer.granted).toHaveLength(2);
  });

  test("send no write while the token endpoint is down, and leave nothing unknown", async () => {
    const agent = await newTenant();
    issuer.state.isDown = true;
    for (const text of ["a", "b"])
      expect((await agent.call("paid_add_note", { body: { text } })).outcome).toMatchObject({
        status: "refused",
        code: "unavailable",
      });
    expect([api.seen, issuer.state.requests]).toEqual([[], 1]);
    expect((await agent.call("toolweir_history")).text).not.toContain('"unknown"');
    issuer.state.isDown = false;
    await worker.advance(6 * SECOND);
    expect((await agent.call("paid_add_note", { body: { text: "a" } })).outcome.status).toBe("ok");
  });

  test("come from the vault, go in the form where Basic is refused, and fail clearly when they are wrong", async () => {
    api.answer(({ url, text }) => {
      if (url !== "/own/token") return { json: {} };
      const isRight = new URLSearchParams(text).get("client_secret") === SECRET;
      return isRight
        ? { json: { access_token: "home-made-token", expires_in: "60" } }
        : { status: 401, json: { error: "invalid_client" } };
    });
    const agent = await newTenant();
    const store = (body: string) =>
      fetch(`${worker.url}/api/v1/credentials/kept`, {
        method: "PUT",
        headers: { authorization: `Bearer ${agent.key}` },
        body,
      });
    await store("someone:wrong");
    const wrong = await agent.call("kept_me");
    expect([wrong.outcome.code, wrong.text]).toEqual([
      "credential_required",
      expect.stringContaining("rejected the client id and secret"),
    ]);
    await store(`someone:${SECRET}`);
    expect([(await agent.call("kept_me")).isError, lastToken()]).toEqual([false, "home-made-token"]);
  });

  test("work for a remote server, whose token names it and is renewed after a 401", async () => {
    const agent = await newTenant();
    const sent = () => remote.seen.at(-1)!.headers.authorization;
    const reject = () => {
      rejectedByRemote.add(sent());
      return worker.advance(6 * SECOND);
    };
    await agent.call("far_look");
    expect((await issuer.tokenIn(sent())).aud).toBe(remote.url);
    await reject();
    const read = await agent.call("far_look");
    expect([read.isError, read.raw.includes(sent()!.slice(7))]).toEqual([false, false]);
    await reject();
    const write = await agent.callConfirmed("far_act");
    expect([write.outcome.status, write.text]).toEqual(["failed", expect.stringContaining("Call again")]);
    expect((await agent.callConfirmed("far_act")).outcome.status).toBe("ok");
  });
});

describe("a client that was registered by hand", () => {
  async function begin(connector: string, login = "ada") {
    const agent = await newTenant();
    const owner = await signedIn(worker.url, agent.key);
    const { location: start } = await owner.submit("/console/connections", { connector }, "/oauth/connect");
    return { agent, owner, start, callback: await issuer.approve(start, login) };
  }

  async function signIn(connector: string, login?: string) {
    const begun = await begin(connector, login);
    const { status, html } = await begun.owner.open(begun.callback);
    expect(status, /role="alert">(.*?)</s.exec(html)?.[1]).toBe(303);
    return begun;
  }

  test("signs each tenant in to a REST API, with PKCE, state and a callback of its own", async () => {
    const stranger = await (await newTenant()).call("crm_me");
    expect([stranger.outcome.code, stranger.text]).toEqual(["credential_required", expect.stringContaining("sign in")]);
    const [ada, bo] = [await signIn("crm", "ada"), await signIn("crm", "bo")];
    expect(Object.fromEntries(ada.start.searchParams)).toMatchObject({
      code_challenge_method: "S256",
      state: expect.any(String),
      redirect_uri: `${worker.url}/oauth/callback/crm`,
    });
    expect([(await ada.agent.call("crm_me")).data.who, (await bo.agent.call("crm_me")).data.who]).toEqual([
      "ada",
      "bo",
    ]);
    expect(api.last.headers["x-gateway"]).toBe(GATEWAY);
    expect((await ada.owner.open(ada.callback)).status).toBe(400);
  });

  test("refreshes once after a 401, and keeps sending the other credentials", async () => {
    const { agent } = await signIn("crm");
    await agent.call("crm_me");
    await expireToken();
    const calls = await Promise.all(Array.from({ length: 5 }, () => agent.call("crm_me")));
    expect(calls.map(({ data, raw }) => [data.who, raw.includes(lastToken())])).toEqual(Array(5).fill(["ada", false]));
    expect([issuer.granted, api.last.headers["x-gateway"]]).toEqual([["authorization_code", "refresh_token"], GATEWAY]);
  });

  test.each(["/oauth/callback", "/oauth/callback/wiki"])("redeems no code that comes back at %s", async (path) => {
    const { owner, callback } = await begin("crm");
    expect((await owner.open(path + callback.search)).status).toBe(502);
    expect(issuer.state.requests).toBe(0);
  });

  test("finds a remote server's issuer by discovery, and checks iss", async () => {
    const { agent } = await signIn("wiki");
    expect((await agent.call("wiki_look")).isError).toBe(false);
    expect(await issuer.tokenIn(remote.seen.at(-1)!.headers.authorization)).toMatchObject({ accountId: "ada" });
    const { owner, callback } = await begin("wiki");
    callback.searchParams.set("iss", api.url);
    expect((await owner.open(callback)).status).toBe(502);
  });

  test("keeps a sign-in through a wrong client secret, and sends its token to no other upstream", async () => {
    const { agent } = await signIn("crm");
    const vars = { APP_SECRET, GATEWAY, PAIR: `operator:${SECRET}` };
    await worker.restart({ vars: { ...vars, CRM_URL: `${api.url}/other` } });
    expect([(await agent.call("crm_me")).outcome.code, api.seen]).toEqual(["credential_required", []]);
    await worker.restart({ vars: { ...vars, APP_SECRET: "mistyped" } });
    await worker.advance(11 * MINUTE);
    expect((await agent.call("crm_me")).outcome.code).toBe("unavailable");
    await worker.restart({ vars });
    await worker.advance(6 * SECOND);
    expect((await agent.call("crm_me")).data.who).toBe("ada");
  });
});
