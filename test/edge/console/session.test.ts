import { createHash } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../src/lib/time.ts";
import { seal, unseal } from "../../../src/state/seal.ts";
import { connect, newKey } from "../../support/mcp.ts";
import type { Answer } from "../../support/upstream.ts";
import { ADMIN_TOKEN, SECRET } from "../../support/worker.ts";
import { startShop } from "./shop.ts";
import { draftOn, hrefOf, linkIn, visitor } from "./visitor.ts";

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

const admin = (method: string, path: string, body?: object) =>
  fetch(`${shop.worker.url}/admin/v1/tenants/${path}`, {
    method,
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });

async function ownerKey(tenant: string) {
  return (await (await admin("POST", `${tenant}/keys`, { role: "owner" })).json()) as { id: string; key: string };
}

describe("signing in", () => {
  test("no page opens without a session, even with a key in the request", async () => {
    const key = newKey();
    for (const path of PAGES) {
      const seen = await visitor(shop.worker).send(`${path}?key=${key}`, undefined, { authorization: `Bearer ${key}` });
      expect([seen.status, seen.headers.get("location")?.split("?")[0]], path).toEqual([303, SIGN_IN]);
    }
  });

  test.each([
    "/console/connections?connector=billing",
    "/console?tool=create_note&status=failed",
    "/console/activity.jsonl?tool=create_note",
  ])("a visitor lands on %s, which they asked for", async (path) => {
    const landed = await visitor(shop.worker).signIn(newKey(), path);
    expect([landed.status, landed.path]).toEqual([200, path]);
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

  test("a form sent after the session has ended leads back to its page, with no word of success", async () => {
    const referer = `${shop.worker.url}/console/connections?connector=billing&done=stored`;
    const form = await visitor(shop.worker).open("/console/connections", { do: "store" }, { referer });
    expect([form.path.split("?")[0], form.hidden.next]).toEqual([SIGN_IN, "/console/connections?connector=billing"]);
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
    const { id, key } = await ownerKey("revoked");
    const browser = await signedIn(key);
    const asked = await browser.open(`/console/connections?revoke=${id}`);
    expect(asked.text).toContain("You are signed in with this key");
    const after = await browser.submit(asked, { do: "revoke" });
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

describe("a draft", () => {
  const text = "## Guardrails\n- read_only: true\n\nA & B <c>";

  test.each([
    ["/console/strategy", { text }],
    ["/console/connections", { do: "issue", label: "Laptop", strategy: text }],
  ])("sent to %s after the session has ended comes back, unsaved", async (path, fields) => {
    const key = newKey();
    const browser = await signedIn(key);
    const page = await browser.open(path);
    await shop.worker.advance(9 * HOUR);
    const asked = await browser.submit(page, fields);
    const mistyped = await browser.submit(asked, { key: " " }, SIGN_IN);
    const back = await browser.submit(mistyped, { key }, SIGN_IN);
    expect([back.path, draftOn(back)]).toEqual([`${path}?draft=kept`, text]);
    expect(back.text).toContain("Not saved yet");
    expect((await browser.open(path)).text).toBe(page.text);
    expect(draftOn(await (await signedIn(key)).open(back.path))).toBe("");
    expect((await browser.submit(back, fields)).text).toMatch(/Saved\.|Copy the new key/);
  });

  test("for one key comes back to that key's editor, also after a sign-in in another tab", async () => {
    const key = newKey();
    const browser = await signedIn(key);
    const path = hrefOf(await browser.submit(await browser.open("/console/connections"), { do: "issue" }), "Add rules");
    const page = await browser.open(path);
    browser.cookies.clear();
    const back = await browser.submit(await browser.submit(page, { text }, path), { key }, SIGN_IN);
    expect([back.path, draftOn(back)]).toEqual([`${path}&draft=kept`, text]);
    const stale = await browser.submit(page, { text }, path);
    expect([stale.status, draftOn(stale), draftOn(await browser.open(path))]).toEqual([403, text, ""]);
    expect((await browser.submit(stale, { text }, path)).text).toContain("Saved.");
  });
});

describe("while the key cannot be checked", () => {
  const CONNECTIONS = "/console/connections";
  afterEach(() => shop.upstream.reset());

  async function outage(status: number) {
    await shop.worker.advance(6 * MINUTE);
    shop.upstream.answer(() => ({ status }));
  }

  test.each([500, 429])("an owner can look and stop, and do nothing else (%s)", async (status) => {
    const agent = await connect(shop.worker);
    const approval = linkIn((await agent.call("delete_item", { id: "1" })).text);
    const secret = linkIn((await agent.call("create_hook")).notes);
    const browser = await signedIn(agent.key);
    const issued = await browser.submit(await browser.open(CONNECTIONS), { do: "issue" });
    await outage(status);

    for (const path of PAGES) expect((await browser.send(path)).status, path).toBe(200);
    const asked = await browser.open(hrefOf(issued, "Revoke"));
    const denied = [
      await browser.submit(await browser.open(approval), { decision: "approve", do: "revoke" }),
      await browser.submit(await browser.open(secret), { decision: "decline", do: "freeze" }),
      await browser.submit(asked, { do: "issue", decision: "decline" }),
      await browser.submit(asked, { connector: "billing", do: "remove" }, "/oauth/connect"),
      await browser.open("/oauth/callback?state=1&code=2"),
    ];
    for (const seen of denied)
      expect([seen.status, seen.text]).toEqual([503, expect.stringContaining("Nothing was changed")]);
    const unsaved = await browser.submit(await browser.open("/console/strategy"), { text: "Mine." });
    expect([unsaved.status, draftOn(unsaved), draftOn(await browser.open(unsaved.path))]).toEqual([503, "Mine.", ""]);

    expect((await browser.submit(await browser.open(approval), { decision: "decline" })).text).toContain("Declined.");
    expect((await browser.submit(asked, { do: "revoke" })).text).toMatch(/Revoked\..* No keys yet/);
    expect((await browser.submit(asked, { do: "remove", connector: "shop" })).text).toContain("is removed");

    shop.upstream.reset();
    expect((await browser.submit(await browser.open(secret))).status).toBe(200);
  });

  test("a page does not wait for a verify route that hangs, and its late answer counts", async () => {
    const browser = await signedIn();
    await shop.worker.advance(6 * MINUTE);
    const late = Promise.withResolvers<Answer>();
    shop.upstream.answer(() => late.promise);
    const page = await browser.open(CONNECTIONS);
    expect([page.status, (await browser.submit(page, { do: "issue" })).status]).toEqual([200, 503]);
    late.resolve({ status: 401 });
    shop.upstream.answer(() => ({ status: 500 }));
    await expect.poll(async () => (await browser.open("/console")).path).toBe(SIGN_IN);
  });

  test("so they can with a cookie from an earlier release or an issued key", async () => {
    const key = newKey();
    const browser = await signedIn(key);
    await browser.submit(await browser.open(CONNECTIONS), { do: "issue", label: "Laptop" });
    const issued = await signedIn((await ownerKey(`account:${key.slice(4, 17)}`)).key);
    const [env, binding] = [{ TOOLWEIR_SECRET: SECRET } as any, `console:${shop.worker.url}`];
    const [name, cookie] = [...browser.cookies].find(([each]) => each.includes("session"))!;
    const { vouched: _, ...earlier } = await unseal<any>(env, binding, cookie);
    browser.cookies.set(name, await seal(env, binding, earlier));
    await outage(500);
    for (const owner of [browser, issued]) {
      const page = await owner.open(CONNECTIONS);
      expect(page.text).toContain("Laptop");
      expect((await owner.submit(page, { do: "issue" })).status).toBe(503);
    }
    expect((await visitor(shop.worker).signIn(key)).status).toBe(503);
  });

  test("a key that was rejected or revoked, or a suspended tenant, stays out", async () => {
    const keys = [newKey(), newKey(), newKey(), newKey()] as const;
    const [seen, unseen, suspended, owner] = await Promise.all(keys.map((key) => signedIn(key)));
    await owner!.submit(await owner!.open(CONNECTIONS), { do: "issue" });
    const issued = await ownerKey(`account:${keys[3].slice(4, 17)}`);
    const revoked = await signedIn(issued.key);
    shop.rejected.add(keys[0]).add(keys[1]);
    await shop.worker.advance(6 * MINUTE);
    await seen!.open("/console");
    // Only the agent has met this rejection.
    await (await connect(shop.worker, { key: keys[1] })).request("tools/list");
    await outage(500);
    await admin("PUT", `account:${keys[2].slice(4, 17)}/suspension`);
    await owner!.submit(await owner!.open(`${CONNECTIONS}?revoke=${issued.id}`), { do: "revoke" });
    for (const browser of [seen!, unseen!, revoked]) expect((await browser.open("/console")).path).toBe(SIGN_IN);
    expect((await suspended!.open("/console")).status).toBe(403);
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
