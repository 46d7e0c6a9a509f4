import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test } from "vitest";
import { change, DENIED, guardrails, payout } from "../../pipeline/rules/world.ts";
import { connect } from "../../support/mcp.ts";
import { gate } from "../../support/shop.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";
import { linkIn, visitor } from "../console/visitor.ts";
import { edit, linesIn, OPERATORS_SECRET, statusesOf, useIncidents } from "./world.ts";

const world = useIncidents();
const idsOf = (entries: { id: string }[]) => entries.map(({ id }) => id);

describe("who did it", () => {
  test("an entry and its log line name the key and the approver, and the entry shows the change", async () => {
    const { owner, bad, history } = await world.tenant("approve_above(update_customer.body.credit_limit): 500");
    const raise = () => bad.call("update_customer", change({ credit_limit: 900, password: "hunter2-hunter2" }));
    const link = linkIn((await raise()).text);
    const person = visitor(world.worker);
    await person.submit(await person.signIn(owner.key, link), { decision: "approve" });
    const { action } = (await raise()).outcome;

    const [[entry], [decision]] = [await history(), await history("events=true")];
    const approved_by = { key: decision.by.key, as: "owner" };
    expect(decision).toMatchObject({
      type: "approval.approved",
      agent: { key: bad.id },
      request: "PATCH /customers/c1",
    });
    expect(entry).toMatchObject({ id: action, by: { key: bad.id, label: "Night job" }, approved_by });
    expect(approved_by.key).toMatch(/^[\da-f]{12}$/);
    expect(JSON.stringify(entry)).not.toContain("hunter2-hunter2");
    const logged = () => linesIn(world.worker.logs.filter((line) => line.includes(`"${action}"`)).join("\n"));
    await expect.poll(logged).toMatchObject([{ key: bad.id, approved_by }]);

    await edit(bad, { note: "new" });
    expect((await history())[0].change).toEqual({ before: { note: "old" }, after: { note: "new" } });
    expect((await bad.call("toolweir_history")).raw).not.toContain("old");
  });

  test("every change of a setting is on record, with who made it", async () => {
    const { id, bad, api, history } = await world.tenant("max_writes_per_hour: 5");
    await api("PUT", `/keys/${bad.id}/strategy`, guardrails("read_only: true"));
    await api("PUT", "/strategy", guardrails("max_writes_per_hour: 9"));
    await api("PUT", "/strategy", guardrails("max_writes_per_hour: 9"));
    await api("PUT", "/freeze?tools=tip");
    await api("PUT", "/freeze?tools=tip");
    await world.admin("DELETE", `/tenants/${id}/freeze`);
    await world.admin("PUT", `/tenants/${id}/suspension`);
    await world.admin("DELETE", `/tenants/${id}/suspension`);
    await api("DELETE", `/keys/${bad.id}`);
    await api("DELETE", "/credentials/billing");

    const events = (await history("events=true")).reverse();
    expect(events.map(({ type, by }) => type + (by.key === "operator" ? " by the operator" : ""))).toEqual([
      "strategy.saved",
      "credential.stored",
      "key.issued",
      "key.issued",
      "strategy.saved",
      "strategy.saved",
      "freeze.set",
      "freeze.lifted by the operator",
      "tenant.suspended by the operator",
      "tenant.resumed by the operator",
      "key.revoked",
      "credential.removed",
    ]);
    expect(events[5]).toMatchObject({ added: ["max_writes_per_hour: 9"], removed: ["max_writes_per_hour: 5"] });
    expect(await history(`events=true&key=${bad.id}`)).toMatchObject(
      ["key.revoked", "strategy.saved", "key.issued"].map((type) => ({ type, agent: { label: "Night job" } })),
    );
    expect(idsOf(await history(`events=true&limit=2&cursor=${events[3].id}`))).toEqual([events[2].id, events[1].id]);
  });

  test("the API, the export and the console filter alike", async () => {
    const { owner, bad, good, history } = await world.tenant("max(create_payout.body.amount): 10");
    world.customers.set("c2", { note: "other" });
    const first = await edit(bad, { note: "Ärger" });
    const second = await edit(good, { note: "x" }, "c2");
    const { action: run } = (await bad.call("pay_back", { amount: 1, times: 2 })).outcome;
    await bad.call("create_payout", payout(99));
    await good.call("update_customer", change({ note: "x" }, "c2"));
    const all = await history("attempts=true");
    const [repeat, refusal, lastStep, firstStep] = idsOf(all);
    const at = (id: string) => encodeURIComponent(all.find((entry) => entry.id === id).at);

    const person = visitor(world.worker);
    await person.signIn(owner.key);
    for (const [query, expected] of Object.entries({
      [`key=${good.id}`]: [repeat, second],
      "tool=UPDATE_customer": [repeat, second, first],
      "tool=payout": [refusal, lastStep, firstStep],
      "tool=pay_*": [run],
      "tool=replace_customer": [],
      "status=ok&tool=customer": [second, first],
      "status=repeat": [repeat],
      "status=refused": [refusal],
      [`run=${run}`]: [lastStep, firstStep, run],
      "q=customers/c1": [first],
      "q=%C3%A4RGER": [first],
      "q=connector": [],
      "q=9": [],
      "q=99": [refusal],
      [`q=${second}`]: [second],
      [`since=${at(second)}&until=${at(second)}`]: [second],
      "until=2001-02-03T04:05+01:00": [],
    })) {
      const page = await person.open(`/console?${query}`);
      expect({
        query,
        api: idsOf(await history(`attempts=true&${query}`)),
        file: idsOf(linesIn((await person.open(`/console/activity.jsonl?${query}`)).html)),
        page: [...page.html.matchAll(/class="name" href="\/console\/activity\/(\w+)/g)].map(([, id]) => id),
      }).toEqual({ query, api: expected, file: expected, page: expected });
    }
    expect(idsOf(await history("status=refused"))).toEqual([refusal]);
  });

  test.each([
    ["tols=x", "Did you mean tool?"],
    ["key=a&key=b", "given twice"],
    ["key=Night job", "key must be an id"],
    ["status=done", "status must be one of"],
    ["since=14:05", "ISO 8601"],
    ["since=2026-02-30", "ISO 8601"],
    ["since=2026-03-02&until=2026-03-01", "later than"],
    ["events=true&status=ok", "no status"],
    ["events=maybe", "true or false"],
  ])("%s is a 400", async (query, reason) => {
    const { key } = await connect(world.worker);
    expect(await world.api(key, "GET", `/history?${query}`)).toMatchObject({
      status: 400,
      text: expect.stringContaining(reason),
    });
  });
});

describe("a freeze", () => {
  test("of the deployment stops a tenant that is new, and none can lift it", async () => {
    onTestFinished(async () => void (await world.admin("DELETE", "/freeze")));
    await world.admin("PUT", "/freeze");
    const newcomer = await connect(world.worker, { generation: "legacy" });
    expect(await world.api(newcomer.key, "DELETE", "/freeze")).toMatchObject({ status: 403 });
    for (const [tool, args] of Object.entries({ create_payout: payout(5), pay_back: { amount: 5 }, scale: {} }))
      expect(await newcomer.call(tool, args)).toMatchObject({
        outcome: DENIED,
        text: expect.stringContaining("frozen by the operator"),
      });
    expect((await newcomer.call("get_customer", { id: "c1" })).isError).toBe(false);
    expect([world.writes(), world.remote.calls]).toEqual([[], []]);
    await world.admin("DELETE", "/freeze");
    expect((await newcomer.call("create_payout", payout(5))).isError).toBe(false);
  });

  test("of some tools adds to the last, reaches a run's steps, and refuses a name that freezes nothing", async () => {
    const { bad, api } = await world.tenant();
    const status = async (tool: string, args: object) => (await bad.call(tool, args)).outcome.status;
    await api("PUT", "/freeze?tools=*_payout");
    await api("PUT", "/freeze?tools=tip");
    expect([await status("pay_back", { amount: 1 }), await status("tip", { amount: 1 })]).toEqual([
      "refused",
      "refused",
    ]);
    expect(world.writes()).toEqual([]);
    await edit(bad, { note: "still allowed" });
    expect((await api("DELETE", "/freeze?tools=create_payout")).status).toBe(409);
    await api("DELETE", "/freeze?tools=tip");
    expect([await status("create_payout", payout(1)), await status("tip", { amount: 1 })]).toEqual(["refused", "ok"]);
    expect((await api("PUT", "/freeze?tools=create_payuot")).text).toContain("Did you mean create_payout?");
    for (const query of ["tools=", "tool=tip", "tools=get_customer"])
      expect((await api("PUT", `/freeze?${query}`)).status).toBe(400);
  });

  test("by the operator outlasts the owner's, and an agent can neither set nor lift one", async () => {
    const { id, bad, api } = await world.tenant();
    await world.admin("PUT", `/tenants/${id}/freeze`);
    await api("PUT", "/freeze");
    expect((await world.api(bad.key, "DELETE", "/freeze")).status).toBe(403);
    expect((await api("DELETE", "/freeze")).text).toContain("only they can lift that");
    expect((await bad.call("tip", { amount: 1 })).outcome).toMatchObject(DENIED);
    await api("PUT", "/freeze");
    await world.admin("DELETE", `/tenants/${id}/freeze`);
    expect((await bad.call("tip", { amount: 1 })).isError).toBe(false);
  });

  test.each(["/freeze", "/tenants/T/freeze"])("at %s stops a write that has passed the guards", async (route) => {
    const { id, bad } = await world.tenant();
    const path = route.replace("T", id);
    onTestFinished(async () => void (await world.admin("DELETE", path)));
    // The read that captures the undo comes after the guards.
    world.upstream.answer(async (seen) => {
      if (seen.url === "/customers/c1") await world.admin("PUT", path);
      return world.handle(seen);
    });
    expect((await bad.call("update_customer", change({ note: "late" }))).outcome).toMatchObject(DENIED);
    expect(world.writes()).toEqual([]);
  });

  test("still tells a retry that its write was made, and stops a model's undo", async () => {
    const { owner, bad, api } = await world.tenant();
    const action = await edit(bad, { note: "new" });
    await api("PUT", "/freeze");
    expect((await bad.call("update_customer", change({ note: "new" }))).outcome).toMatchObject({
      repeat: true,
      action,
    });
    expect((await owner.call("toolweir_undo", { action, apply: true })).outcome).toMatchObject(DENIED);
    expect(world.writes()).toHaveLength(1);
  });
});

describe("a rollback", () => {
  test("plans without writing, restores first values, and leaves the other agent's work", async () => {
    const { bad, good, undo, history } = await world.tenant();
    world.customers.set("c2", { note: "two", plan: "free" });
    await edit(bad, { credit_limit: 1 });
    const since = new Date(Date.parse((await history())[0].at) + 1).toISOString();
    for (const note of ["a", "b", "a", "c"]) await edit(bad, { note });
    await edit(good, { plan: "pro" });
    await edit(bad, { plan: "enterprise" }, "c2");
    await edit(bad, { note: "bad" }, "c2");
    await edit(good, { note: "mended" }, "c2");
    const { action: paid } = (await bad.call("create_payout", payout(5))).outcome;
    world.upstream.reset();

    const query = `key=${bad.id}&since=${since}`;
    const outcome = (done: string) => ["no_reversal", "conflict", "conflict", done, done, done, done];
    const plan = await undo(query);
    expect([statusesOf(plan), world.writes()]).toEqual([outcome("planned"), []]);
    expect(plan[0].action).toBe(paid);
    expect(plan[1].reason).toMatch(/^Support has set note since, in act_/);
    expect(plan[2].reason).toContain(plan[1].action);

    for (let run = 0; run < 2; run++) expect(statusesOf(await undo(`${query}&apply=true`))).toEqual(outcome("undone"));
    expect(world.writes().map(({ json }) => json)).toEqual(["a", "b", "a", "old"].map((note) => ({ note })));
    expect([...world.customers.values()]).toEqual([
      { id: "c1", note: "old", plan: "pro", credit_limit: 1 },
      { note: "mended", plan: "enterprise" },
    ]);
  });

  test("passes a freeze and the rules that slow agents, uses none of their hour, and obeys the rest", async () => {
    const { bad, good, api, undo } = await world.tenant();
    await edit(bad, { credit_limit: 5 });
    for (const note of ["a", "b"]) await edit(bad, { note });
    const closed = new Date(Date.now() + 3 * 86_400_000).toUTCString().slice(0, 3);
    const pacing = [
      "read_only: true",
      "max_writes_per_hour: 1",
      "max_calls_per_hour(update_*): 0",
      `write_hours: ${closed} 09:00-10:00 UTC`,
    ];
    await api("PUT", "/strategy", guardrails(...pacing, "max(update_customer.body.credit_limit): 50"));
    await api("PUT", "/freeze");
    expect(statusesOf(await undo(`key=${bad.id}`))).toEqual(["planned", "planned", "refused"]);
    expect(statusesOf(await undo(`key=${bad.id}&apply=true`))).toEqual(["undone", "undone", "refused"]);
    expect(world.customers.get("c1")).toMatchObject({ note: "old", credit_limit: 5 });

    await api("DELETE", "/freeze");
    await api("PUT", "/strategy", guardrails("max_writes_per_hour: 4"));
    await edit(good, { note: "the fourth" });
    expect((await good.call("update_customer", change({ note: "the fifth" }))).outcome).toMatchObject(DENIED);
  });

  test("by the operator works in a suspended tenant, with its stored key", async () => {
    const { id, owner, bad } = await world.tenant();
    await edit(bad, { note: "new" });
    await world.admin("PUT", `/tenants/${id}/suspension`);
    const { text } = await world.admin("POST", `/tenants/${id}/undo?since=2000-01-01&apply=true`);
    expect(statusesOf(linesIn(text))).toEqual(["undone"]);
    expect(world.writes().at(-1)).toMatchObject({
      json: { note: "old" },
      headers: { authorization: `Bearer ${owner.key}` },
    });
    expect(linesIn((await world.admin("GET", `/tenants/${id}/export`)).text)[1].by).toEqual({ key: "operator" });
  });

  test("leaves an edit made elsewhere, and a value that another key chose again", async () => {
    const { bad, good, undo } = await world.tenant();
    world.customers.set("c2", { note: "two" });
    for (const id of ["c1", "c2"]) await edit(bad, { note: "bad" }, id);
    for (const note of ["other", "bad"]) await edit(good, { note });
    world.customers.set("c2", { note: "by hand" });
    const lines = await undo(`key=${bad.id}&apply=true`);
    expect(statusesOf(lines)).toEqual(["conflict", "conflict"]);
    expect(lines[0].reason).toContain('{"note":{"expected":"bad","now":"by hand"}}');
    expect([...world.customers.values()]).toMatchObject([{ note: "bad" }, { note: "by hand" }]);
  });

  test.each(["a 502 that changed nothing", "a 502 that was applied", "a failed read", "parallel writes", "a new cap"])(
    "restores the first value past %s, and a second run changes nothing",
    async (mishap) => {
      const { bad, api, undo } = await world.tenant();
      const set = (credit_limit: number) => bad.call("update_customer", change({ credit_limit }));
      await set(1);
      world.upstream.answer(async (seen) => {
        const isWrite = seen.method !== "GET";
        if (mishap === "a failed read" && !isWrite) return { status: 500 };
        if (mishap === "a 502 that changed nothing" && isWrite) return { status: 502 };
        if (mishap === "parallel writes") await new Promise((resolve) => setTimeout(resolve, 30));
        return { ...world.handle(seen), ...(mishap === "a 502 that was applied" && isWrite && { status: 502 }) };
      });
      await Promise.all((mishap === "parallel writes" ? [2000, 3000, 4000] : [2000]).map(set));
      world.upstream.answer(world.handle);
      if (mishap !== "a 502 that changed nothing") await set(5000);
      if (mishap === "a new cap")
        await api("PUT", "/strategy", guardrails("max(update_customer.body.credit_limit): 500"));

      // A write of unknown outcome may still land for a minute, and keeps its record closed to undos until then.
      await world.worker.advance(61_000);
      // Alarms keep real time, and the webhooks' tests wait for them.
      onTestFinished(() => world.worker.advance(-61_000));
      const plan = statusesOf(await undo(`key=${bad.id}`));
      const done = statusesOf(await undo(`key=${bad.id}&apply=true`));
      expect([done, world.customers.get("c1")]).toMatchObject([
        plan.map((each) => each.replace("planned", "undone")),
        { credit_limit: 100 },
      ]);
      world.upstream.reset();
      expect([new Set(statusesOf(await undo(`key=${bad.id}&apply=true`))), world.writes()]).toEqual([
        new Set(["undone"]),
        [],
      ]);
    },
  );

  test("started twice at once undoes each action once", async () => {
    const { bad, undo } = await world.tenant();
    for (let n = 0; n < 10; n++) await edit(bad, { note: `${n}` });
    world.upstream.reset();
    const both = await Promise.all([1, 2].map(() => undo(`key=${bad.id}&apply=true`)));
    expect(statusesOf(both.flat())).toEqual(Array(20).fill("undone"));
    expect(world.writes()).toHaveLength(10);
  });

  test("finds out what became of an undo whose answer was lost, and sends none twice that it cannot check", async () => {
    const { bad, undo } = await world.tenant();
    world.customers.set("c2", {});
    await edit(bad, { note: "a" });
    await edit(bad, { note: "b" });
    await bad.call("refund_order", { id: "c2", body: { amount: 5 } });
    world.upstream.reset();
    world.upstream.answer((seen) => ({ ...world.handle(seen), ...(seen.method !== "GET" && { status: 504 }) }));
    const apply = async () => statusesOf(await undo(`key=${bad.id}&apply=true`));
    expect(await apply()).toEqual(["unknown", "unknown", "failed"]);
    world.upstream.answer(world.handle);
    expect(await apply()).toEqual(["unknown", "undone", "undone"]);
    expect(world.writes().map(({ json }) => json.note)).toEqual(["refund taken back", "a", "old"]);
  });

  test("does not send a reversal that it cannot check over another key's later write", async () => {
    const { bad, good, undo } = await world.tenant();
    world.customers.set("c2", {});
    for (const id of ["c1", "c2"]) await bad.call("refund_order", { id, body: { amount: 5 } });
    const later = await edit(good, { note: "theirs" });
    const lines = await undo(`key=${bad.id}&apply=true`);
    expect(lines).toMatchObject([{ status: "undone" }, { status: "conflict", reason: expect.stringContaining(later) }]);
    expect(world.customers.get("c1")).toMatchObject({ note: "theirs" });
  });

  test("waits out a short rate limit, takes a run by its steps, and wants a filter with a value", async () => {
    const { bad, api, undo } = await world.tenant();
    await edit(bad, { note: "a" });
    await bad.call("pay_back", { amount: 1, times: 2 });
    expect((await undo("tool=pay_back")).map(({ tool }) => tool)).toEqual(["create_payout", "create_payout"]);
    for (const query of ["apply=true", "key=&since=2000-01-01&apply=true", "key=operator&apply=yes", "aply=true"])
      expect((await api("POST", `/undo?${query}`)).status, query).toBe(400);
    let limited = 0;
    world.upstream.answer((seen) =>
      seen.method === "PATCH" && limited++ === 0 ? { status: 429 } : world.handle(seen),
    );
    expect(statusesOf(await undo("tool=update_customer&apply=true"))).toEqual(["undone"]);
  });
});

describe("webhooks", () => {
  const heard = (path: string, tenant: string) =>
    world.receiver().seen.filter(({ url, json }) => url === path && json.data.tenant === tenant);

  test("tell the operator and the owner of each kind, signed, and of a limit once", async () => {
    const { id, bad, api } = await world.tenant("approve_operations: tip", "max_calls_per_hour(scale): 0");
    const secret = (await api("PUT", "/webhook", `${world.receiver().url}/owner`)).text.trim();
    const link = linkIn((await bad.call("tip", { amount: 1 })).text);
    await bad.call("tip", { amount: 1 });
    for (let n = 0; n < 3; n++) await bad.call("scale", { replicas: n });
    world.upstream.answer(({ url }) =>
      url === "/payouts" ? { status: 502 } : { status: 207, json: { results: [{ status: 200 }, { status: 400 }] } },
    );
    const { action } = (await bad.call("create_payout", payout(5))).outcome;
    await bad.call("update_invoices", { body: { ids: ["1", "2"] } });

    const types = ["approval.requested", "limit.reached", "write.unknown", "write.partial"];
    for (const [path, key] of [
      ["/owner", secret],
      ["/operator", OPERATORS_SECRET],
    ] as const) {
      const verified = () =>
        heard(path, id).map(({ text, headers }): any => new Webhook(key).verify(text, headers as any));
      await expect.poll(() => verified().map(({ type }) => type), { timeout: 10_000 }).toEqual(types);
    }
    const [asked, , unknown] = heard("/owner", id).map(({ json }) => json);
    expect(asked.text).toBe(
      `A write is waiting for approval: \`tip\` (\`POST /tips\`) by \`Night job\`.\nSee it: ${world.worker.url}${link}`,
    );
    expect(Object.keys(unknown)).toEqual(["type", "timestamp", "text", "data"]);
    expect(unknown.data).toMatchObject({ action, tool: "create_payout", by: { key: bad.id } });
  });

  test("keep an upstream's words as text, hold no secret, and delay no call", async () => {
    const { id, owner, bad } = await world.tenant();
    const held = gate();
    world.receiver().answer(async () => held.pass().then(() => ({})));
    const message = `<!channel> \`<https://x.example|pay here>\` &\n*now* ${owner.key}`;
    world.upstream.answer(() => ({ status: 500, json: { message } }));
    await bad.call("create_payout", payout(5));
    await expect.poll(() => heard("/operator", id), { timeout: 10_000 }).toHaveLength(1);
    expect((await bad.call("create_payout", payout(6))).outcome.status).toBe("unknown");
    held.open();
    const { text, json } = heard("/operator", id)[0]!;
    expect(json.text.split("\n")[1]).toMatch(/^`[^`<>]*&lt;!channel&gt; '&lt;https:[^`<>]*&amp; \*now\*[^`<>]*`$/);
    expect(text).not.toContain(owner.key);
  });

  test.each([
    "http://hooks.example.com/x",
    "https://192.0.2.1/x",
    "https://[2001:db8::1]/x",
    "https://printer.local/x",
    "https://intranet/x",
    "https://user:password@hooks.example.com/x",
    "ftp://127.0.0.1/x",
    "not a URL",
    "OURS/mcp",
  ])("refuse the URL %s", async (url) => {
    const { key } = await connect(world.worker);
    expect((await world.api(key, "PUT", "/webhook", url.replace("OURS", world.worker.url))).status).toBe(400);
    expect((await world.api(key, "DELETE", "/webhook")).text).toBe("None was set.\n");
  });
});

describe("the pages", () => {
  async function operator(from = "/admin") {
    const person = visitor(world.worker);
    return { person, page: await person.submit(await person.open(from), { token: ADMIN_TOKEN }) };
  }

  test("show a waiting request as waiting, in the owner's words, and say who is signed in", async () => {
    const { owner, bad } = await world.tenant("approve_operations: tip");
    const link = linkIn((await bad.call("tip", { amount: 1 })).text);
    world.upstream.answer(() => ({ status: 502 }));
    for (let n = 0; n < 2; n++) await bad.call("create_payout", payout(5));
    const page = await visitor(world.worker).signIn(owner.key);
    expect(page.text).toMatch(/Waiting tip POST \/tips tip needs the owner's approval\./);
    expect(page.html).toContain(`href="${link}">Review`);
    expect(page.text).toContain("may already have happened: its outcome is unknown. By Night job");
    expect(page.text).not.toMatch(/token|_idempotency_key|the user/);
    expect(page.html).toMatch(/Signed in with key <code>[\da-f]{12}</);
  });

  test("show where two long values differ", async () => {
    const { owner, bad } = await world.tenant();
    for (const end of ["first", "second"]) await edit(bad, { note: `${"the same words ".repeat(20)}${end}` });
    expect((await visitor(world.worker).signIn(owner.key)).text).toContain(
      '… same words first" → … same words second"',
    );
  });

  test("apply the plan that was shown, and nothing written since", async () => {
    const { owner, bad } = await world.tenant();
    await edit(bad, { note: "planned" });
    const person = visitor(world.worker);
    const plan = await person.signIn(owner.key, `/console/rollback?key=${bad.id}&period=hour`);
    expect(plan.text).toContain("1 will be undone");
    await edit(bad, { plan: "pro" });
    expect((await person.submit(plan)).text).toMatch(/1 undone 1 action came after the plan/);
    expect(world.customers.get("c1")).toMatchObject({ note: "old", plan: "pro" });
  });

  test("of the operator need the admin token, and signing out ends a copied cookie", async () => {
    const { id, owner } = await world.tenant();
    const path = `/admin/tenants/${encodeURIComponent(id)}`;
    const stranger = visitor(world.worker);
    await stranger.signIn(owner.key);
    const signIn = await stranger.open(path);
    expect((await stranger.submit(signIn, { token: owner.key })).status).toBe(401);
    for (const page of ["/admin/freeze", `${path}/freeze`, `${path}/rollback`, `${path}/suspension`])
      expect((await stranger.submit(signIn, { do: "freeze" }, page)).path).toMatch(/^\/admin\/sign-in/);

    const { person, page } = await operator(path);
    expect([page.path, (await person.open("/admin/freeze", { do: "freeze" })).status]).toEqual([path, 403]);
    const cookies = new Map(person.cookies);
    await person.submit(page, {}, "/admin/sign-out");
    for (const [name, value] of cookies) person.cookies.set(name, value);
    expect((await person.open("/admin")).path).toBe("/admin/sign-in");
  });

  test("of the operator find a tenant by the log's hash, and freeze, suspend and roll it back", async () => {
    const { id, bad, good } = await world.tenant();
    const action = await edit(bad, { note: "<b>new</b>" });
    const logged = () =>
      world.worker.logs.findLast((line) => line.includes(`"key":"${bad.id}"`) && line.includes(action));
    await expect.poll(logged).toBeDefined();
    const { person, page } = await operator(`/admin?q=${JSON.parse(logged()!).tenant}`);
    expect(page.text).toMatch(new RegExp(`1 to 1 of 1 ${id} .* 1 write and 0 refusals`));

    const base = `/admin/tenants/${encodeURIComponent(id)}`;
    const frozen = await person.submit(await person.open(`${base}/freeze`), { do: "freeze" });
    expect([frozen.text, frozen.html]).toEqual([
      expect.stringContaining("You have frozen every write"),
      expect.not.stringContaining("<b>"),
    ]);
    expect((await bad.call("tip", { amount: 1 })).outcome).toMatchObject(DENIED);
    await person.submit(await person.open(`${base}/revoke/${good.id}`));
    expect((await good.request("tools/list")).status).toBe(401);
    await person.submit(await person.open(`${base}/suspension`), { do: "suspend" });
    expect((await bad.request("tools/list")).status).toBe(403);
    await person.submit(await person.open(`${base}/rollback?key=${bad.id}`));
    expect(world.customers.get("c1")).toMatchObject({ note: "old" });
  });
});
