import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/lib/time.ts";
import { NEW_SECRET, startShop } from "../../edge/console/shop.ts";
import { linkIn } from "../../edge/console/visitor.ts";
import { newApp } from "../../edge/oauth/app.ts";
import { connect } from "../../support/mcp.ts";
import { launchBrowser, openPage, signIn } from "../browser.ts";

const CONNECTIONS = "/console/connections";
/** Milliseconds between the clicks. The second comes before the first one's answer, or lands on the page that it gave. */
const GAPS = [0, 30, 300];

let browser: Browser;
let shop: Awaited<ReturnType<typeof startShop>>;
const faults: string[][] = [];

beforeAll(async () => {
  [browser, shop] = await Promise.all([launchBrowser(), startShop({ oauth: true })]);
});
afterEach(async () => {
  shop.upstream.reset();
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(faults.splice(0).flat()).toEqual([]);
});
afterAll(() => Promise.all([browser.close(), shop.close()]));

async function tenant(options: BrowserContextOptions) {
  const agent = await connect(shop.worker);
  const opened = await openPage(browser, { baseURL: shop.worker.url, ...options });
  faults.push(opened.faults);
  await opened.page.goto("/console");
  await signIn(opened.page, agent.key);
  return { agent, page: opened.page };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const revokeLinks = (page: Page) => page.getByRole("link", { name: "Revoke" });
const shows = (page: Page, text: string) => page.getByText(text).first().waitFor();

/** Two clicks at one point of the screen, whatever is there by the second. */
async function doubleClick(target: Locator, gap: number): Promise<void> {
  const page = target.page();
  // A button ignores the pointer for its first moment, and this waits that out.
  await target.click({ trial: true });
  const { x, y, width, height } = (await target.boundingBox())!;
  const loaded = page.waitForEvent("load");
  await page.mouse.click(x + width / 2, y + height / 2);
  await new Promise((resolve) => setTimeout(resolve, gap));
  await page.mouse.click(x + width / 2, y + height / 2);
  await loaded;
}

/** SCREENSHOTS names a folder in which to keep a picture. */
async function picture(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}-${page.viewportSize()!.width}.png`, fullPage: true });
}

describe.each([
  { javaScriptEnabled: true, viewport: { width: 1280, height: 800 } },
  { javaScriptEnabled: false, viewport: { width: 390, height: 800 } },
])("with JavaScript $javaScriptEnabled, at $viewport.width pixels", (options) => {
  test.each(GAPS)("a double click does a thing once, and shows its answer (%i ms apart)", async (gap) => {
    const { agent, page } = await tenant(options);
    const succeeds = async (target: Locator, text: string) => {
      await doubleClick(target, gap);
      await shows(page, text);
      expect(await page.getByRole("alert").count(), text).toBe(0);
    };

    await page.goto(linkIn((await agent.call("create_hook")).notes));
    await succeeds(button(page, "Reveal the secret"), NEW_SECRET);

    await page.goto(linkIn((await agent.call("delete_shelf", { id: "1", force: true, pin: "123" })).text));
    await picture(page, "approval");
    await succeeds(button(page, "Approve"), "Approved.");
    await picture(page, "approved");
    await page.goto(linkIn((await agent.call("delete_item", { id: "2" })).text));
    await succeeds(button(page, "Decline"), "Declined.");
    await page.goto("/console/approvals");
    await picture(page, "approvals");

    const { action } = (await agent.call("update_item", { id: "1", body: { price: 15 } })).outcome;
    await page.goto(`/console/activity/${action}`);
    await succeeds(button(page, "Undo this action"), "This was undone");

    await page.goto("/console/strategy");
    await page.getByRole("textbox").fill("## Guardrails\n- max_writes_per_hour: 50");
    await succeeds(button(page, "Save"), "Saved.");

    for (const label of ["Desktop", "Laptop"]) {
      await page.goto(CONNECTIONS);
      await page.getByLabel("Label").fill(label);
      await succeeds(button(page, "Issue a key"), "Copy the new key now");
    }
    await page.goto(CONNECTIONS);
    expect(await revokeLinks(page).count()).toBe(2);
    await succeeds(page.getByRole("link", { name: "Revoke Laptop" }), "Revoke this key?");
    await succeeds(button(page, "Revoke"), "Revoked.");
    expect(await revokeLinks(page).allTextContents()).toEqual(["Revoke Desktop"]);

    const back = `${shop.upstream.url}/back`;
    const app = await newApp(shop.worker.url, { redirect_uris: [back] });
    await page.goto(app.authorizeUrl({ redirect_uri: back }));
    await page.getByLabel("Owner key").fill(agent.key);
    await doubleClick(button(page, "Allow"), gap);
    await page.waitForURL(`${back}?**`);
    const code = new URL(page.url()).searchParams.get("code")!;
    expect((await app.exchange(code, { redirect_uri: back })).status).toBe(200);
    await page.goto(CONNECTIONS);
    expect(await revokeLinks(page).allTextContents()).toEqual(["Revoke Desktop", "Revoke Notes"]);
  });

  test("no button that confirms is in line with a link that asks, however far the page is scrolled", async () => {
    const { agent, page } = await tenant(options);
    await (await newApp(shop.worker.url)).tokensFor(agent.key);
    await page.goto(CONNECTIONS);
    await page.getByLabel("Label").fill("Laptop");
    await button(page, "Issue a key").click();
    await shows(page, "Copy the new key now");
    for (const name of ["Revoke Laptop", "Revoke Notes", "Remove the credential"]) {
      await page.goto(CONNECTIONS);
      await picture(page, "connections");
      const link = page.getByRole("link", { name });
      const asks = (await link.boundingBox())!;
      await link.click();
      const confirms = (await page.locator("main button").boundingBox())!;
      expect(confirms.x + confirms.width, name).toBeLessThan(asks.x);
      await picture(page, name.toLowerCase().replaceAll(" ", "-"));
    }
  });

  test("nor is a button of the page that follows signing in", async () => {
    const { agent, page } = await tenant(options);
    const links = [
      linkIn((await agent.call("delete_item", { id: "1" })).text),
      linkIn((await agent.call("create_hook")).notes),
    ];
    for (const path of [...links, "/console/strategy"]) {
      await page.context().clearCookies();
      await page.goto(path);
      const signsIn = (await button(page, "Sign in").boundingBox())!;
      await signIn(page, agent.key);
      const last = (await page.locator("main form button").last().boundingBox())!;
      expect(last.x + last.width, path).toBeLessThan(signsIn.x);
    }
  });

  test("a draft outlives its session", async () => {
    const { agent, page } = await tenant(options);
    const text = '\n## Guardrails\n- read_only: true\n\n"Thé" & <rest>\n';
    await page.goto("/console/strategy");
    await page.getByRole("textbox").fill(text);
    await shop.worker.advance(9 * HOUR);
    await button(page, "Save").click();
    await shows(page, "Your session has ended");
    await picture(page, "draft-sign-in");
    await page.getByLabel("Owner key").fill(agent.key);
    await doubleClick(button(page, "Sign in"), 0);
    await shows(page, "Not saved yet");
    await picture(page, "draft-back");
    expect(await page.getByRole("textbox").inputValue()).toBe(text);
    expect((await agent.call("create_note", { body: {} })).isError).toBe(false);
    await button(page, "Save").click();
    await shows(page, "It applies from the next call");
  });

  test("an agent is stopped while the verify route is down, after a restart", async () => {
    const { page } = await tenant(options);
    await page.goto(CONNECTIONS);
    await button(page, "Issue a key").click();
    const agent = await connect(shop.worker, { key: await page.locator("pre").innerText() });
    await shop.worker.advance(6 * MINUTE);
    shop.upstream.answer(() => ({ status: 502 }));
    await shop.worker.restart();

    await page.goto(CONNECTIONS);
    await button(page, "Issue a key").click();
    await shows(page, "Nothing was changed");
    await picture(page, "unverified");
    await page.goto(CONNECTIONS);
    await revokeLinks(page).click();
    await button(page, "Revoke").click();
    await shows(page, "Revoked.");
    expect((await agent.request("tools/list")).status).toBe(401);
  });
});
