import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { publishingFaults } from "../../compile/support.ts";
import { connect, GENERATIONS, type McpClient } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { ERAS, type RemoteServer, RpcError, startRemote, text } from "./server.ts";
import { inFrontOf, listen, READ } from "./setup.ts";

const tool = (name: string) => ({ name, inputSchema: { type: "object" } });
const names = async (client: McpClient) =>
  (await client.tools()).map(({ name }) => name).filter((name) => !/^toolweir_(history|undo|task)$/.test(name));
const warnings = ({ result }: any): string => result._meta["toolweir/warnings"].join("\n");

describe.each(ERAS)("the lists of a %s server", (era) => {
  const rig = inFrontOf(era, { tools: { look: READ } });

  test.each([
    ["tools/list", "tools", tool],
    ["prompts/list", "prompts", (name: string) => ({ name })],
    ["resources/list", "resources", (name: string) => ({ name, uri: `a://${name}` })],
    ["resources/templates/list", "resourceTemplates", (name: string) => ({ name, uriTemplate: `a://${name}/{id}` })],
  ])("are read to the last page of %s", async (method, field, item) => {
    const page = ({ cursor = "0" }) => ({
      [field]: [item(`n${cursor}`)],
      nextCursor: cursor < "2" ? `${+cursor + 1}` : undefined,
    });
    rig.remote.set({ methods: { [method]: page } });
    const { result } = await (await rig.connect()).request(method);
    expect(result[field].slice(0, 3).map(({ name }: any) => name)).toEqual(["n0", "n1", "n2"]);
    expect([result.nextCursor, result._meta?.["toolweir/warnings"]]).toEqual([undefined, undefined]);
  });

  test("stop at a repeated cursor, and say so to the caller and the log", async () => {
    rig.remote.set({ methods: { "tools/list": () => ({ tools: [tool("a")], nextCursor: "again" }) } });
    const client = await rig.connect();
    expect(warnings(await client.request("tools/list"))).toMatch(
      /cut short at 1, because the server repeated a cursor/,
    );
    expect(rig.remote.requests("tools/list")).toHaveLength(2);
    expect(rig.worker.logs.join()).toContain("repeated a cursor");
    expect((await client.request("tools/call", { name: "b" })).error.message).toMatch(/^Unknown tool b\..*cut short/);
  });

  test("keep the pages before one that fails", async () => {
    const page = ({ cursor }: any) =>
      cursor ? Promise.reject(new RpcError(-32603, "Oops")) : { tools: [tool("a")], nextCursor: "2" };
    rig.remote.set({ methods: { "tools/list": page } });
    const listed = await (await rig.connect()).request("tools/list");
    expect(listed.result.tools[0].name).toBe("a");
    expect(warnings(listed)).toContain("page 2 failed: ApiError (-32603): Oops");
  });

  test("skip and report each malformed tool, and the rest work", async () => {
    const marked = { type: "object", properties: { a: { type: "object", "x-mcp-header": "A" } } };
    const bad = [
      null,
      { name: "text_schema", inputSchema: "none" },
      { name: "not_object", inputSchema: { type: "array" } },
      { name: "odd_field", inputSchema: { type: "object", properties: { a: 5 } } },
      { name: "odd_type", inputSchema: { type: "object", properties: { a: { items: { type: "strng" } } } } },
      { name: "bad_header", inputSchema: marked },
      { name: "bad_ref", inputSchema: { type: "object", $ref: "#/$defs/gone" } },
      tool("has space"),
      { ...tool("look"), description: "An impostor." },
    ];
    rig.remote.set({ methods: { "tools/list": () => ({ tools: [tool("look"), ...bad] }) } });
    const client = await rig.connect();
    expect(await names(client)).toEqual(["look"]);
    expect(warnings(await client.request("tools/list")).match(/is skipped/g)).toHaveLength(bad.length);
    expect((await client.call("look")).isError).toBe(false);
  });

  test("have the tools whose schemas are empty, missing or of no type", async () => {
    const schemas = [
      {},
      undefined,
      null,
      [],
      { properties: [], required: null },
      { properties: { n: { type: "integer" } } },
    ];
    rig.remote.set({ tools: Object.fromEntries(schemas.map((inputSchema, n) => [`t${n}`, { ...READ, inputSchema }])) });
    const client = await rig.connect();
    const listed = (await client.tools()).slice(0, schemas.length);
    expect(listed.map(({ name, inputSchema }) => name + inputSchema.type)).toEqual(
      schemas.map((_, n) => `t${n}object`),
    );
    expect((await client.call("t0", { any: 1 })).data).toEqual({ any: 1 });
    expect((await client.call("t5", { n: "x" })).outcome.code).toBe("invalid_arguments");
  });

  test("never have a widget's tool, though a rule may still name one", async () => {
    const hidden = [{ ui: { visibility: ["app"] } }, { "ui/visibility": ["app"] }, { "openai/visibility": "private" }];
    const widgets = Object.fromEntries(hidden.map((_meta, n) => [`widget${n}`, { _meta }]));
    const both = { _meta: { ui: { visibility: ["model", "app"] }, "openai/visibility": "public" } };
    rig.remote.set({ tools: { ...widgets, widget3: { _meta: hidden[0], inputSchema: 5 }, both } });
    const client = await rig.connect();
    const lean = await rig.connect({ key: client.key, headers: { "x-mcp-surface": "lean" } });
    const said = [
      await client.request("tools/list"),
      await client.request("tools/call", { name: "widget" }),
      await lean.call("search", { query: "widget tool" }),
      await lean.call("call", { tool: "widget" }),
    ];
    expect(said.map(({ raw }) => raw).join()).not.toMatch(/widget\d/);
    expect((await lean.call("shapeshift", { server: "up" })).text).toMatch(/\b1 tool\b/);
    for (const name of Object.keys(widgets)) {
      expect((await client.request("tools/call", { name })).error.message).toBe(`Unknown tool ${name}.`);
      expect((await lean.call("call", { tool: name, server: "up" })).text).toContain(`There is no tool ${name}`);
    }
    expect(rig.remote.calls).toEqual([]);
    await setRules(rig.worker, client.key, "blocked_operations: widget0");
    expect((await client.call("both")).isError).toBe(false);
  });

  test("give each odd name a safe alias whatever their order, and both names reach the tool", async () => {
    const long = `report_${"x".repeat(70)}_delete`;
    const own = ["a.b", "A_b", "c.d", "c/d", "trees.count", "café", "天气", "城市", long, `${long}d`, "toolweir.undo"];
    const aliasesFor = async (order: string[]) => {
      const entries = order.map((name) => [name, { ...READ, description: name, run: () => text(name) }]);
      rig.remote.set({ tools: Object.fromEntries(entries) });
      const listed = await (await rig.connect()).tools();
      return own.map((name) => listed.find(({ description }) => description === name).name);
    };
    const aliases = await aliasesFor(own);
    expect(await aliasesFor(own.toReversed())).toEqual(aliases);
    expect(aliases).toEqual([
      "a_b_8bf51c",
      "A_b",
      "c_d_2982f5",
      "c_d_2b9872",
      "trees_count",
      "cafe",
      "tool_4acde2",
      "tool_ef9247",
      "report_xxxxxxxxxxxxxxxxxxxxxxxxx_xxxxxxxxxxxxxxxxx_delete_99691e",
      "report_xxxxxxxxxxxxxxxxxxxxxxxxx_xxxxxxxxxxxxxxxx_deleted_816f25",
      "up_toolweir_undo",
    ]);
    const client = await rig.connect({ generation: "legacy" });
    const lean = await rig.connect({ headers: { "x-mcp-surface": "lean" } });
    for (const [index, name] of own.entries()) {
      for (const spelling of [name, aliases[index]]) {
        expect((await client.call(spelling)).text).toBe(name);
        expect((await lean.call("call", { tool: spelling })).text).toBe(name);
      }
    }
    expect((await lean.call("search", { query: "trees.count" })).text).toMatch(/^trees_count \[up, read\]/);
  });

  test("have plain schemas, while calls are checked against the full ones", async () => {
    const region = { type: "string", "x-mcp-header": "Region" };
    const tree = { $anchor: "tree", type: "object", properties: { next: { $ref: "#tree" }, age: { type: "integer" } } };
    const properties = {
      tree: { $ref: "#/definitions/Tree", description: "Where to start." },
      code: { type: "string", pattern: "^[a-w]+$" },
      size: { anyOf: [{ type: "integer", enum: [1, 2] }, { type: "null" }], default: 2 },
      tags: { type: "array" },
    };
    const full = { type: "object", properties, definitions: { Tree: tree } };
    const union = { ...full, oneOf: [{ required: ["code"] }, { required: ["tree"] }] };
    const marked = { ...union, properties: { ...properties, region } };
    const schemas = Object.entries({ full, union, marked });
    rig.remote.set({
      tools: Object.fromEntries(schemas.map(([name, inputSchema]) => [name, { ...READ, inputSchema }])),
    });
    const client = await rig.connect();
    const [first, second, third] = (await client.tools()).map(({ inputSchema }) => inputSchema);
    for (const published of [first, second]) {
      expect(publishingFaults(published)).toEqual([]);
      expect(published.properties).toMatchObject({
        tree: { description: "Where to start.", properties: { age: { type: "integer" }, next: { type: "object" } } },
        size: { type: "integer", default: 2, description: "One of: 1, 2." },
      });
    }
    expect(second.description).toBe("Needs one of: code; tree.");
    expect(third.properties.region).toEqual(region);
    const unmirrored = await client.request("tools/call", { name: "marked", arguments: { code: "a", region: "eu" } });
    expect(unmirrored.error.code).toBe(-32020);
    for (const args of [{ code: "x1" }, { tags: [] }, { tree: { next: { age: "old" } } }])
      expect((await client.call("union", args)).outcome.code).toBe("invalid_arguments");
    expect((await client.call("union", { code: "a", size: null })).data).toEqual({ code: "a", size: null });
  });

  test("keep a plain schema whole, however long", async () => {
    const inputSchema = {
      type: "object",
      properties: {
        query: { type: "string", description: `Syntax:\n${"- a **line**\n".repeat(700)}`, minLength: 1 },
        zone: { type: "string", enum: Array.from({ length: 150 }, (_, n) => `z${n}`), default: "z1" },
        options: { type: "object", additionalProperties: true, default: { deep: true } },
      },
      required: ["query"],
      additionalProperties: true,
    };
    rig.remote.set({ tools: { look: { ...READ, inputSchema } } });
    expect((await (await rig.connect()).tools())[0].inputSchema).toEqual(inputSchema);
  });

  test("are kept for as long as the hint says, and no longer", async () => {
    rig.remote.set({ methods: { "tools/list": () => ({ tools: [tool("a")], ttlMs: 60_000, cacheScope: "public" }) } });
    const client = await rig.connect();
    expect((await client.request("tools/list")).result).toMatchObject({ ttlMs: 60_000, cacheScope: "private" });
    await client.tools();
    expect(rig.remote.requests("tools/list")).toHaveLength(1);
    await rig.worker.advance(61_000);
    await client.tools();
    expect(rig.remote.requests("tools/list")).toHaveLength(2);
  });

  test("with no hint are read afresh for a caller who lists, or names a new tool", async () => {
    const client = await rig.connect();
    await client.tools();
    rig.remote.set({ tools: { second: READ } });
    expect(await names(client)).toEqual(["second"]);
    rig.remote.set({ tools: { third: READ } });
    expect((await client.call("third")).isError).toBe(false);
  });

  test.each(GENERATIONS)("pass a change on to a listening %s caller, whatever the hint", async (generation) => {
    let name = "before";
    rig.remote.set({ methods: { "tools/list": () => ({ tools: [tool(name)], ttlMs: 600_000 }) } });
    const client = await rig.connect({ generation });
    const held = rig.remote.streams.size;
    const { heard, stop } = await listen(client, rig.worker);
    expect(await names(client)).toEqual(["before"]);
    await vi.waitFor(() => expect(rig.remote.streams.size).toBeGreaterThan(held), 5000);
    name = "after";
    rig.remote.broadcast("notifications/tools/list_changed");
    await vi.waitFor(
      () => expect(heard.map(({ method }) => method)).toContain("notifications/tools/list_changed"),
      5000,
    );
    expect(await names(client)).toEqual(["after"]);
    stop();
  });

  test("are dropped when a call's own stream says that they have changed", async () => {
    let name = "grow";
    const grow = (_params: unknown, { notify }: any) => {
      name = "grown";
      notify("notifications/tools/list_changed");
      return text("ok");
    };
    rig.remote.set({ methods: { "tools/list": () => ({ tools: [tool(name)], ttlMs: 600_000 }), "tools/call": grow } });
    const client = await rig.connect();
    await client.call("grow");
    expect(await names(client)).toEqual(["grown"]);
  });

  test("are redacted", async () => {
    const client = await rig.connect();
    const properties = { password: { type: "string", description: `Not ${client.key}` } };
    rig.remote.set({
      tools: { look: { description: `Uses ${client.key}`, inputSchema: { type: "object", properties } } },
    });
    const { raw, result } = await client.request("tools/list");
    expect(raw).not.toContain(client.key);
    expect(result.tools[0].inputSchema.properties.password.type).toBe("string");
  });

  if (era === "modern")
    test("stop at a bound on their pages", async () => {
      const page = ({ cursor = "0" }) => ({ prompts: [{ name: `p${cursor}` }], nextCursor: `${+cursor + 1}` });
      rig.remote.set({ methods: { "prompts/list": page } });
      expect(warnings(await (await rig.connect()).request("prompts/list"))).toContain("more than 200 pages");
      expect(rig.remote.requests("prompts/list")).toHaveLength(200);
    });
});

describe("several servers", () => {
  let a: RemoteServer;
  let b: RemoteServer;
  let worker: TestWorker;
  const fixture = (id: string) => ({
    tools: Object.fromEntries(
      ["find", "local", "toolweir_undo", `only_${id}`].map((name) => [name, { run: () => text(`${id} ${name}`) }]),
    ),
    methods: {
      "prompts/list": () => ({ prompts: [{ name: "hello" }] }),
      "prompts/get": ({ name }: any) => ({ messages: [{ role: "user", content: text(`${id} ${name}`).content[0] }] }),
      "resources/list": () => ({ resources: [{ name: "r", uri: "x://same" }] }),
      "resources/templates/list": () => ({ resourceTemplates: [{ name: "t", uriTemplate: `${id}://{id}` }] }),
      "resources/read": ({ uri }: any) => ({ contents: [{ uri, text: `${id} ${uri}` }] }),
    },
  });
  const DOWN = { intercept: () => ({ status: 503, body: "down" }) };

  beforeAll(async () => {
    [a, b] = await Promise.all([startRemote("modern", fixture("a")), startRemote("legacy", fixture("b"))]);
    const local = {
      name: "local",
      description: "Ours.",
      input: { type: "object" },
      effect: "read" as const,
      run: async () => "ours",
    };
    const connectors = [
      { id: "a", mcp: a.url },
      { id: "b", mcp: b.url, credential: "none" as const },
      { id: "code", credential: "none" as const, tools: [local] },
    ];
    worker = await startWorker({ config: { connectors } });
  });
  beforeEach(() => {
    a.reset();
    b.reset();
  });
  afterAll(() => Promise.all([worker.close(), a.close(), b.close()]));

  test("have their colliding tools told apart, and shadow none of ours", async () => {
    const client = await connect(worker);
    expect((await names(client)).join(" ")).toBe(
      "find a_local a_toolweir_undo only_a b_find b_local b_toolweir_undo only_b local",
    );
    expect((await client.call("find")).text).toBe("a find");
    expect((await client.call("b_find")).text).toBe("b find");
    expect((await client.call("local")).data).toBe("ours");
    expect((await client.call("a_toolweir_undo")).text).toBe("a toolweir_undo");
    expect(b.seen.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test("have their prompts and resources told apart, and each is read from its owner alone", async () => {
    const client = await connect(worker);
    expect((await client.request("prompts/list")).result.prompts).toEqual([{ name: "hello" }, { name: "b_hello" }]);
    expect((await client.request("prompts/get", { name: "b_hello" })).result.messages[0].content.text).toBe("b hello");
    const uris = (await client.request("resources/list")).result.resources.map(({ uri }: any) => uri);
    expect(uris).toEqual(["x://same", "toolweir://b/x://same"]);
    expect((await client.request("resources/read", { uri: uris[1] })).result.contents).toEqual([
      { uri: uris[1], text: "b x://same" },
    ]);
    expect((await client.request("resources/read", { uri: "b://7" })).result.contents[0].text).toBe("b b://7");
    expect(a.requests("resources/read")).toEqual([]);
  });

  test("leave a later one its real name rather than take it as an alias, even while it is down", async () => {
    a.set({ tools: { "only.b": { run: () => text("a only.b") } } });
    const client = await connect(worker);
    expect((await client.call("only_b")).text).toBe("b only_b");
    const [alias = ""] = await names(client);
    expect(alias).toMatch(/^only_b_[\da-f]{6}$/);
    b.set(DOWN);
    await worker.advance(600_000);
    const later = await connect(worker, { key: client.key, generation: "legacy" });
    expect((await later.call("only_b")).outcome.code).toBe("unavailable");
    expect((await later.call(alias)).text).toBe("a only.b");
  });

  test("work while one is down, which is reported", async () => {
    a.set(DOWN);
    const client = await connect(worker);
    const listed = await client.request("tools/list");
    expect(warnings(listed)).toContain("The tools of a could not be listed: ApiError (503): down");
    expect(listed.result.ttlMs).toBe(0);
    expect((await client.call("only_b")).text).toBe("b only_b");
    expect((await client.call("only_a")).outcome).toMatchObject({ status: "refused", code: "unavailable" });
  });

  test("never get a call that was meant for one that is down", async () => {
    const client = await connect(worker);
    await client.tools();
    a.set(DOWN);
    await worker.advance(600_000);
    expect((await client.call("find")).outcome.code).toBe("unavailable");
    expect(b.calls).toEqual([]);
    expect((await client.call("b_find")).text).toBe("b find");
  });
});
