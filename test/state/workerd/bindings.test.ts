// These give the Worker other bindings than its objects have, as Cloudflare can.

import { createExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import { newApp } from "../../edge/oauth/app.ts";
import { connect, newKey } from "../../support/mcp.ts";
import main from "./main.ts";
import { admin, advance, tenantIdOf, tenantOf, useDeployment, worker } from "./support.ts";

useDeployment("oauth");

function bind(changes: object): void {
  const before = fetch;
  vi.stubGlobal("fetch", (url: string, init?: RequestInit) =>
    main.fetch(new Request(url, init), { ...env, ...changes } as any, createExecutionContext()),
  );
  onTestFinished(() => void vi.stubGlobal("fetch", before));
}

/** KV, but for the writes that `refusal` gives an error for. */
function kvWith(refusal: (key: string) => string | undefined) {
  const kv = env.OAUTH_KV;
  const put = async (key: string, value: string, options: object) => {
    const error = refusal(key);
    if (error) throw new Error(`KV PUT failed: ${error}`);
    // KV takes no time as far ahead as the clock is here.
    await kv.put(key, value, { ...options, expiration: undefined });
  };
  const same = ["get", "list", "delete", "getWithMetadata"].map((name) => [name, kv[name].bind(kv)]);
  return { OAUTH_KV: { ...Object.fromEntries(same), put } };
}

test("a code is exchanged at once, though KV takes one write a second to a key", async () => {
  const writtenAt = new Map<string, number>();
  const refused: string[] = [];
  bind(
    kvWith((key) => {
      if (Date.now() - (writtenAt.get(key) ?? 0) >= 1000) return void writtenAt.set(key, Date.now());
      refused.push(key);
      // The clock stands still here, so it is moved as far as the Worker is about to wait.
      advance(1000);
      return "429 Too Many Requests";
    }),
  );
  const { access_token } = await (await newApp(worker.url)).tokensFor(newKey());
  expect(access_token).toMatch(/^tw_oauth_/);
  expect(refused).toContainEqual(expect.stringMatching(/^grant:/));
  expect((await (await connect(worker, { key: access_token })).call("get_me")).isError).toBe(false);
});

test("a code that KV failed to exchange can be presented again, and then only once", async () => {
  let isDown = false;
  bind(kvWith(() => (isDown ? "500 Internal Server Error" : undefined)));
  const app = await newApp(worker.url);
  const code = await app.codeFor(newKey());
  isDown = true;
  expect((await app.exchange(code)).error).toBe("temporarily_unavailable");
  isDown = false;
  expect([(await app.exchange(code)).status, (await app.exchange(code)).error]).toEqual([200, "invalid_grant"]);
});

test("an object that still runs with the old secret reseals nothing, and says so", async () => {
  const client = await connect(worker);
  await fetch(`${worker.url}/api/v1/keys`, { method: "POST", headers: client.headers });
  const stored = await (await tenantOf(client)).sql("SELECT sealed FROM records");
  bind({ TOOLWEIR_SECRET: `the-new-secret-0123456789-0123456789,${env.TOOLWEIR_SECRET}` });
  expect(await admin(`POST /tenants/${await tenantIdOf(client)}/reseal`)).toMatchObject({ status: 409 });
  expect(await (await tenantOf(client)).sql("SELECT sealed FROM records")).toEqual(stored);
});
