import { beforeEach, describe, expect, test } from "vitest";
import type { Capture } from "../../src/index.ts";
import { signedIn } from "../edge/oauth/visitor.ts";
import { useShop } from "../support/fixture.ts";
import { connect, type McpClient } from "../support/mcp.ts";
import { gate, setRules } from "../support/shop.ts";
import { storedText } from "../support/stored.ts";
import type { Handler, Seen } from "../support/upstream.ts";
import { bankConnector } from "./bank.ts";

const text = { type: "string" };
const names = "name engine_version version conversion_goal api_secret pin".split(" ");
const database = {
  type: "object",
  properties: {
    ...Object.fromEntries(names.map((name) => [name, text])),
    size: { type: "integer" },
    labels: { type: "object" },
  },
};
const user = { type: "object", properties: { name: text, bio: text, passcode: { ...text, writeOnly: true } } };
const ROUTES = ["db", "env", "user"].flatMap((noun) =>
  ["get", "put", "patch"].map((verb) => `${verb}_${noun} ${verb.toUpperCase()} /${noun}s/{id}`),
);

/** Restores the fields that the write sends, as an operator's own function might. */
const capture: Capture = async ({ id, body }, context) => {
  const state: any = await context.call("get_db", { id });
  const before = Object.fromEntries(Object.keys(body as object).map((name) => [name, state[name]]));
  return {
    tool: "patch_db",
    arguments: { id, body: before },
    change: { read: { tool: "get_db", arguments: { id } }, before },
  };
};

const shop = useShop((url) => ({
  config: {
    connectors: [
      bankConnector(
        url,
        [...ROUTES, "rotate POST /dbs/{id}/rotate", "resize POST /dbs/{id}/resize"],
        {
          operations: {
            "GET /dbs/{id}": { redact: ["pin"] },
            "POST /dbs/{id}/rotate": { undo: capture },
            "POST /dbs/{id}/resize": { undo: capture },
          },
        },
        {
          put_db: database,
          patch_db: database,
          put_user: user,
          put_env: { type: "object", additionalProperties: text },
        },
      ),
    ],
  },
}));

const [OLD, NEW] = ["earlier-secret-0123456789", "later-secret-9876543210"];
let record: any;
/** What the upstream makes of a record as it stores it, and as it shows it. */
let store: (record: any) => any;
let show: (record: any) => any;

const api = ({ method, json }: Seen) => {
  if (method !== "GET") record = store(method === "PUT" ? json : { ...record, ...json });
  return { json: show(record) };
};
const failWrites = (handler: Handler) =>
  shop.upstream.answer((seen, response) => (seen.method === "GET" ? api(seen) : handler(seen, response)));
beforeEach(() => {
  store = show = (same) => same;
  shop.upstream.answer(api);
});

async function edited(tool: string, from: object, body: object) {
  record = structuredClone(from);
  const client = await connect(shop.worker);
  const write = await client.call(tool, { id: "1", body });
  const { action } = write.outcome;
  return { client, write, action, undo: (more = {}) => client.call("toolweir_undo", { action, apply: true, ...more }) };
}

describe("an undo restores", () => {
  test.each(["engine_version", "version"])("%s, which the upstream stored in another form", async (field) => {
    store = (next) => ({ ...next, [field]: next[field].replace(/^16$/, "16.4") });
    const { undo } = await edited("patch_db", { [field]: "14.9" }, { [field]: "16" });
    expect([(await undo()).notes, record]).toEqual([expect.stringContaining("is undone"), { [field]: "14.9" }]);
  });

  test.each<[string, string, object, object]>([
    [
      "what a PUT cleared",
      "put_db",
      { name: "a", conversion_goal: "b", engine_version: "1", version: "2" },
      { name: "z" },
    ],
    ["a field that the schema leaves out", "put_db", { name: "a", colour: "red" }, { name: "z" }],
    ["the other keys of a map", "put_env", { A: "1", B: "2", C: "3", VERSION: "4", UPDATED: "5" }, { A: "9" }],
    ["those of a nested one", "put_db", { labels: { A: 1, B: 2, C: 3 } }, { labels: { A: 9 } }],
  ])("%s", async (_name, tool, from, body) => {
    const { undo } = await edited(tool, from, body);
    expect([record, (await undo()).isError, record]).toEqual([body, false, from]);
  });

  test.each([true, false])(
    "what a PUT of unknown outcome cleared, or says that it has changed (applied: %s)",
    async (isApplied) => {
      failWrites((seen) => ({ ...(isApplied && api(seen)), status: 502 }));
      const { undo } = await edited("put_env", { A: "1", B: "2" }, { A: "9" });
      shop.upstream.answer(api);
      await undo();
      expect(record).toEqual({ A: "1", B: "2" });
    },
  );

  test("what it can, and does not say undone, when the upstream masked what a PUT cleared", async () => {
    show = (shown) => ({ ...shown, api_secret: shown.api_secret && "sk_…1234" });
    const { client, action, undo } = await edited("put_db", { name: "a", api_secret: OLD }, { name: "z" });
    const { notes } = await undo();
    expect([notes, record]).toEqual([expect.stringMatching(/Only part.*cleared api_secret/s), { name: "a" }]);
    const owner = await signedIn(shop.worker.url, client.key);
    expect(notes + (await owner.open(`/console/activity/${action}`)).html).not.toMatch(/(is|was) undone/);
  });
});

test("an edit that is sent again, after its first try went through unseen, leaves the undo to that try", async () => {
  failWrites((seen) => ({ ...api(seen), status: 502 }));
  const { client, action, undo } = await edited("patch_db", { size: 1 }, { size: 2 });
  shop.upstream.answer(api);
  const again = await client.call("patch_db", { id: "1", body: { size: 2 }, _idempotency_key: "again" });
  expect(again.notes).toContain(`the action to undo is ${action}`);
  expect([(await undo()).isError, record]).toEqual([false, { size: 1 }]);
});

describe("in a nested record, an undo", () => {
  const merged = (into: any, more: any): any =>
    typeof more !== "object"
      ? more
      : {
          ...into,
          ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merged(into?.[key], value)])),
        };

  test.each(["put_db", "patch_db"])("by %s keeps a key that someone has set beside its own", async (tool) => {
    const { undo } = await edited(tool, { labels: { A: 1, B: 2 } }, { labels: { A: 9, B: 2 } });
    Object.assign(record.labels, { B: 3, D: 4 });
    expect([(await undo()).isError, record]).toEqual([false, { labels: { A: 1, B: 3, D: 4 } }]);
  });

  test.each([{}, { resourceVersion: "7" }])(
    "leaves the version to the upstream, when the write sent %j",
    async (lock) => {
      failWrites(({ json }) => {
        const { resourceVersion } = record.labels;
        if ((json.labels.resourceVersion ?? resourceVersion) !== resourceVersion) return { status: 409 };
        record = merged(merged(record, json), { labels: { resourceVersion: `${Number(resourceVersion) + 13}` } });
        return { json: record };
      });
      const { undo } = await edited(
        "patch_db",
        { labels: { app: "a", resourceVersion: "7" } },
        { labels: { app: "x", ...lock } },
      );
      expect([(await undo()).isError, record]).toEqual([false, { labels: { app: "a", resourceVersion: "33" } }]);
    },
  );
});

test("an undo takes out a key that a PUT added, in a record that is wrapped in result", async () => {
  show = (result) => ({ success: true, result });
  const { undo } = await edited("put_env", { A: "1", B: "2" }, { A: "9", Z: "1" });
  expect([(await undo()).isError, record]).toEqual([false, { A: "1", B: "2" }]);
});

test("an undo restores a field that a PATCH reset on the side", async () => {
  store = (next) => (next.name === "z" ? { ...next, size: 0 } : next);
  const { undo } = await edited("patch_db", { name: "a", size: 5 }, { name: "z" });
  expect([record.size, (await undo()).isError, record]).toEqual([0, false, { name: "a", size: 5 }]);
});

test("an undo of a PATCH sends no secret that the write left alone", async () => {
  await (await edited("patch_db", { name: "a", api_secret: OLD }, { name: "z" })).undo();
  expect(shop.upstream.writes.at(-1)?.json).toEqual({ name: "a" });
});

test("a PUT that cleared a secret which no read shows is not called undone", async () => {
  show = ({ passcode, ...shown }) => ({ ...shown, has_passcode: passcode !== undefined });
  const { undo } = await edited("put_user", { name: "a", passcode: OLD }, { name: "z" });
  expect((await undo()).notes).toMatch(/Only part.*cleared passcode/s);
});

test("a value that is always shown as empty is never written back", async () => {
  show = (shown) => ({ ...shown, conversion_goal: "" });
  const changed = await edited("patch_db", { conversion_goal: OLD }, { conversion_goal: NEW });
  expect(changed.write.notes).toContain("does not show the new value of conversion_goal");
  store = (next) => ({ conversion_goal: OLD, ...next });
  const { undo } = await edited("put_db", { name: "a", conversion_goal: OLD }, { name: "z" });
  expect([(await undo()).isError, record]).toEqual([false, { name: "a", conversion_goal: OLD }]);
});

describe("after a PUT, an undo keeps", () => {
  test.each<[string, string, object]>([
    ["another field", "put_db", { conversion_goal: "theirs", engine_version: "17" }],
    ["a field that the schema leaves out", "put_db", { colour: "red" }],
    ["a map's key", "put_env", { D: "4" }],
    ["a secret", "put_db", { api_secret: NEW, pin: "123" }],
  ])("%s that someone has set", async (_name, tool, theirs) => {
    const { undo } = await edited(tool, { name: "a" }, { name: "z" });
    Object.assign(record, theirs);
    const { isError, raw } = await undo();
    expect([isError, record, raw.includes(NEW)]).toEqual([false, { name: "a", ...theirs }, false]);
  });
});

describe("after a PUT, an undo is a conflict if someone has set", () => {
  const conflict = async ({ undo }: Awaited<ReturnType<typeof edited>>) => {
    const before = structuredClone(record);
    expect([(await undo()).outcome.code, record]).toEqual(["conflict", before]);
  };

  test("a secret that the upstream masks, inside an object that the write changed", async () => {
    const edit = await edited("put_db", { labels: { A: 1 } }, { labels: { A: 9 } });
    record.labels.password = "********";
    await conflict(edit);
  });

  test("a secret that the upstream masks", async () => {
    show = (shown) => ({ ...shown, api_secret: shown.api_secret && "********" });
    const edit = await edited("put_db", { name: "a" }, { name: "z" });
    record.api_secret = NEW;
    await conflict(edit);
  });

  test.each([{ has_passcode: true }, { updated_at: "later" }, {}])(
    "a secret that no read shows, with the sign %j",
    async (sign) => {
      show = ({ passcode, ...shown }) => ({ ...shown, ...(passcode && sign) });
      const edit = await edited("put_user", { name: "a" }, { name: "z" });
      if (Object.keys(sign).length > 0) record.passcode = NEW;
      else await edit.client.call("patch_user", { id: "1", body: { passcode: NEW } });
      await conflict(edit);
    },
  );
});

test("a capture function's undo notices a later edit, although the write's own outcome was unknown", async () => {
  failWrites((seen) => ({ ...api(seen), status: 502 }));
  const { undo } = await edited("resize", { size: 1 }, { size: 2 });
  shop.upstream.answer(api);
  record.size = 3;
  expect([(await undo()).outcome.code, record.size]).toEqual(["conflict", 3]);
  record.size = 2;
  expect([(await undo()).isError, record.size]).toEqual([false, 1]);
});

describe("a masked field", () => {
  test.each<[string, object, object]>([
    ["patch_db", { api_secret: OLD }, { api_secret: NEW }],
    ["patch_db", { pin: OLD }, { pin: "4321" }],
    ["patch_db", { labels: { a: 1, password: OLD } }, { labels: { a: 2 } }],
    ["patch_db", { api_secret: OLD, name: `psql -p${OLD}` }, { name: "ls" }],
    ["put_db", { name: "a", pin: OLD }, { name: "z" }],
    ["rotate", { api_secret: OLD }, { api_secret: NEW }],
  ])("that %s changed from %j is restored, and never shown", async (tool, from, body) => {
    const { client, write, action, undo } = await edited(tool, from, body);
    await setRules(shop.worker, client.key, "confirm_operations: toolweir_undo");
    const owner = await signedIn(shop.worker.url, client.key);
    const pages = async () =>
      (await Promise.all(["/console", `/console/activity/${action}`].map((path) => owner.open(path)))).map(
        ({ html }) => html,
      );
    const seen = [write.raw, (await client.call("toolweir_undo", { action })).raw, ...(await pages())];
    const asked = await undo();
    const done = await undo({ _confirm: asked.outcome.confirm });
    expect([done.notes, record]).toEqual([expect.stringContaining("is undone"), from]);
    seen.push(asked.raw, done.raw, ...(await pages()), (await client.call("toolweir_history", { attempts: true })).raw);
    expect([...seen, ...shop.worker.logs].filter((each) => each.includes(OLD))).toEqual([]);
  });

  test("is not shown by an error or a conflict, is stored sealed, and its later edit is noticed", async () => {
    const { undo } = await edited("patch_db", { pin: OLD }, { pin: "4321" });
    failWrites(({ json }) => ({ status: 422, json: { message: `Bad pin ${btoa(json.pin)}` } }));
    expect((await undo()).text).toBe("ApiError (422): HTTP 422");
    record.pin = "9876";
    const { outcome, raw } = await undo();
    expect([outcome.code, /9876|earlier-secret/.test(raw)]).toEqual(["conflict", false]);
    expect(await storedText(shop.worker)).not.toContain(OLD);
  });

  test.each<[string, (secret: string) => string]>([
    ["masks it", () => "••••••"],
    ["gives its own stand-in", () => "present"],
    ["gives it encrypted", (secret) => `enc:${btoa(secret)}`],
  ])("has no undo where the upstream %s", async (_name, standIn) => {
    show = (shown) => ({ api_secret: standIn(shown.api_secret) });
    expect((await edited("patch_db", { api_secret: OLD }, { api_secret: NEW })).write.notes).toContain(
      "cannot be undone",
    );
  });
});

describe("writes that overlap", () => {
  /** Both read the record before either is applied. */
  async function overlapping(first: object, second: object) {
    record = { size: 100, name: "a" };
    const [client, held] = [await connect(shop.worker), gate()];
    failWrites(async (seen) => {
      if (seen.text === JSON.stringify(second)) await held.pass();
      return api(seen);
    });
    const last = client.call("patch_db", { id: "1", body: second });
    await held.arrived;
    await client.call("patch_db", { id: "1", body: first });
    held.open();
    return { client, last: await last };
  }
  const undo = (client: McpClient, action?: string) => client.call("toolweir_undo", { action, apply: true });

  test("on one field offer no undo to a value that was already gone", async () => {
    const { client, last } = await overlapping({ size: 200 }, { size: 400 });
    expect(last.notes).toContain("ran beside it");
    expect([(await undo(client, last.outcome.action)).isError, record.size]).toEqual([true, 400]);
  });

  test("include one that was given up as unknown a moment ago, which may still land", async () => {
    failWrites(() => ({ status: 504 }));
    const { client } = await edited("patch_db", { size: 100 }, { size: 200 });
    shop.upstream.answer(api);
    const notes = async (size: number) => (await client.call("patch_db", { id: "1", body: { size } })).notes;
    expect(await notes(300)).toContain("ran beside it");
    await shop.worker.advance(60_000);
    expect(await notes(400)).toContain("toolweir_undo shows");
  });

  test("on different fields keep theirs", async () => {
    const { client, last } = await overlapping({ name: "z" }, { size: 400 });
    expect([(await undo(client, last.outcome.action)).isError, record]).toEqual([false, { size: 100, name: "z" }]);
  });

  test.each(["GET", "PUT"])(
    "are never an undo and another write, whichever comes first (held at its %s)",
    async (method) => {
      const edit = await edited("put_db", { name: "a" }, { name: "z" });
      const held = gate();
      let isHeld = false;
      shop.upstream.answer(async (seen) => {
        if (seen.method !== method || isHeld) return api(seen);
        isHeld = true;
        const early = method === "GET" && api(seen);
        await held.pass();
        return early || api(seen);
      });
      const undoing = edit.undo();
      await held.arrived;
      const other = await edit.client.call("patch_db", { id: "1", body: { size: 5 } });
      held.open();
      const codes = [(await undoing).outcome.code, other.outcome.code];
      expect([codes, record]).toEqual(
        method === "GET" ? [["conflict", undefined], { name: "z", size: 5 }] : [[undefined, "conflict"], { name: "a" }],
      );
    },
  );
});

describe("an undo that gets a 500", () => {
  test.each([true, false])("is in doubt, and the console can retry it (applied: %s)", async (isApplied) => {
    const { client, action, undo } = await edited("patch_db", { size: 100 }, { size: 200 });
    failWrites((seen) => ({ ...(isApplied && api(seen)), status: 500 }));
    const doubt = (await undo()).outcome.action;
    const entry = async () => (await client.call("toolweir_history")).data.actions.at(-1);
    expect([(await entry()).undone_by, (await entry()).undo_in_doubt, (await entry()).undoable]).toEqual([
      undefined,
      doubt,
      true,
    ]);
    const owner = await signedIn(shop.worker.url, client.key);
    const list = (await owner.open("/console")).html;
    expect([list.includes("Undone"), list.includes("Undo in doubt"), list.includes("Retry undo")]).toEqual([
      false,
      true,
      true,
    ]);

    shop.upstream.answer(api);
    const page = `/console/activity/${action}`;
    const [, seen = ""] = /name="seen" value="(\w+)"/.exec((await owner.open(page)).html) ?? [];
    expect((await owner.submit(page, { seen, try: "1" })).status).toBe(303);
    expect([record, shop.upstream.writes.length]).toEqual([{ size: 100 }, isApplied ? 2 : 3]);
    expect([(await entry()).undone_by === doubt, (await owner.open("/console")).html.includes("Undone")]).toEqual([
      isApplied,
      true,
    ]);
  });
});

test("an undo stays in doubt when its retry is turned away", async () => {
  const { client, undo } = await edited("patch_db", { size: 100 }, { size: 200 });
  failWrites(() => ({ status: shop.upstream.writes.length === 2 ? 500 : 429 }));
  const doubt = (await undo()).outcome.action;
  expect((await undo({ _idempotency_key: "again" })).outcome.status).toBe("failed");
  expect((await client.call("toolweir_history")).data.actions.at(-1).undo_in_doubt).toBe(doubt);
});

test("an undo that restores some of the fields is on record as partial, and can be finished", async () => {
  const { client, undo } = await edited("patch_db", { size: 1, name: "a" }, { size: 2, name: "z" });
  store = (next) => ({ ...next, name: "z" });
  expect((await undo()).text).toContain("did not restore name");
  const { actions } = (await client.call("toolweir_history")).data;
  expect(actions.map(({ status, undone_by }: any) => [status, undone_by])).toEqual([
    ["partial", undefined],
    ["ok", undefined],
  ]);
  store = (same) => same;
  expect([(await undo({ _idempotency_key: "again" })).isError, record]).toEqual([false, { size: 1, name: "a" }]);
});
