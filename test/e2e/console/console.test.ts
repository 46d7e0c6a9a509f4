import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { DAY } from "../../../src/lib/time.ts";
import { BILLING } from "../../edge/console/shop.ts";
import { linkIn } from "../../edge/console/visitor.ts";
import { connect } from "../../support/mcp.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { ROOT, startWorker, type TestWorker } from "../../support/worker.ts";
import { checkLooks, launchBrowser, openPage, signIn } from "../browser.ts";

let browser: Browser;
let worker: TestWorker;
let billing: Upstream;
const faults: string[][] = [];

beforeAll(async () => {
  billing = await startUpstream();
  const config = `
    import { demo } from ${JSON.stringify(join(ROOT, "src/apis/demo/index.ts"))};
    const ads = demo();
    ads.operations["POST /webhook/rotate"] = { effect: "write" };
    export default {
      name: "acme",
      strategy: "./STRATEGY.md",
      connectors: [
        { ...ads, confirm: { by: "person" } },
        { id: "billing", openapi: ${JSON.stringify(BILLING)}, baseUrl: "${billing.url}" },
      ],
    };`;
  const files = { "STRATEGY.md": await readFile(join(ROOT, "STRATEGY.md"), "utf8") };
  [browser, worker] = await Promise.all([launchBrowser(), startWorker({ config, files })]);
});
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(faults.splice(0).flat()).toEqual([]);
});
afterAll(() => Promise.all([browser.close(), worker.close(), billing.close()]));

async function visit(path: string, options?: BrowserContextOptions): Promise<Page> {
  const opened = await openPage(browser, { baseURL: worker.url, ...options });
  faults.push(opened.faults);
  await opened.page.goto(path);
  return opened.page;
}

const press = (page: Page, name: string) => page.getByRole("button", { name }).click();
const shows = (page: Page, text: string) => page.getByText(text).first().waitFor();
const budget = (id: string, daily_budget: number) => ({ id, body: { daily_budget } });

test.each([true, false])("an owner's day, with JavaScript: %s", async (javaScriptEnabled) => {
  const agent = await connect(worker);

  // The model's link signs nobody in.
  const asked = await agent.call("delete_campaign", { id: "cmp_3" });
  const page = await visit(linkIn(asked.text), { javaScriptEnabled });
  await signIn(page, agent.key);
  await shows(page, "DELETE /campaigns/cmp_3");
  await press(page, "Approve");
  await shows(page, "Tell your agent to repeat the call");
  expect((await agent.call("delete_campaign", { id: "cmp_3" })).outcome.status).toBe("ok");
  expect((await agent.call("get_campaign", { id: "cmp_3" })).text).toContain("404");

  await agent.call("update_campaign", budget("cmp_1", 150));
  await page.getByRole("link", { name: "Activity" }).click();
  await page.getByRole("link", { name: "Undo update_campaign" }).click();
  await press(page, "Undo this action");
  await shows(page, "This was undone");
  expect((await agent.call("get_campaign", { id: "cmp_1" })).data.daily_budget).toBe(120);

  await page.getByRole("link", { name: "Strategy" }).click();
  const editor = page.getByRole("textbox", { name: "Your strategy" });
  await editor.fill("## Guardrails\n- blocked_operations: pause_campain");
  await press(page, "Save");
  expect(await page.getByRole("alert").innerText()).toMatch(/Line 2: .*pause_campaign/);
  await editor.fill((await editor.inputValue()).replace("campain", "campaign"));
  await press(page, "Save");
  await shows(page, "It applies from the next call");
  expect((await agent.call("pause_campaign", { id: "cmp_1" })).outcome.code).toBe("policy");

  await page.goto(linkIn((await agent.call("list_invoices")).text));
  await page.getByLabel("Credential for billing").fill("bill-0123456789");
  await page.keyboard.press("Enter");
  await shows(page, "The credential is stored");
  await agent.call("list_invoices");
  expect(billing.last.headers.authorization).toBe("Bearer bill-0123456789");

  const rotated = await agent.call("rotate_webhook_secret");
  await page.goto(linkIn(rotated.notes));
  await press(page, "Reveal the secret");
  const secret = await page.locator("pre").innerText();
  expect(secret).toMatch(/^whsec_[\da-f]{32}$/);
  expect(rotated.raw).not.toContain(secret);
  await page.goto(linkIn(rotated.notes));
  await shows(page, "This secret is gone");

  await page.getByRole("link", { name: "Activity" }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
  expect(await readFile(await download.path(), "utf8")).toContain('"tool":"delete_campaign"');

  await press(page, "Sign out");
  await page.getByLabel("Owner key").waitFor();
});

test("a request can be approved from the keyboard, with the focus in sight", async () => {
  const agent = await connect(worker);
  const page = await visit(linkIn((await agent.call("delete_campaign", { id: "cmp_1" })).text));
  await page.locator("#key:focus").waitFor();
  await page.keyboard.type(`${agent.key}\n`);
  await page.waitForURL(/approvals\//);
  for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  const focused = "[document.activeElement.textContent, getComputedStyle(document.activeElement).outlineWidth]";
  expect(await page.evaluate(focused)).toEqual(["Approve", "2px"]);
  await page.keyboard.press("Enter");
  await shows(page, "Tell your agent");
  expect(await page.evaluate("document.cookie")).toBe("");
});

test("the script copies, selects a faulty line, and keeps a reload from issuing a second key", async () => {
  const page = await visit("/", { permissions: ["clipboard-read", "clipboard-write"] });
  await press(page, "Copy the MCP URL");
  await shows(page, "Copied");
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe(`${worker.url}/mcp`);

  await page.goto("/console/strategy");
  await signIn(page, (await connect(worker)).key);
  await page.getByRole("textbox").fill("\n## Guardrails\n- read_onyl: true\n- read_only: true");
  await press(page, "Save");
  await page.waitForLoadState();
  await page.getByRole("link", { name: "Line 3" }).click();
  expect(await page.evaluate("getSelection().toString()")).toBe("- read_onyl: true");

  await page.goto("/console/connections");
  await press(page, "Issue a key");
  await shows(page, "Copy the new key now");
  await page.waitForLoadState();
  await page.reload();
  expect(await page.getByRole("link", { name: "Revoke" }).count()).toBe(1);
});

/** Two weeks of work by an agent, with a request still waiting. */
async function busyTenant() {
  const agent = await connect(worker);
  for (let day = 0; day < 13; day++) {
    for (let n = 0; n <= (day * 5) % 7; n++) await agent.call("update_campaign", budget("cmp_5", 150 + day + n * 15));
    for (let n = 0; n < (day * 3) % 4; n++) await agent.call("update_campaign", budget("cmp_5", 600 + n));
    await worker.advance(DAY);
  }
  await agent.call("update_campaign", { id: "cmp_2", body: { name: `Long${"_name".repeat(14)}`, daily_budget: 95 } });
  await agent.call("pause_campaign", { id: "cmp_99" });
  await agent.call("pause_campaign", { id: "cmp_4" });
  await agent.call("update_campaign", budget("cmp_1", 900));
  const { action } = (await agent.call("update_campaign", budget("cmp_1", 150))).outcome;
  const approval = linkIn((await agent.call("delete_campaign", { id: "cmp_3" })).text);
  return { agent, action, approval };
}

test("every page fits a desktop and a phone, labels its controls, and follows the theme", async () => {
  const { agent, action, approval } = await busyTenant();
  const page = await visit("/");
  const check = (name: string) => checkLooks(page, name);
  const open = (name: string, path: string) => page.goto(path).then(() => check(name));

  await check("front");
  await open("sign-in", "/console");
  await signIn(page, agent.key);
  await check("activity");
  await open("no-secrets", "/console/secrets");
  await open("action", `/console/activity/${action}`);
  await open("approvals", "/console/approvals");
  await open("approval", approval);
  await open("strategy", "/console/strategy");
  await page
    .getByRole("textbox")
    .fill("## Goals\nHold spend.\n\n## Guardrails\n- max_writes_per_hour: 5k\n- raed_only: no");
  await press(page, "Save");
  await shows(page, "Not saved");
  await check("strategy-errors");
  await open("connections", "/console/connections?connector=billing");
  await page.getByLabel("Label").fill("Laptop");
  await press(page, "Issue a key");
  await shows(page, "Copy the new key now");
  await check("new-key");
  await page.getByRole("link", { name: "Revoke Laptop" }).click();
  await shows(page, "Revoke this key?");
  await check("revoke");
  await open("remove", "/console/connections?remove=demo");
  const secret = linkIn((await agent.call("rotate_webhook_secret")).notes);
  await open("secrets", "/console/secrets");
  await open("secret", secret);
  await press(page, "Reveal the secret");
  await shows(page, "Copy it now");
  await check("revealed");
  await open("not-found", "/console/nowhere");
}, 180_000);
