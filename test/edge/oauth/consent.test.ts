import { describe, expect, test } from "vitest";
import { connect } from "../../support/mcp.ts";
import { shopConfig } from "../../support/shop.ts";
import { newApp, REDIRECT, register } from "./app.ts";
import { admin, app, grantIds, json, key, listWith, REGISTRATIONS, upstream, useOAuth, worker } from "./fixture.ts";
import { signedIn, visitor } from "./visitor.ts";

useOAuth();

test("a grant has a strategy of its own, from the consent page on and through a refresh", async () => {
  const names = async (token: string) => (await listWith(token)).result.tools.map(({ name }: any) => name);
  const typo = await app.consent(key, { strategy: "## Guardrails\r\n- allowed_operations: get_mee" });
  expect([typo.status, await grantIds()]).toEqual([400, []]);
  expect(typo.html).toContain("Did you mean get_me?");

  const first = await app.tokensFor(key, { strategy: "## Guardrails\r\n- allowed_operations: get_me" });
  const { access_token } = await app.refresh(first.refresh_token);
  expect(await names(access_token)).not.toContain("ping");
  expect((await (await connect(worker, { key: access_token })).call("ping")).outcome.code).toBe("policy");

  const path = `${worker.url}/api/v1/keys/${(await grantIds())[0]}/strategy`;
  const headers = { authorization: `Bearer ${key}` };
  expect((await fetch(path, { method: "PUT", headers, body: "" })).status).toBe(200);
  expect(await names(access_token)).toContain("ping");
});

test("a consent that is sent twice lists the app once, and gives one code", async () => {
  const person = visitor(worker.url);
  const { html } = await person.open(app.authorizeUrl());
  const hidden = [...html.matchAll(/type="hidden" name="(\w+)" value="(\w+)"/g)].map(([, name, value]) => [
    name,
    value,
  ]);
  const body = new URLSearchParams({ ...Object.fromEntries(hidden), key, decision: "allow", access: "write" });
  const allow = async () =>
    (await person.open(app.authorizeUrl(), { method: "POST", body })).location.searchParams.get("code")!;
  const codes = [...(await Promise.all([allow(), allow()])), await allow()];
  expect([new Set(codes).size, (await app.exchange(codes[0]!)).status]).toEqual([1, 200]);
  const ids = await grantIds();
  const asked = await (await signedIn(worker.url, key)).open(`/console/connections?revoke=${ids[0]}`);
  expect([ids.length, asked.html]).toEqual([1, expect.stringMatching(/Revoke this app\?.*Notes.*"revoke_grant"/s)]);
});

describe("discovery and registration", () => {
  test("the 401 leads to the resource's metadata, and that to the issuer's", async () => {
    const { status, headers } = await listWith(null);
    expect(status).toBe(401);
    const resource = await json(/resource_metadata="(.+?)"/.exec(headers.get("www-authenticate")!)![1]!);
    expect(resource).toMatchObject({ resource: `${worker.url}/mcp`, authorization_servers: [worker.url] });
    expect(await json("/.well-known/oauth-protected-resource")).toEqual(resource);
    expect(await json("/.well-known/oauth-authorization-server")).toMatchObject({
      issuer: worker.url,
      code_challenge_methods_supported: ["S256"],
      client_id_metadata_document_supported: true,
      authorization_response_iss_parameter_supported: true,
    });
  });

  test("a client in a browser may call the endpoints, and may not read the consent page", async () => {
    const headers = { origin: "https://app.example" };
    const preflight = await fetch(`${worker.url}/oauth/token`, { method: "OPTIONS", headers });
    expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([204, "*"]);
    expect((await register(worker.url, {}, headers)).headers.get("access-control-allow-origin")).toBe("*");
    expect(
      (await visitor(worker.url).open(app.authorizeUrl(), { headers })).headers.has("access-control-allow-origin"),
    ).toBe(false);
  });

  test.each([
    ["a remote http redirect", { redirect_uris: ["http://app.example/callback"] }, 400],
    ["a script as its redirect", { redirect_uris: ["javascript:void(0)"] }, 400],
    ["no redirect", { redirect_uris: [] }, 400],
    ["too much to store", { client_name: "x".repeat(9000) }, 413],
  ])("registration refuses %s", async (_, metadata, expected) => {
    const { status, json } = await register(worker.url, metadata);
    expect([status, json.client_id, typeof json.error]).toEqual([expected, undefined, "string"]);
  });

  test("registration is rationed by address", async () => {
    const from = (address: string) => register(worker.url, { redirect_uris: [] }, { "cf-connecting-ip": address });
    await Promise.all(Array.from({ length: REGISTRATIONS }, () => from("192.0.2.1")));
    const over = await from("192.0.2.1");
    expect([over.status, over.headers.has("retry-after")]).toEqual([429, true]);
    expect((await from("192.0.2.2")).status).toBe(400);
  });
});

describe("the consent page", () => {
  test("names the client as plain text, and where access goes, and cannot be framed", async () => {
    const odd = await newApp(worker.url, {
      client_name: "<img src=x>\u202eNotes",
      logo_uri: "https://app.example/logo.png",
    });
    const { html, headers } = await visitor(worker.url).open(odd.authorizeUrl());
    expect(html).toContain("&lt;img src=x&gt;\\u202eNotes");
    expect(html).toContain("<strong>app.example</strong>");
    expect(html).not.toContain("logo.png");
    expect(headers.get("x-frame-options")).toBe("DENY");
    expect(headers.get("content-security-policy")).toMatch(
      /form-action 'self' https:\/\/app\.example;.*frame-ancestors 'none'/,
    );
  });

  test("allowing returns a code with state and iss, and denying returns none", async () => {
    const { location } = await app.consent(key);
    expect(location.origin + location.pathname).toBe(REDIRECT);
    expect(Object.fromEntries(location.searchParams)).toEqual({
      code: expect.stringMatching(/^tw_oauth/),
      state: "s1",
      iss: worker.url,
    });
    const denied = await app.consent("", { decision: "deny" });
    expect(Object.fromEntries(denied.location.searchParams)).toEqual({
      error: "access_denied",
      state: "s1",
      iss: worker.url,
    });
  });

  test("a form without this browser's token, or from another site, grants nothing", async () => {
    const person = visitor(worker.url);
    const csrf = /name="csrf" value="(\w+)"/.exec((await person.open(app.authorizeUrl())).html)![1]!;
    const post = { method: "POST", body: new URLSearchParams({ csrf, key, decision: "allow" }) };
    expect((await visitor(worker.url).open(app.authorizeUrl(), post)).status).toBe(403);
    expect(
      (await person.open(app.authorizeUrl(), { ...post, headers: { origin: "https://app.example" } })).status,
    ).toBe(403);
    expect(await grantIds()).toEqual([]);
  });

  test("a key that the upstream rejects is asked for again, and is not shown", async () => {
    const { status, html } = await app.consent("mistyped-key", { access: "read" });
    expect(status).toBe(401);
    expect(html).toMatch(/rejected this key.*value="read" checked/s);
    expect(html).not.toContain("mistyped-key");
  });

  test("an issued owner key consents, and neither an agent key nor a token does", async () => {
    const { access_token } = await app.tokensFor(key);
    const issue = async (role: string) => /tw_[\w-]+/.exec(await admin("POST", "/keys", { role }))![0];
    const byOwner = await app.tokensFor(await issue("owner"));
    await (await connect(worker, { key: byOwner.access_token })).call("list_campaigns");
    expect(upstream.last).toMatchObject({ url: "/campaigns", headers: { authorization: `Bearer ${key}` } });
    expect((await app.consent(await issue("agent"))).status).toBe(403);
    expect((await app.consent(access_token)).status).toBe(401);
  });

  test.each([
    ["a wrong redirect URI", { redirect_uri: "https://other.example/callback" }, "Invalid redirect URI"],
    ["a longer redirect URI", { redirect_uri: `${REDIRECT}/more` }, "Invalid redirect URI"],
    ["an unknown client", { client_id: "nobody" }, "Invalid client_id"],
    ["an endless client id", { client_id: "é".repeat(300) }, "too long"],
    ["no PKCE", { code_challenge: undefined, code_challenge_method: undefined }, "PKCE"],
    ["plain PKCE", { code_challenge_method: "plain" }, "Return to app.example"],
    ["another resource", { resource: "https://other.example/mcp" }, "Return to app.example"],
  ])("%s is explained, and never redirected, even with a good key", async (_, query, said) => {
    const person = visitor(worker.url);
    const posted = await person.submit(app.authorizeUrl(), { key, decision: "allow" }, app.authorizeUrl(query));
    for (const { status, headers, html } of [await person.open(app.authorizeUrl(query)), posted]) {
      expect([status, headers.get("location"), headers.get("refresh")]).toEqual([400, null, null]);
      expect(html).toContain(said);
    }
  });

  test("a client with a secret needs PKCE too, and one on this computer is told so", async () => {
    const redirect_uri = "http://127.0.0.1:9/callback";
    const local = await newApp(worker.url, {
      token_endpoint_auth_method: "client_secret_post",
      redirect_uris: [redirect_uri],
    });
    const person = visitor(worker.url);
    expect((await person.open(local.authorizeUrl({ redirect_uri }))).html).toContain("a program on your computer");
    const { location } = await person.open(
      local.authorizeUrl({ redirect_uri, code_challenge: undefined, code_challenge_method: undefined }),
    );
    expect(location.searchParams.get("error_description")).toBe("PKCE is required");
  });
});

test("without `verify`, a key that anyone could invent cannot consent", async () => {
  await worker.restart({ config: shopConfig(upstream.url, {}, { oauth: true }) });
  const { status, html } = await app.consent(key);
  expect([status, html]).toEqual([403, expect.stringContaining("does not set `verify`")]);
});
