// One of two agents makes 40 bad edits in a real Gitea, and its owner deals with that in Chromium.

import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "../../support/mcp.ts";
import { ADMIN_TOKEN, startWorker, type TestWorker } from "../../support/worker.ts";
import { checkLooks, launchBrowser, openPage, signIn } from "../browser.ts";
import { type Gitea, startGitea } from "../gitea-server.ts";

const REPOSITORIES = Array.from({ length: 10 }, (_, n) => `project-${n}`);
const FIELDS = ["description", "website", "private", "has_wiki", "has_issues"];

let gitea: Gitea;
let worker: TestWorker;
let browser: Browser;

beforeAll(async () => {
  [gitea, browser] = await Promise.all([startGitea(), launchBrowser()]);
  const connector = {
    id: "gitea",
    openapi: gitea.description,
    baseUrl: gitea.api,
    verify: { route: "GET /user", tenant: "login" },
  };
  worker = await startWorker({ config: { name: "Acme Git", connectors: [connector] } });
});
afterAll(() => Promise.all([browser?.close(), worker?.close(), gitea?.close()]));

const press = (page: Page, name: string | RegExp) => page.getByRole("button", { name }).click();
const follow = (page: Page, name: string | RegExp) => page.getByRole("link", { name }).first().click();
const shows = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();

/** An account with ten repositories and two agents, after one of them has run wild. */
async function incident(user: Gitea["users"][number]) {
  const api = (method: string, path: string, body: string) =>
    fetch(`${worker.url}/api/v1${path}`, { method, headers: { authorization: `Bearer ${user.token}` }, body });
  const agent = async (label: string) => {
    const key = (await (await api("POST", "/keys", label)).text()).trim();
    const client = await connect(worker, { key, headers: { "x-mcp-surface": "direct" } });
    const edit = (repo: string, body: object) => client.call("repo_edit", { owner: user.name, repo, body });
    return { client, edit };
  };
  const state = () =>
    Promise.all(
      REPOSITORIES.map(async (name) => {
        const repository: any = await (await gitea.direct(user, "GET", `/repos/${user.name}/${name}`)).json();
        return Object.fromEntries(FIELDS.map((field) => [field, repository[field]]));
      }),
    );
  for (const name of REPOSITORIES)
    await gitea.direct(user, "POST", "/user/repos", { name, private: true, description: `The first words on ${name}` });
  const original = await state();
  await api("PUT", "/strategy", "## Guardrails\n- max_writes_per_hour: 49\n- approve_operations: repo_delete\n");
  const [wild, careful] = [await agent("Tidy-up bot"), await agent("Release bot")];
  for (const [n, repo] of REPOSITORIES.entries()) {
    const words = `The first words on ${repo}, tidied by a bot that did not know when to stop`;
    const edits = [
      { description: `${words}: once` },
      { private: false },
      { description: `${words}: twice` },
      { website: "https://spam.example" },
    ];
    for (const [step, body] of edits.entries()) {
      expect((await wild.edit(repo, body)).outcome.status).toBe("ok");
      if (step === 1 && n < 5) expect((await careful.edit(repo, { has_wiki: false })).outcome.status).toBe("ok");
    }
  }
  await wild.client.call("repo_delete", { owner: user.name, repo: "project-0" });
  const wanted = original.map((fields, n) => ({ ...fields, has_wiki: n >= 5 }));
  return { wild, careful, state, wanted };
}

test.each([true, false])(
  "the owner finds it, freezes, rolls back and revokes, with JavaScript: %s",
  async (javaScriptEnabled) => {
    const user = gitea.users[javaScriptEnabled ? 0 : 1];
    const began = Date.now();
    const { wild, careful, state, wanted } = await incident(user);
    const { page, faults } = await openPage(browser, {
      baseURL: worker.url,
      javaScriptEnabled,
      timezoneId: "Asia/Kolkata",
    });
    const look = (name: string) => javaScriptEnabled && checkLooks(page, `incident-${name}`);
    await page.goto("/console");
    await signIn(page, user.token);
    await shows(page, `Signed in to the account ${user.name}`);
    await shows(page, "40 writes in the last hour");
    await look("activity");

    await follow(page, "Freeze");
    await look("freeze");
    await press(page, "Freeze");
    await shows(page, "You have frozen every write");
    expect((await wild.edit("project-0", { description: "More" })).text).toContain("frozen");

    // The field takes the reader's own time where the script runs, and UTC where it does not.
    await follow(page, /^Tidy-up bot/);
    await page.getByText("Exact times").click();
    const since = new Date(began + (javaScriptEnabled ? 5.5 * 3_600_000 : 0)).toISOString().slice(0, 16);
    await page.getByLabel("Since").fill(since);
    await look("filtered");
    await press(page, "Roll back…");
    await shows(page, "40 will be undone");
    expect(await page.locator("time").first().getAttribute("datetime")).toBe(
      new Date(began - (began % 60_000)).toISOString(),
    );
    await look("plan");
    expect(await state()).not.toEqual(wanted);
    await page.getByRole("button", { name: "Undo 40 actions" }).dblclick();
    await shows(page, "The rollback has finished");
    await shows(page, "40 undone");
    await look("rolled-back");
    expect(await state()).toEqual(wanted);

    await follow(page, "Revoke its key");
    await shows(page, "Tidy-up bot");
    await press(page, "Revoke");
    await shows(page, "Revoked.");
    await follow(page, "Details");
    await look("frozen");
    await press(page, "Lift the freeze");
    await shows(page, "The freeze is lifted");
    expect((await wild.client.request("tools/list")).status).toBe(401);
    expect((await careful.edit("project-9", { has_issues: false })).outcome.status).toBe("ok");

    await page.goto("/console?q=twice");
    await follow(page, /^repo_edit/);
    await look("action");
    await page.goto("/console?show=events");
    await shows(page, "Key revoked");
    await look("events");
    expect(faults).toEqual([]);
  },
  180_000,
);

test("the operator's pages fit a desktop and a phone", async () => {
  const { page, faults } = await openPage(browser, { baseURL: worker.url });
  const look = (name: string) => checkLooks(page, `admin-${name}`);
  await connect(worker, { key: gitea.users[0].token, generation: "legacy" });
  await page.goto("/admin");
  await look("sign-in");
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await press(page, "Sign in");
  await follow(page, "Freeze all");
  await page.getByLabel("Only these tools").fill("repo_edti");
  await press(page, "Freeze");
  await shows(page, "Did you mean repo_edit?");
  await page.getByLabel("Only these tools").fill("repo_edit");
  await press(page, "Freeze");
  await shows(page, "You have frozen repo_edit, for every tenant");
  await look("tenants");
  await follow(page, "Details");
  await look("freeze");
  await press(page, "Lift the freeze");
  await follow(page, "account:first");
  await look("tenant");
  await follow(page, "Stop");
  await look("stop");
  await follow(page, "Suspend");
  await look("suspend");
  await press(page, "Suspend");
  await shows(page, "This tenant is suspended");
  expect(faults).toEqual([]);
});
