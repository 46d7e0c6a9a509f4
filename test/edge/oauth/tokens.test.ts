import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../src/lib/time.ts";
import { connect, GENERATIONS } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { storedText } from "../../support/stored.ts";
import { newApp, newOwnerKey } from "./app.ts";
import { admin, app, grantIds, key, listWith, statusWith, upstream, useOAuth, worker } from "./fixture.ts";
import { signedIn } from "./visitor.ts";

useOAuth();

describe("a token", () => {
  test.each(GENERATIONS)("reaches the key's tenant, and only the key goes upstream (%s)", async (generation) => {
    const { access_token } = await app.tokensFor(key);
    await setRules(worker, key, "blocked_operations: pause_campaign");
    const client = await connect(worker, { key: access_token, generation });
    expect((await client.call("pause_campaign", { id: "1" })).outcome.code).toBe("policy");
    const { action } = (await client.call("ping", { body: {} })).outcome;
    expect(upstream.last.headers.authorization).toBe(`Bearer ${key}`);
    expect(JSON.stringify(upstream.seen.map(({ url, headers, text }) => [url, headers, text]))).not.toContain("tw_");
    for (const options of [{ key }, { key: null, path: `/${key}/mcp` }])
      expect((await (await connect(worker, options)).call("toolweir_history")).text).toContain(action);
  });

  test("is an agent's, and travels only as a bearer token", async () => {
    const { access_token, refresh_token } = await app.tokensFor(key);
    const strategy = await fetch(`${worker.url}/api/v1/strategy`, {
      headers: { authorization: `Bearer ${access_token}` },
    });
    expect(strategy.status).toBe(403);
    expect(
      (await (await connect(worker, { key: null, path: `/${access_token}/mcp` })).request("tools/list")).status,
    ).toBe(401);
    expect(await statusWith(refresh_token)).toBe(401);
  });

  test("and the key are neither stored nor logged in clear", async () => {
    const { access_token, refresh_token } = await app.tokensFor(key);
    await (await connect(worker, { key: access_token })).call("ping", { body: {} });
    const kept = (await storedText(worker)) + worker.logs.join("\n");
    expect(kept).toContain(access_token.split(":")[0]);
    for (const secret of [key, access_token.split(":")[2], refresh_token.split(":")[2]])
      expect(kept.includes(secret)).toBe(false);
  });

  test.each([
    ["the owner chose it", () => app.tokensFor(key, { access: "read" })],
    ["the client asked for no more", () => app.tokensFor(key, { access: "write" }, { scope: "read" })],
    ["a refresh narrowed it", async () => app.refresh((await app.tokensFor(key)).refresh_token, { scope: "read" })],
    [
      "a refresh asked for more",
      async () => app.refresh((await app.tokensFor(key, { access: "read" })).refresh_token, { scope: "read write" }),
    ],
  ])("is read-only when %s", async (_, obtain) => {
    const { access_token, scope } = await obtain();
    expect(scope).toBe("read");
    const client = await connect(worker, { key: access_token });
    expect((await client.tools()).map(({ name }) => name)).not.toContain("ping");
    expect((await client.call("ping", { body: {} })).text).toContain("read-only");
    expect((await client.call("list_campaigns")).isError).toBe(false);
    expect(upstream.writes).toEqual([]);
  });

  test("keeps the header that chose its account, whatever the client sends", async () => {
    const { access_token } = await app.tokensFor(key, { "header:X-Workspace": "blue" });
    for (const headers of [{}, { "x-workspace": "red" }] as Record<string, string>[]) {
      await (await connect(worker, { key: access_token, headers })).call("list_campaigns");
      expect(upstream.last).toMatchObject({ url: "/campaigns", headers: { "x-workspace": "blue" } });
    }
  });

  test("is for one audience: the same Worker refuses it under another name", async () => {
    const elsewhere = worker.url.replace("127.0.0.1", "localhost");
    const other = await newApp(elsewhere);
    const { access_token } = await other.tokensFor(key);
    upstream.reset();
    expect(await statusWith(access_token)).toBe(401);
    expect(upstream.seen).toEqual([]);
    expect(await statusWith(access_token, elsewhere)).toBe(200);
    expect((await other.exchange(await other.codeFor(key), { resource: undefined }, worker.url)).status).toBe(400);
  });

  test.each(["/mcp/", "/", "/mcp?readonly=true"])("may be asked for by the URL as it was typed: %s", async (path) => {
    const resource = worker.url + path;
    const tokens = await app.exchange(await app.codeFor(key, {}, { resource }), { resource });
    expect([tokens.resource, await statusWith(tokens.access_token)]).toEqual([`${worker.url}/mcp`, 200]);
  });

  test.each(["tw_oauth", "tw_oauth_1:2:3", `tw_oauth_${"x".repeat(600)}:2:3`])(
    "that we never issued stays here: %#",
    async (token) => {
      expect(await statusWith(token)).toBe(401);
      expect(upstream.seen).toEqual([]);
    },
  );
});

describe("a code", () => {
  test.each([
    ["a wrong verifier", { code_verifier: "x".repeat(50) }, "invalid_grant"],
    ["no verifier", { code_verifier: undefined }, "invalid_request"],
    ["a wrong redirect URI", { redirect_uri: "https://other.example/callback" }, "invalid_grant"],
    ["another resource", { resource: "https://other.example/mcp" }, "invalid_target"],
    ["an endless client id", { client_id: "x".repeat(600) }, "invalid_request"],
  ])("is refused with %s", async (_, changes, error) => {
    expect(await app.exchange(await app.codeFor(key), changes)).toMatchObject({ status: 400, error });
  });

  test("that is replayed is refused, and ends the grant", async () => {
    const code = await app.codeFor(key);
    const first = await app.exchange(code);
    expect(await statusWith(first.access_token)).toBe(200);
    expect((await app.exchange(code)).error).toBe("invalid_grant");
    expect(await statusWith(first.access_token)).toBe(401);
    expect(await grantIds()).toEqual([]);
  });

  test("is spent at most once, however many race for it", async () => {
    const code = await app.codeFor(key);
    const answers = await Promise.all(Array.from({ length: 8 }, () => app.exchange(code)));
    expect(answers.filter(({ error }) => error === "invalid_grant").length).toBeGreaterThanOrEqual(7);
  });

  test("lasts ten minutes", async () => {
    const code = await app.codeFor(key);
    await worker.advance(11 * MINUTE);
    expect((await app.exchange(code)).error).toBe("invalid_grant");
  });
});

describe("a grant", () => {
  test("outlives an expired token, which is never sent upstream", async () => {
    const first = await app.tokensFor(key);
    await worker.advance(HOUR + MINUTE);
    upstream.reset();
    const expired = await listWith(first.access_token);
    expect([expired.status, upstream.seen]).toEqual([401, []]);
    expect(expired.headers.get("www-authenticate")).toMatch(/error="invalid_token".*resource_metadata=/);
    const second = await app.refresh(first.refresh_token);
    expect(second.refresh_token).not.toBe(first.refresh_token);
    expect(await statusWith(second.access_token)).toBe(200);
  });

  test("lasts while it is refreshed, and ends after 30 idle days", async () => {
    let tokens = await app.tokensFor(key);
    for (let times = 0; times < 2; times++) {
      await worker.advance(20 * DAY);
      tokens = await app.refresh(tokens.refresh_token);
      expect(await statusWith(tokens.access_token)).toBe(200);
    }
    await worker.advance(31 * DAY);
    expect((await app.refresh(tokens.refresh_token)).error).toBe("invalid_grant");
  });

  test("ends when its owner revokes it, though KV still has the token, and no other does", async () => {
    const revoked = await app.tokensFor(key);
    const [grant] = await grantIds();
    const kept = await app.tokensFor(key);
    const revoke = async (by: string) =>
      (await signedIn(worker.url, by)).submit("/console/connections", { do: "revoke_grant", grant: grant! });
    await revoke(newOwnerKey());
    expect(await statusWith(revoked.access_token)).toBe(200);
    await revoke(key);
    expect([await statusWith(revoked.access_token), await statusWith(kept.access_token)]).toEqual([401, 200]);
    expect((await app.refresh(revoked.refresh_token)).error).toBe("invalid_grant");
  });

  test("that is revoked closes a stream that it had opened", async () => {
    const { access_token } = await app.tokensFor(key);
    const { headers } = await connect(worker, { key: access_token, generation: "legacy" });
    const stream = await fetch(`${worker.url}/mcp`, { headers });
    const [grant] = await grantIds();
    const owner = await signedIn(worker.url, key);
    await owner.submit("/console/connections", { do: "revoke_grant", grant: grant! });
    await owner.submit("/console/connections", { do: "remove", connector: "shop" });
    expect([stream.status, await stream.text()]).toEqual([200, expect.not.stringContaining("notifications/")]);
  });

  test("ends when its client revokes the refresh token", async () => {
    const { access_token, refresh_token } = await app.tokensFor(key);
    await app.post({ token: `${refresh_token}x` });
    expect(await grantIds()).toHaveLength(1);
    expect((await app.post({ token: refresh_token })).status).toBe(200);
    expect([await statusWith(access_token), await grantIds()]).toEqual([401, []]);
  });

  test("waits out a suspension, and does not survive erasure", async () => {
    const { access_token, refresh_token } = await app.tokensFor(key);
    await admin("PUT", "/suspension");
    expect([await statusWith(access_token), (await app.refresh(refresh_token)).error]).toEqual([403, "access_denied"]);
    await admin("DELETE", "/suspension");
    const renewed = await app.refresh(refresh_token);
    expect(await statusWith(renewed.access_token)).toBe(200);
    await admin("DELETE", "");
    expect(await statusWith(renewed.access_token)).toBe(401);
    expect(await statusWith(key)).toBe(200);
    expect([await statusWith(renewed.access_token), (await app.refresh(renewed.refresh_token)).error]).toEqual([
      401,
      "invalid_grant",
    ]);
  });
});
