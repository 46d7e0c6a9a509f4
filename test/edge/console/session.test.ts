import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/lib/time.ts";
import { connect, newKey } from "../../support/mcp.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";
import { startShop } from "./shop.ts";
import { linkIn, visitor } from "./visitor.ts";

const SIGN_IN = "/console/sign-in";
const PAGES = ["", "/activity.jsonl", "/approvals", "/secrets", "/strategy", "/connections"].map((p) => `/console${p}`);

let shop: Awaited<ReturnType<typeof startShop>>;
beforeAll(async () => {
  shop = await startShop();
});
afterAll(() => shop.close());

async function signedIn(key = newKey()) {
  const browser = visitor(shop.worker);
  expect((await browser.signIn(key)).path).toBe("/console");
  return browser;
}

describe("signing in", () => {
  test("no page opens without a session, even with a key in the request", async () => {
    const key = newKey();
    for (const path of PAGES) {
      const seen = await visitor(shop.worker).send(`${path}?key=${key}`, undefined, { authorization: `Bearer ${key}` });
      expect([seen.status, seen.headers.get("location")?.split("?")[0]], path).toEqual([303, SIGN_IN]);
    }
  });

  test("a visitor lands on the page that they asked for", async () => {
    const landed = await visitor(shop.worker).signIn(newKey(), "/console/connections?connector=billing");
    expect([landed.status, landed.path]).toEqual([200, "/console/connections?connector=billing"]);
  });

  test.each([
    "https://elsewhere.invalid/console/strategy",
    "//elsewhere.invalid/console/strategy",
    "/\\elsewhere.invalid/console/strategy",
    "/console/..//elsewhere.invalid",
    "javascript:alert(1)",
    "/mcp",
  ])("never on %s", async (next) => {
    const browser = visitor(shop.worker);
    const { hidden } = await browser.open(SIGN_IN);
    const answer = await browser.send(SIGN_IN, { ...hidden, key: newKey(), next });
    expect(answer.headers.get("location")).toBe("/console");
  });

  test("a form sent after the session has ended leads back to its page", async () => {
    const referer = `${shop.worker.url}/console/strategy`;
    const form = await visitor(shop.worker).open("/console/strategy", { text: "x" }, { referer });
    expect([form.path.split("?")[0], form.hidden.next]).toEqual([SIGN_IN, "/console/strategy"]);
  });

  test("a rejected, blank or oversized key gets a reason and no session, and is not echoed", async () => {
    const bad = newKey();
    shop.rejected.add(bad);
    const cases = [
      [bad, 401, "rejected this key"],
      ["  ", 400, "Enter your key"],
      [newKey() + "k".repeat(3500), 400, "too long"],
    ] as const;
    for (const [key, status, reason] of cases) {
      const browser = visitor(shop.worker);
      const seen = await browser.signIn(key);
      expect([seen.status, seen.text]).toEqual([status, expect.stringContaining(reason)]);
      expect(seen.html).not.toContain("key-");
      expect((await browser.open("/console")).path).toBe(SIGN_IN);
    }
  });

  test("an agent's key is refused", async () => {
    const owner = await signedIn();
    const issued = await owner.submit(await owner.open("/console/connections"), { do: "issue", label: "" });
    const seen = await visitor(shop.worker).signIn(issued.blocks[0]!);
    expect([seen.status, seen.text]).toEqual([403, expect.stringContaining("an agent's")]);
  });

  test("a forwarded header given at sign-in picks the same account as the client's", async () => {
    const client = await connect(shop.worker, { headers: { "x-workspace": "west" } });
    const link = linkIn((await client.call("delete_item", { id: "1" })).text);
    expect((await (await signedIn(client.key)).open(link)).status).toBe(404);
    const browser = visitor(shop.worker);
    const seen = await browser.submit(await browser.open(link), { key: client.key, "header:X-Workspace": "west" });
    expect(seen.text).toContain("x-workspace: west");
  });
});

describe("the cookie", () => {
  async function sessionCookie(key: string, headers: Record<string, string> = {}) {
    const browser = visitor(shop.worker, headers);
    const { hidden } = await browser.send(SIGN_IN);
    return (await browser.send(SIGN_IN, { ...hidden, key })).headers.get("set-cookie")!;
  }

  test("is HttpOnly and SameSite, expires, and does not show the key", async () => {
    const key = newKey();
    const cookie = await sessionCookie(key);
    expect(cookie).toMatch(/^toolweir_session_\d+=[\w.-]+; Path=\/; Max-Age=28800; HttpOnly; SameSite=Lax$/);
    const parts = cookie.split(/[=.;]/).map((part) => Buffer.from(part, "base64url").toString());
    expect(cookie + parts.join()).not.toContain(key);
  });

  test("is Secure and bound to its host over https", async () => {
    const cookie = await sessionCookie(newKey(), { "mf-original-url": `https://mcp.example.com${SIGN_IN}` });
    expect(cookie).toMatch(/^__Host-toolweir_session=[\w.-]+; Path=\/; Max-Age=28800; HttpOnly; SameSite=Lax; Secure$/);
  });

  test("opens neither MCP nor the API, and nothing once it is altered", async () => {
    const browser = await signedIn();
    expect((await browser.send("/api/v1/strategy")).status).toBe(401);
    expect((await browser.send("/mcp", {})).status).toBe(401);
    for (const [name, value] of browser.cookies) browser.cookies.set(name, `${value.slice(0, -8)}AAAAAAAA`);
    expect((await browser.open("/console")).path).toBe(SIGN_IN);
  });

  test("signing out ends a copy of it too", async () => {
    const browser = await signedIn();
    const copy = visitor(shop.worker);
    for (const [name, value] of browser.cookies) copy.cookies.set(name, value);
    expect((await copy.open("/console")).path).toBe("/console");
    expect((await browser.send("/console/sign-out")).status).toBe(404);
    await browser.submit(await browser.open("/console"), {}, "/console/sign-out");
    expect([...browser.cookies.keys()].join()).not.toContain("session");
    expect((await copy.open("/console")).path).toBe(SIGN_IN);
  });

  test("signing out works while the upstream is down", async () => {
    const browser = await signedIn();
    const page = await browser.open("/console");
    await shop.worker.advance(6 * MINUTE);
    shop.upstream.answer(() => ({ status: 500 }));
    const [during, after] = [await browser.open("/console"), await browser.submit(page, {}, "/console/sign-out")];
    shop.upstream.reset();
    expect([during.status, after.path, (await browser.open("/console")).path]).toEqual([200, SIGN_IN, SIGN_IN]);
  });

  test("stops working when its issued key is revoked", async () => {
    const created = await fetch(`${shop.worker.url}/admin/v1/tenants/revoked/keys`, {
      method: "POST",
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ role: "owner" }),
    });
    const browser = await signedIn(((await created.json()) as { key: string }).key);
    const after = await browser.submit(await browser.open("/console/connections"), { do: "revoke" });
    expect([after.status, after.headers.get("location")]).toEqual([303, expect.stringContaining(SIGN_IN)]);
  });

  test("stops working when the upstream rejects its key, and after eight hours", async () => {
    const key = newKey();
    const [rejected, aging] = [await signedIn(key), await signedIn()];
    shop.rejected.add(key);
    await shop.worker.advance(6 * MINUTE);
    expect((await rejected.open("/console")).path).toBe(SIGN_IN);
    expect((await aging.open("/console")).path).toBe("/console");
    await shop.worker.advance(8 * HOUR);
    expect((await aging.open("/console")).path).toBe(SIGN_IN);
  });
});

describe("forms", () => {
  test("every one needs this session's token and our own origin", async () => {
    const client = await connect(shop.worker);
    const approval = linkIn((await client.call("delete_item", { id: "1" })).text);
    const secret = linkIn((await client.call("create_hook")).notes);
    const { action } = (await client.call("update_item", { id: "1", body: { price: 20 } })).outcome;
    const browser = await signedIn(client.key);
    const another = (await (await signedIn(client.key)).open("/console")).hidden.csrf!;
    const forms = [
      [approval, { decision: "approve" }],
      [secret, {}],
      [`/console/activity/${action}`, {}],
      ["/console/strategy", { text: "## Guardrails\n- read_only: true" }],
      ["/console/connections", { do: "issue" }],
    ] as const;
    const writes = shop.upstream.writes.length;
    for (const [path, own] of forms) {
      const before = await browser.open(path);
      const fields = { ...before.hidden, ...own };
      const answers = [
        await browser.send(path, { ...fields, csrf: "" }),
        await browser.send(path, { ...fields, csrf: another }),
        await browser.send(path, fields, { origin: "http://127.0.0.1:1" }),
        await browser.send(path, fields, { origin: "null" }),
        await browser.send(path, fields, { "sec-fetch-site": "same-site" }),
        await browser.send("/console/sign-out", { csrf: another }),
      ];
      expect(new Set(answers.map(({ status }) => status)), path).toEqual(new Set([403]));
      expect((await browser.open(path)).text).toBe(before.text);
    }
    expect(shop.upstream.writes).toHaveLength(writes);
  });

  test("so does signing in", async () => {
    const [browser, key] = [visitor(shop.worker), newKey()];
    expect((await browser.send(SIGN_IN, { key })).status).toBe(403);
    const elsewhere = (await visitor(shop.worker).open(SIGN_IN)).hidden;
    const { hidden } = await browser.open(SIGN_IN);
    expect((await browser.send(SIGN_IN, { ...elsewhere, key })).status).toBe(403);
    expect((await browser.send(SIGN_IN, { ...hidden, key }, { origin: "https://elsewhere.invalid" })).status).toBe(403);
    expect((await browser.send(SIGN_IN, { ...hidden, key })).status).toBe(303);
  });
});

test("every page allows only its own style and script, and is neither framed nor cached", async () => {
  const browser = await signedIn();
  const paths = ["/", SIGN_IN, "/console/nowhere", ...PAGES.filter((path) => !path.endsWith(".jsonl"))];
  for (const path of paths) {
    const { html, headers } = await browser.open(path);
    const hash = (tag: string) =>
      createHash("sha256")
        .update(new RegExp(`<${tag}>(.*?)</${tag}>`, "s").exec(html)![1]!)
        .digest("base64");
    expect(headers.get("content-security-policy"), path).toBe(
      `default-src 'none'; style-src 'sha256-${hash("style")}'; script-src 'sha256-${hash("script")}'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
    );
    expect([headers.get("cache-control"), headers.get("x-content-type-options")]).toEqual(["no-store", "nosniff"]);
  }
});
