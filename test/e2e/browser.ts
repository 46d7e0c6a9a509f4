import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { expect } from "vitest";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The browser that `CHROMIUM` names, or else the first on PATH. */
export function launchBrowser(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath =
    process.env.CHROMIUM ?? NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!executablePath) throw new Error("Install Chromium, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: FLAGS });
}

/** A page with cookies of its own. `faults` collects script errors and whatever the content security policy blocked. */
export async function openPage(
  browser: Browser,
  options: BrowserContextOptions = {},
): Promise<{ page: Page; faults: string[] }> {
  const page = await (await browser.newContext(options)).newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /content.security.policy/i.test(message.text()) && faults.push(message.text()));
  return { page, faults };
}

/**
 * Checks that a page fits a desktop and a phone, follows the theme and labels its controls. SCREENSHOTS names a folder
 * in which to keep a picture of each.
 */
export async function checkLooks(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  for (const width of [1200, 360]) {
    await page.setViewportSize({ width, height: 760 });
    const backgrounds = new Set();
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await page.evaluate("getComputedStyle(document.documentElement).backgroundColor"));
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
    expect(backgrounds.size, name).toBe(2);
    expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBeLessThanOrEqual(width);
  }
  const controls = "[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]";
  expect(await page.evaluate(`${controls}.filter((c) => !c.labels.length).map((c) => c.name)`), name).toEqual([]);
}

/** Fills in the console's sign-in form, which the page must be showing. */
export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel("Owner key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL((url) => url.pathname !== "/console/sign-in");
}
