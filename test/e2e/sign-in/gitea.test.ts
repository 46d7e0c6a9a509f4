// Gitea is both the provider and the API. Two people sign in through Chromium, and nobody pastes a key.

import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { called } from "../../support/mcp.ts";
import { SDKS } from "../../support/official.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { checkLooks, launchBrowser, openPage } from "../browser.ts";
import { type Gitea, PASSWORD, startGitea } from "../gitea-server.ts";
import { memoryProvider, officialClient } from "../oauth/official.ts";

let gitea: Gitea;
let worker: TestWorker;
let browser: Browser;
let app: Upstream;

beforeAll(async () => {
  [gitea, browser] = await Promise.all([startGitea(), launchBrowser()]);
  app = await startUpstream(() => ({ headers: { "content-type": "text/html" }, body: "<h1>Connected</h1>" }));
  const connectors = [{ id: "gitea", openapi: gitea.description, baseUrl: gitea.api, credential: "signIn" as const }];
  // The client can be registered only once the Worker has an address.
  worker = await startWorker({ config: { connectors: [{ id: "none", mcp: app.url }] } });
  const client = { name: "toolweir", redirect_uris: [`${worker.url}/oauth/sign-in`], confidential_client: true };
  const registered: any = await (
    await gitea.direct(gitea.users[0], "POST", "/user/applications/oauth2", client)
  ).json();
  const signIn = { issuer: gitea.url, clientId: registered.client_id, clientSecret: { secret: "LOGIN_SECRET" } };
  await worker.restart({
    config: { name: "Acme Git", signIn, connectors },
    vars: { LOGIN_SECRET: registered.client_secret },
  });
});
afterAll(() => Promise.all([browser?.close(), worker?.close(), gitea?.close(), app?.close()]));

async function atGitea(page: Page, name: string): Promise<void> {
  await page.locator("#user_name").fill(name);
  await page.locator("#password").fill(PASSWORD);
  await page.locator("#password").press("Enter");
  await page.getByRole("button", { name: "Authorize Application" }).click();
}

test.each(SDKS.map((sdk, index) => [sdk, index] as const))(
  "%s connects with the URL alone, and acts as its person",
  async (sdk, index) => {
    const user = gitea.users[index]!;
    const metadata = {
      client_name: "Field Notes",
      redirect_uris: [`${app.url}/callback`],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    };
    const provider = memoryProvider(metadata);
    const first = officialClient(sdk, worker, provider);
    await expect(first.client.connect(first.transport)).rejects.toThrow(/unauthorized/i);

    const { page, faults } = await openPage(browser, { baseURL: worker.url });
    await page.goto(provider.kept.opened);
    if (index === 0) await checkLooks(page, "provider-consent");
    await page.getByRole("button", { name: "Allow" }).click();
    await atGitea(page, user.name);
    await page.getByRole("heading", { name: "Connected" }).waitFor();
    const answer = new URL(page.url()).searchParams;
    await first.transport.finishAuth(sdk === "SDK 1" ? answer.get("code") : answer);

    const { client, transport } = officialClient(sdk, worker, provider);
    await client.connect(transport);
    const call = async (tool: string, args = {}) =>
      called(await client.callTool({ name: "call", arguments: { tool, arguments: args } }));
    expect((await call("user_get_current")).data.login).toBe(user.name);
    expect((await call("create_current_user_repo", { body: { name: "mine", private: true } })).isError).toBe(false);
    expect((await gitea.direct(user, "GET", `/repos/${user.name}/mine`)).status).toBe(200);
    expect((await call("repo_get", { owner: "first", repo: "mine" })).isError).toBe(index === 1);

    await page.goto("/console");
    if (index === 0) await checkLooks(page, "provider-sign-in");
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByText(`By Field Notes (${user.name})`).waitFor();
    expect(await page.locator(".attempt").count()).toBe(1);
    if (index === 0) await checkLooks(page, "provider-activity");

    if (index === 1) {
      await page.goto(`${gitea.url}/user/settings/applications`);
      await page.getByRole("button", { name: "Revoke" }).click();
      await page.locator(".modal.active .ok, dialog[open] .ok").click();
      await page.getByText("Access revoked successfully").waitFor();
      expect((await call("user_get_current")).isError).toBe(true);
      provider.kept.opened = undefined;
      await expect(call("user_get_current")).rejects.toThrow(/unauthorized/i);
      expect(provider.kept.opened).toContain("/oauth/authorize");
    }
    await client.close();
    expect(faults).toEqual([]);
  },
);
