import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DAY, MINUTE } from "../../../src/lib/time.ts";
import { type ConnectOptions, connect, newKey } from "../../support/mcp.ts";
import { NEW_SECRET, OPERATOR_RULES, startShop } from "./shop.ts";
import { decode, draftOn, hrefOf, linkIn, type Seen, visitor } from "./visitor.ts";

let shop: Awaited<ReturnType<typeof startShop>>;
beforeAll(async () => {
  shop = await startShop();
});
afterAll(() => shop.close());

/** A new tenant: its agent, its owner's browser, and the writes that have reached the shop with its key. */
async function tenant(options?: ConnectOptions) {
  const agent = await connect(shop.worker, options);
  const owner = visitor(shop.worker);
  await owner.signIn(agent.key);
  const sent = () =>
    shop.upstream.writes
      .filter(({ headers }) => headers.authorization === `Bearer ${agent.key}`)
      .map(({ method, url, text }) => `${method} ${url} ${text}`.trim());
  const reprice = async (price: number, id = "1") =>
    `/console/activity/${(await agent.call("update_item", { id, body: { price } })).outcome.action}`;
  return { agent, owner, sent, reprice };
}

const toolsOn = ({ html }: Seen) => [...html.matchAll(/<a class="name"[^>]*>(\w+)/g)].map(([, tool]) => tool);

describe("approvals", () => {
  async function asking(options?: ConnectOptions) {
    const own = await tenant(options);
    const ask = (id = "7", more = {}) => own.agent.call("delete_item", { id, ...more });
    const link = linkIn((await ask()).text);
    const decide = async (decision: string) => own.owner.submit(await own.owner.open(link), { decision });
    return { ...own, ask, link, decide };
  }

  test.each(["modern", "legacy"] as const)("one approval lets that request through once (%s)", async (generation) => {
    const { owner, sent, ask, link, decide } = await asking({ generation });
    expect((await ask("7", { _confirm: link.split("/").at(-1) })).outcome.code).toBe("confirmation_required");
    expect((await owner.open("/console/approvals")).text).toMatch(/Waiting delete_item DELETE \/items\/7/);
    expect((await owner.open(link)).blocks).toEqual(['{\n  "id": "7"\n}']);
    expect((await decide("approve")).text).toContain("Approved.");
    expect((await ask("8")).outcome.code).toBe("confirmation_required");
    expect(sent()).toEqual([]);

    expect((await ask()).outcome.status).toBe("ok");
    expect((await ask("7", { _idempotency_key: "again" })).outcome.code).toBe("confirmation_required");
    expect(sent()).toEqual(["DELETE /items/7"]);
  });

  test("a request that is declined, or whose approval is withdrawn, is not sent", async () => {
    const { sent, ask, decide } = await asking();
    await decide("decline");
    expect((await ask()).text).toContain("The user declined");
    await decide("approve");
    await decide("decline");
    expect((await ask()).text).toContain("The user declined");
    expect(sent()).toEqual([]);
  });

  test("an approval lapses after ten minutes, and an old page cannot approve the next asking", async () => {
    const { owner, sent, ask, link, decide } = await asking();
    const old = await owner.open(link);
    await decide("approve");
    await shop.worker.advance(11 * MINUTE);
    expect((await owner.open(link)).status).toBe(404);
    expect(linkIn((await ask()).text)).toBe(link);
    expect((await owner.submit(old, { decision: "approve" })).status).toBe(409);
    expect((await ask()).outcome.code).toBe("confirmation_required");
    expect(sent()).toEqual([]);
  });

  test("a request too long for a client's prompt is shown whole", async () => {
    const { agent, owner } = await tenant({ capabilities: { elicitation: {} } });
    await owner.submit(await owner.open("/console/strategy"), { text: "## Guardrails\n- confirm_operations: *_note" });
    const body = { text: `${"word ".repeat(20_000)}end` };
    const page = await owner.open(linkIn((await agent.call("create_note", { body })).text));
    expect(JSON.parse(page.blocks[0]!)).toEqual({ body });
  });

  test("the page shows who asked, and the query string less its secrets", async () => {
    const { owner, sent } = await tenant();
    const issued = await owner.submit(await owner.open("/console/connections"), { do: "issue", label: "Laptop" });
    const agent = await connect(shop.worker, { key: issued.blocks[0] });
    const args = { id: "7", force: true, reason: "a&b=c", password: NEW_SECRET, pin: "731" };
    const asked = await agent.call("delete_shelf", args);
    expect(asked.text).toContain("Request: DELETE /shelves/7\n");
    const page = await owner.open(linkIn(asked.text));
    for (const { text } of [page, await owner.open("/console/approvals")]) {
      expect(text).toContain(
        "DELETE /shelves/7?force=true&reason=a%26b%3Dc&password=whk****6a52&pin=****&region=**** ",
      );
      expect(text).toMatch(/Asked by Laptop [\da-f]+/);
    }
    await owner.submit(page, { decision: "approve" });
    await agent.call("delete_shelf", args);
    expect(sent()).toEqual([
      `DELETE /shelves/7?force=true&reason=a%26b%3Dc&password=${NEW_SECRET}&pin=731&region=operators-own`,
    ]);
  });

  test("characters that would not show are spelt out", async () => {
    const { owner, ask } = await asking();
    const page = await owner.open(linkIn((await ask("a\u202eb\u200b")).text));
    expect(page.blocks[0]).toContain('"a\\u202eb\\u200b"');
  });
});

describe("activity", () => {
  test("lists attempts, charts them, filters them and exports what matches", async () => {
    const { agent, owner, reprice } = await tenant();
    expect((await owner.open("/console")).text).toContain("No activity yet");
    await agent.call("create_note", { body: { text: "old", password: "correct-horse-battery" } });
    await shop.worker.advance(2 * DAY);
    await owner.signIn(agent.key);
    await reprice(15);
    await reprice(900);
    await agent.call("create_note", { body: { text: "<" } });

    const all = await owner.open("/console");
    expect(toolsOn(all)).toEqual(["create_note", "update_item", "update_item", "create_note"]);
    expect(all.text).toContain("2 writes 1 refusal");
    expect(all.html).toMatch(/aria-label="\w+ \d+: 1 write, 0 refusals\. \w+ \d+: 1 write, 1 refusal"/);
    expect(all.text).toContain("price 12 → 15");
    const filtered = async (query: string) => toolsOn(await owner.open(`/console?${query}`));
    expect(await filtered("show=actions")).toEqual(["update_item", "create_note"]);
    expect(await filtered("status=failed")).toEqual(["create_note"]);
    expect(await filtered("tool=create_note&period=day")).toEqual(["create_note"]);
    expect(await filtered("status=constructor&period=x")).toHaveLength(4);
    expect((await owner.open("/console?tool=none")).text).toContain("Nothing matches");

    const file = await owner.open("/console/activity.jsonl?tool=create_note");
    expect(file.headers.get("content-disposition")).toContain("attachment");
    expect(
      file.html
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).status),
    ).toEqual(["failed", "ok"]);
    expect(file.html).not.toContain("correct-horse-battery");
  });

  test("pages through a long history, keeping the filter", async () => {
    const { agent, owner, reprice } = await tenant();
    await agent.call("create_note", { body: {} });
    await Promise.all(Array.from({ length: 27 }, (_, index) => reprice(900 + index)));
    const first = await owner.open("/console?status=refused");
    const second = await owner.open(decode(/href="([^"]+)">Older/.exec(first.html)![1]!));
    expect([toolsOn(first).length, toolsOn(second)]).toEqual([25, ["update_item", "update_item"]]);
    expect(second.text).not.toContain("Older");
  });

  test("an undo is shown first, sent once, and keeps its before and after", async () => {
    const { owner, sent, reprice } = await tenant();
    const page = await owner.open(await reprice(15));
    expect(page.text).toContain("Field Before After price 12 15");
    expect(page.text).toMatch(/Undo This request .* PATCH \/items\/1 /);
    expect(JSON.parse(page.blocks.at(-1)!)).toEqual({ id: "1", body: { price: 12 } });
    expect((await owner.submit(page, { seen: "" })).status).toBe(409);
    expect(sent()).toHaveLength(1);

    const done = await owner.submit(page);
    expect(done.text).toMatch(/This was undone by .* Field Before After price 12 15/);
    expect((await owner.submit(page)).text).toBe(done.text);
    expect((await owner.submit(page, { form_id: "another tab" })).text).toContain("has already been undone");
    expect(sent()).toEqual(['PATCH /items/1 {"price":15}', 'PATCH /items/1 {"price":12}']);
    expect((await owner.open("/console")).text).toContain("price 15 → 12");
  });

  test("an undo passes the guards: it overwrites no later edit, and obeys today's strategy", async () => {
    const { owner, sent, reprice } = await tenant();
    const [earlier, later] = [await reprice(15), await reprice(18)];
    const conflict = await owner.submit(await owner.open(earlier));
    expect([conflict.status, conflict.text]).toEqual([409, expect.stringContaining("would overwrite a later edit")]);
    await owner.submit(await owner.open("/console/strategy"), {
      text: "## Guardrails\n- max(update_item.body.price): 10",
    });
    expect((await owner.submit(await owner.open(later))).status).toBe(409);
    expect(sent()).toHaveLength(2);
  });

  test("the button stands for a person's approval, where the undo needs one", async () => {
    const { agent, owner, sent, reprice } = await tenant();
    const path = await reprice(15);
    const text = "## Guardrails\n- confirm_operations: update_item";
    await owner.submit(await owner.open("/console/strategy"), { text });
    const alone = await agent.call("toolweir_undo", { action: path.split("/").at(-1), apply: true });
    expect(alone.text).toContain("needs a person's approval");
    expect((await owner.submit(await owner.open(path))).text).toContain("This was undone");
    expect(sent().at(-1)).toBe('PATCH /items/1 {"price":12}');
  });

  test("an action with no reversal says so, and has no button", async () => {
    const { agent, owner } = await tenant();
    const { action } = (await agent.call("create_note", { body: {} })).outcome;
    const { text } = await owner.open(`/console/activity/${action}`);
    expect(text).toContain("cannot be undone");
    expect(text).not.toContain("Undo this action");
  });
});

describe("strategy", () => {
  test("errors come by line, the draft is kept, and only a good one takes effect", async () => {
    const { agent, owner } = await tenant();
    const page = await owner.open("/console/strategy");
    expect(page.blocks).toEqual([OPERATOR_RULES.trim()]);
    const text =
      "\r\n## Guardrails\r\n- read_onyl: true\r\n- blocked_operations: create_hook\r\n- blocked_operations: nope";
    const refused = await owner.submit(page, { text });
    expect([refused.status, refused.text.match(/Line \d+/g)]).toEqual([400, ["Line 3", "Line 5"]]);
    expect(draftOn(refused)).toBe(text.replaceAll("\r", ""));
    expect((await agent.call("create_hook")).isError).toBe(false);

    const saved = await owner.submit(refused, { text: "## Guardrails\n- blocked_operations: create_note" });
    expect([saved.text, draftOn(saved)]).toEqual([expect.stringContaining("Saved."), expect.stringContaining("_note")]);
    expect((await agent.call("create_note", { body: {} })).outcome.code).toBe("policy");
  });

  test("an old page does not silently replace a newer strategy", async () => {
    const { owner } = await tenant();
    const page = await owner.open("/console/strategy");
    await owner.submit(page, { text: "First." });
    const conflict = await owner.submit(page, { text: "Second." });
    expect([conflict.status, conflict.blocks[0], draftOn(conflict)]).toEqual([409, "First.", "Second."]);
    expect(draftOn(await owner.submit(conflict, { text: "Second." }))).toBe("Second.");
  });
});

describe("connections", () => {
  test("a credential is added, replaced and removed from the model's link, and is never shown", async () => {
    const { agent, owner } = await tenant();
    const page = await owner.open(linkIn((await agent.call("list_invoices")).text));
    expect(page.hidden.connector).toBe("billing");
    for (const credential of ["bill-first-0123456789", "bill-second-0123456789"]) {
      const stored = await owner.submit(page, { do: "store", credential });
      expect(stored.text).toContain("The credential is stored");
      expect(stored.html).not.toContain(credential);
      await agent.call("list_invoices");
      expect(shop.upstream.last.headers.authorization).toBe(`Bearer ${credential}`);
    }
    const asked = await owner.open(hrefOf(await owner.open(page.path), "Remove"));
    expect(asked.text).toMatch(/Remove this credential\? Name billing .* tools that need it will be refused/);
    expect((await agent.call("list_invoices")).isError).toBe(false);
    await owner.submit(asked, { do: "remove" });
    expect((await owner.open(asked.path)).status).toBe(404);
    expect((await agent.call("list_invoices")).outcome.code).toBe("credential_required");
  });

  test("what a connector says to the model is not shown", async () => {
    const { text } = await (await tenant()).owner.open("/console/connections");
    expect(text).toMatch(/billing .* Billing .* helper /);
    expect(text).not.toContain("Ask the user");
  });

  test("a credential that cannot be used is refused with the reason", async () => {
    const { owner } = await tenant();
    const page = await owner.open("/console/connections?connector=shop");
    const credential = newKey();
    const refused = await owner.submit(page, { do: "store", credential });
    expect([refused.status, refused.text]).toEqual([409, expect.stringContaining("another shop account")]);
    expect(refused.html).not.toContain(credential);
    expect((await owner.open("/console/connections?connector=none")).text).toContain("not offered here");
  });

  test("an agent key is shown once, acts for the account, and stops when revoked", async () => {
    const { agent, owner } = await tenant();
    const issued = await owner.submit(await owner.open("/console/connections"), { do: "issue", label: "Laptop" });
    const client = await connect(shop.worker, { key: issued.blocks[0] });
    await client.call("create_note", { body: {} });
    expect(shop.upstream.last.headers.authorization).toBe(`Bearer ${agent.key}`);
    expect(toolsOn(await owner.open("/console"))).toEqual(["create_note"]);
    const listed = await owner.open("/console/connections");
    expect(listed.text).toContain("Laptop");
    expect(listed.html).not.toContain(client.key);
    const asked = await owner.open(hrefOf(listed, "Revoke"));
    expect(hrefOf(listed, "Activity")).toBe(`/console?key=${asked.hidden.key}`);
    expect(asked.text).toMatch(/Revoke this key\? Name Laptop .* will be refused within five seconds/);
    expect((await client.request("tools/list")).status).toBe(200);
    expect((await (await tenant()).owner.open(asked.path)).status).toBe(404);
    await owner.submit(asked, { do: "revoke" });
    expect((await client.request("tools/list")).status).toBe(401);
    expect((await owner.open(asked.path)).text).toContain("revoked already");
  });
});

describe("new secrets", () => {
  async function created() {
    const own = await tenant();
    const result = await own.agent.call("create_hook");
    expect(result.raw).not.toContain(NEW_SECRET);
    return { ...own, link: linkIn(result.notes) };
  }

  test("opening the link spends nothing, and of reveals from several tabs one gets the secret", async () => {
    const { owner, link } = await created();
    expect((await owner.open("/console/secrets")).html).toContain(`href="${link}"`);
    const page = await owner.open(link);
    expect(page.html).not.toContain(NEW_SECRET);
    const answers = await Promise.all(["1", "2", "3"].map((form_id) => owner.submit(page, { form_id })));
    expect(answers.flatMap(({ blocks }) => blocks)).toEqual([NEW_SECRET]);
    expect((await owner.open(link)).text).toContain("This secret is gone");
    expect((await owner.open("/console/activity.jsonl")).html + shop.worker.logs).not.toContain(NEW_SECRET);
  });

  test("it is kept for ten minutes", async () => {
    const { owner, link } = await created();
    await shop.worker.advance(9 * MINUTE);
    const page = await owner.open(link);
    expect(page.status).toBe(200);
    await shop.worker.advance(MINUTE + 1000);
    expect(await owner.submit(page)).toMatchObject({ status: 404, blocks: [] });
  });
});

describe("a form that is sent twice", () => {
  const keysOn = ({ html }: Seen) => html.match(/\?revoke=/g)?.length ?? 0;

  test("is acted on once, and answered alike, whether together or in turn", async () => {
    const { agent, owner, sent, reprice } = await tenant();
    const twice = async (path: string, fields?: Record<string, string>) => {
      const page = await owner.open(path);
      const together = await Promise.all([owner.submit(page, fields), owner.submit(page, fields)]);
      const answers = [...together, await owner.submit(page, fields)];
      expect(new Set(answers.map(({ status, text }) => `${status} ${text}`)).size, path).toBe(1);
      expect([answers[0]!.status, answers[0]!.html.includes("notice bad")], path).toEqual([200, false]);
      return answers[0]!;
    };
    expect((await twice(linkIn((await agent.call("create_hook")).notes))).blocks).toEqual([NEW_SECRET]);
    await twice(linkIn((await agent.call("delete_item", { id: "7" })).text), { decision: "approve" });
    await twice(await reprice(15));
    expect(sent().filter((write) => write.includes("12"))).toHaveLength(1);
    await twice("/console/strategy", { text: "## Guardrails\n- read_only: true" });
    const issued = await twice("/console/connections", { do: "issue" });
    expect(keysOn(await owner.open("/console/connections"))).toBe(1);
    expect((await twice(hrefOf(issued, "Revoke"), { do: "revoke" })).text).toContain("Revoked.");
  });

  test("is finished when its first connection is dropped", async () => {
    const { owner, sent, reprice } = await tenant();
    const page = await owner.open(await reprice(15));
    const [dropped, released] = [new AbortController(), Promise.withResolvers<void>()];
    shop.upstream.answer(async ({ url, headers }) => {
      if (url === "/me") return { json: { id: headers.authorization!.slice(11, 24) } };
      dropped.abort();
      await released.promise;
      return { json: { name: "Mug", price: sent().length === 1 ? 15 : 12 } };
    });
    await expect(owner.send(page.path, page.hidden, {}, dropped.signal)).rejects.toThrow();
    const second = owner.submit(page);
    released.resolve();
    expect((await second).text).toContain("This was undone");
    expect(sent()).toHaveLength(2);
    shop.upstream.reset();
  });

  test("shows its secret to no other session, and not for long", async () => {
    const { agent, owner } = await tenant();
    const page = await owner.open(linkIn((await agent.call("create_hook")).notes));
    await owner.submit(page);
    const other = visitor(shop.worker);
    const { csrf } = (await other.signIn(agent.key)).hidden;
    expect(await other.submit(page, { csrf: csrf! })).toMatchObject({ status: 404, blocks: [] });
    await shop.worker.advance(MINUTE);
    expect(await owner.submit(page)).toMatchObject({ status: 409, blocks: [] });
  });

  test("issues no second key much later, but is tried again if it failed or changed nothing", async () => {
    const { owner } = await tenant();
    const [page, editor] = [await owner.open("/console/connections"), await owner.open("/console/strategy")];
    const sendAll = async () => [
      await owner.submit(page, { do: "issue" }),
      await owner.submit(page, { do: "store", connector: "billing", credential: "" }),
      await owner.submit(editor, { do: "try", text: "## Guardrails\n- read_only: true" }),
    ];
    await sendAll();
    await shop.worker.advance(10 * MINUTE);
    const again = await sendAll();
    expect(again.map(({ status }) => status)).toEqual([409, 400, 200]);
    expect(again[0]!.text).toContain("already sent");
    expect(keysOn(await owner.open(page.path))).toBe(1);
  });
});

test("another tenant, or a visitor with only the link, can neither see nor use what is waiting", async () => {
  const { agent, owner, sent, reprice } = await tenant();
  const approval = linkIn((await agent.call("delete_item", { id: "7" })).text);
  const links = [approval, linkIn((await agent.call("create_hook")).notes), await reprice(15)];
  const other = (await tenant()).owner;
  const { csrf } = (await other.open("/console")).hidden;
  for (const link of links) {
    const before = await owner.open(link);
    const fields = { ...before.hidden, decision: "approve" };
    expect((await other.open(link)).status).toBe(404);
    expect((await other.open(link, { ...fields, csrf: csrf! })).status).toBe(404);
    expect((await visitor(shop.worker).open(link, fields)).text).toContain("Owner key");
    expect((await owner.open(link)).text).toBe(before.text);
  }
  expect((await other.open("/console/activity.jsonl")).html).toBe("");
  expect(sent()).toHaveLength(2);
});

test("text from tools, upstreams, forms and links stays text", async () => {
  const markup = `"'></textarea></pre><x-made onload=1>&lt;`;
  const { agent, owner } = await tenant();
  await agent.call("create_note", { body: { text: markup } });
  const { action } = (await agent.call("update_item", { id: "1", body: { name: markup, price: 1 } })).outcome;
  const approval = linkIn((await agent.call("delete_item", { id: markup.replaceAll("/", "") })).text);
  shop.upstream.answer(() => ({ json: { secret: markup } }));
  const secret = linkIn((await agent.call("create_hook")).notes);
  shop.upstream.reset();
  const [strategy, connections] = [await owner.open("/console/strategy"), await owner.open("/console/connections")];
  const pages = [
    await owner.open("/console"),
    await owner.open(`/console?${new URLSearchParams({ tool: markup, before: markup, done: markup })}`),
    await owner.open(`/console/activity/${action}`),
    await owner.open(approval),
    await owner.submit(await owner.open(secret)),
    await owner.submit(strategy, { text: `## Guardrails\n- ${markup}` }),
    await owner.submit(strategy, { text: markup }),
    await owner.submit(connections, { do: "issue", label: markup }),
    await owner.open(hrefOf(await owner.open("/console/connections"), "Revoke")),
    await owner.submit(strategy, { text: markup, csrf: "" }),
    await owner.submit(connections, { do: "store", connector: markup, credential: "x" }),
    await owner.submit(await owner.open("/console/sign-in"), { key: "", "header:X-Workspace": markup }),
  ];
  for (const { path, html } of pages) {
    expect(html, path).toContain("&lt;x-made onload=1&gt;&amp;lt;");
    expect(html, path).not.toMatch(/<x-made|"'>/);
  }
});
