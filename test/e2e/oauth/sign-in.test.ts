import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as sdk2 from "@modelcontextprotocol/client";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/lib/time.ts";
import { type ProtectedServer, startProtectedServer } from "../../connectors/remote/protected-server.ts";
import { accounts, newApp, newOwnerKey, oauthConfig } from "../../edge/oauth/app.ts";
import { called, connect } from "../../support/mcp.ts";
import { SDKS } from "../../support/official.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import type { TestWorker } from "../../support/worker.ts";
import { launchBrowser, openPage, signIn } from "../browser.ts";
import { memoryProvider, officialClient } from "./official.ts";

const dir = mkdtempSync(join(tmpdir(), "toolweir-oauth-"));
let browser: Browser;
let upstream: Upstream;
let callback: Upstream;
let landing: Upstream;
let notes: ProtectedServer;
let documents: Server;
let documentUrl: string;
/** Serves the shop, with `oauth: true`. */
let worker: TestWorker;
/** Has no OAuth of its own, and signs in to two servers, of which `worker` is one. */
let gateway: TestWorker;

const clientMetadata = () => ({
  client_name: "Field Notes",
  redirect_uris: [`${callback.url}/callback`],
  grant_types: ["authorization_code", "refresh_token"],
  response_types: ["code"],
  token_endpoint_auth_method: "none",
});

beforeAll(async () => {
  const [key, cert] = [join(dir, "key.pem"), join(dir, "cert.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  documents = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ client_id: documentUrl, ...clientMetadata() }));
  });
  await new Promise<void>((resolve) => documents.listen(0, "127.0.0.1", resolve));
  documentUrl = `https://localhost:${(documents.address() as AddressInfo).port}/client.json`;
  // Miniflare reads this as it loads, and has workerd trust the certificate.
  process.env.NODE_EXTRA_CA_CERTS = cert;
  const { startWorker } = await import("../../support/worker.ts");

  landing = await startUpstream(() => ({ headers: { "content-type": "text/html" }, body: "<h1>Connected</h1>" }));
  // Real callbacks often redirect again, to another origin.
  callback = await startUpstream(() => ({ status: 302, headers: { location: landing.url } }));
  [browser, upstream, notes] = await Promise.all([launchBrowser(), startUpstream(accounts), startProtectedServer()]);
  worker = await startWorker({ config: oauthConfig(upstream.url) });
  const config = oauthConfig(upstream.url, { name: "gateway", oauth: false, surface: "lean" });
  config.connectors.push({ id: "notes", mcp: notes.url }, { id: "inner", mcp: `${worker.url}/mcp`, prefix: "inner_" });
  gateway = await startWorker({ config });
});
afterAll(async () => {
  documents?.closeAllConnections();
  documents?.close();
  await Promise.all([browser, worker, gateway, upstream, callback, landing, notes].map((each) => each?.close()));
  rmSync(dir, { recursive: true });
});

async function allow(page: Page, key: string): Promise<void> {
  await page.getByLabel("Owner key").fill(key);
  await page.getByRole("button", { name: "Allow" }).click();
}

async function sentToApp(page: Page): Promise<URLSearchParams> {
  await page.getByRole("heading", { name: "Connected" }).waitFor();
  return new URL(callback.last.url, callback.url).searchParams;
}

describe.each(SDKS)("%s", (sdk) => {
  test.each(["dynamic registration", "a metadata document"])(
    "signs in by %s, refreshes, and is revoked",
    async (how) => {
      const key = newOwnerKey();
      const byDocument = how === "a metadata document";
      const provider = memoryProvider(clientMetadata(), byDocument ? documentUrl : undefined);
      const unauthorized = sdk === "SDK 1" ? UnauthorizedError : sdk2.UnauthorizedError;
      const first = officialClient(sdk, worker, provider);
      await expect(first.client.connect(first.transport)).rejects.toThrow(unauthorized);
      expect(provider.kept.client.client_id === documentUrl).toBe(byDocument);

      const { page, faults } = await openPage(browser);
      await page.goto(provider.kept.opened);
      const shown = await page.locator("main").innerText();
      expect(shown).toContain("Field Notes");
      expect(shown).toContain(new URL(callback.url).host);
      expect(/Published by\s+localhost/.test(shown)).toBe(byDocument);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, "consent.png"), fullPage: true });
      await allow(page, key);
      const answer = await sentToApp(page);
      expect(answer.get("state")).toBe("from-the-app");
      await first.transport.finishAuth(sdk === "SDK 1" ? answer.get("code") : answer);

      const { client, transport } = officialClient(sdk, worker, provider);
      await client.connect(transport);
      const ping = async (note: string) =>
        called(await client.callTool({ name: "ping", arguments: { body: { note } } }));
      expect((await ping("first")).isError).toBe(false);
      expect(upstream.last).toMatchObject({ url: "/pings", headers: { authorization: `Bearer ${key}` } });

      const expiring = provider.kept.tokens.access_token;
      await worker.advance(HOUR + MINUTE);
      expect((await ping("after an hour")).isError).toBe(false);
      expect(provider.kept.tokens.access_token).not.toBe(expiring);

      await page.goto(`${worker.url}/console/connections`);
      await signIn(page, key);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, "apps.png"), fullPage: true });
      await page.getByRole("link", { name: "Revoke Field Notes" }).click();
      await page.getByRole("button", { name: "Revoke" }).click();
      await page.getByText("Revoked.").waitFor();
      await expect(ping("after revoking")).rejects.toThrow(unauthorized);
      expect(upstream.writes.at(-1)?.text).toContain("after an hour");
      await client.close();
      expect(faults).toEqual([]);
    },
  );
});

describe("the consent page", () => {
  async function opened(changes: Record<string, string> = {}) {
    const redirect_uri = `${callback.url}/callback`;
    const app = await newApp(worker.url, { redirect_uris: [redirect_uri] });
    const { page } = await openPage(browser);
    await page.goto(app.authorizeUrl({ redirect_uri, ...changes }));
    return { page, exchange: (code: string) => app.exchange(code, { redirect_uri }) };
  }

  test("keeps the choice of read-only through a mistyped key", async () => {
    const { page, exchange } = await opened();
    await page.getByLabel("Read only").check();
    await allow(page, "mistyped");
    await page.getByRole("alert").getByText("rejected this key").waitFor();
    await allow(page, newOwnerKey());
    expect((await exchange((await sentToApp(page)).get("code")!)).scope).toBe("read");
  });

  test("can be denied without a key", async () => {
    const { page } = await opened();
    await page.getByRole("button", { name: "Deny" }).click();
    expect((await sentToApp(page)).get("error")).toBe("access_denied");
  });

  test.each([
    ["a document that names another client", () => ({ client_id: `${documentUrl}?copy` }), "metadata document"],
    [
      "a redirect URI that its document lacks",
      () => ({ client_id: documentUrl, redirect_uri: landing.url }),
      "Invalid redirect URI",
    ],
  ])("is not shown for %s", async (_, changes, said) => {
    const { page } = await opened(changes());
    expect(await page.locator("main").innerText()).toContain(said);
    expect(await page.getByLabel("Owner key").count()).toBe(0);
  });
});

describe("signing in to a remote server", () => {
  /** Follows the link that `auth` gave the model, as far as the authorization server. */
  async function followLink(server: string) {
    const agent = await connect(gateway, { key: newOwnerKey() });
    const { raw } = await agent.call("auth", { server });
    const { page, faults } = await openPage(browser);
    await page.goto(/http:[\w/.:]+\?connector=\w+/.exec(raw)![0]);
    await signIn(page, agent.key);
    await page.getByRole("button", { name: `Sign in to ${server}` }).click();
    return { agent, page, faults };
  }

  test("goes from the model's link to a call", async () => {
    const { agent, page, faults } = await followLink("notes");
    await page.getByText("You are signed in").waitFor();
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, "remote.png"), fullPage: true });
    expect((await agent.call("call", { server: "notes", tool: "whoami" })).text).toBe("ada");
    expect(faults).toEqual([]);
  });

  test("works against another toolweir, and refreshes there", async () => {
    const { agent, page } = await followLink("inner");
    const innerKey = newOwnerKey();
    await allow(page, innerKey);
    await page.getByText("You are signed in").waitFor();
    await Promise.all([worker, gateway].map((each) => each.advance(2 * HOUR)));
    expect((await agent.call("call", { server: "inner", tool: "inner_list_campaigns" })).data).toEqual({
      done: "/campaigns",
    });
    expect(upstream.last.headers.authorization).toBe(`Bearer ${innerKey}`);
  });
});
