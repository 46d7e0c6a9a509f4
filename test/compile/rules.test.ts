import { describe, expect, it } from "vitest";
import { api, build, content, object, query, ref, text, withBody } from "./support.ts";

const integer = { type: "integer" };
const Tree = object(
  { name: text, managedBy: text, tags: { type: "array", items: object({ key: text, owner: text }) } },
  "name",
  "managedBy",
);
const pageable = query("pageable", object({ page: integer, size: integer, sort: text }, "page", "size", "sort"), {
  required: true,
});
const requestBody = { required: true, ...content(ref("Tree")) };
const openapi = api(
  {
    "/trees": { get: { parameters: [pageable, query("page.size")] }, post: { requestBody } },
    "/trees/{id}": { put: { requestBody } },
  },
  { components: { schemas: { Tree } } },
);
const ruled = async (route: string, rules: object) =>
  (await build(openapi, { operations: { [route]: rules } })).tool(route);

describe("operations", () => {
  it("warn of a reply path that looks misspelt, and not of one that is only undeclared", async () => {
    const responses = { 200: content({ type: "array", items: object({ creds: object({ pin: text }) }) }) };
    const operations = { "GET /trees": { redact: ["creds.pin", "[].credz.pin", "undeclared"] } };
    const { warnings } = await build(api({ "/trees": { get: { responses } } }), { operations });
    expect(warnings).toEqual([expect.stringMatching(/declares no credz.*Did you mean creds/)]);
  });

  it("can be hidden or listed, and their routes stay known", async () => {
    const hidden = await build(openapi, { operations: { "GET /trees": false, "POST /trees": false } });
    const listed = await build(openapi, { expose: "listed", operations: { "PUT /trees/{id}": {} } });
    for (const { names, entry } of [hidden, listed]) {
      expect(names).toEqual(["put_trees_by_id"]);
      expect(entry.routes).toEqual(["GET /trees", "POST /trees", "PUT /trees/{id}"]);
    }
  });

  it("lose forced and hidden fields, while others that share the schema keep them", async () => {
    const { tool } = await build(openapi, {
      operations: { "POST /trees": { force: { "body.managedBy": "MCP" }, hide: ["body.tags[].owner"] } },
    });
    expect(tool("POST /trees").detail).not.toMatch(/managedBy|owner/);
    expect(tool("POST /trees").accepts({ body: { name: "Ash" } })).toBe(true);
    expect(tool("PUT /trees/{id}").accepts({ id: 1, body: { name: "Ash" } })).toBe(false);
  });

  it("lose a forced field from every branch of a union, in any spelling", async () => {
    const union = { oneOf: [ref("Tree"), object({ managed_by: text, age: integer }, "managed_by", "age")] };
    const tool = await withBody(union, { Tree }, { force: { "body.managedBy": "MCP" } });
    expect(tool.detail).not.toMatch(/managed/);
    expect(tool.takes({ age: 1 })).toBe(true);
  });

  it("lift a field out of a parent, which goes once it is empty", async () => {
    const rules = {
      arguments: { page: "pageable.page" },
      force: { "pageable.size": 200, page_size: "9" },
      hide: ["pageable.sort"],
      defaults: { page: 0 },
    };
    const { published, http } = await ruled("GET /trees", rules);
    expect(published).toEqual({ type: "object", properties: { page: { ...integer, default: 0 } } });
    expect(http.moves).toEqual({ page: ["pageable", "page"] });
    expect(http.parameters).toMatchObject([{ argument: "pageable" }, { argument: "page_size", name: "page.size" }]);
  });

  it("keep a lifted field required, and free a parent that needs nothing more", async () => {
    const rules = {
      arguments: { tree_id: "id", name: "body.name" },
      hide: ["body.managedBy"],
      confirm: { fields: ["name"] },
    };
    const { published, http } = await ruled("PUT /trees/{id}", rules);
    expect(published.required).toEqual(["tree_id", "name"]);
    expect(Object.keys(published.properties.body.properties)).toEqual(["tags"]);
    expect(http.parameters[0].argument).toBe("id");
  });

  it.each([
    ["PUT /tree/{id}", {}, "matches no route. Did you mean PUT /trees/{id}?"],
    [
      "POST /trees",
      { force: { "body.managedby": 1 } },
      "force names body.managedby, which matches no argument. Did you mean body.managedBy?",
    ],
    ["POST /trees", { force: { managedBy: 1 } }, "Did you mean body.managedBy?"],
    ["POST /trees", { hide: ["body.name.first"] }, "hide names body.name.first"],
    ["GET /trees", { hide: ["page.size"] }, "write page_size"],
    ["POST /trees", { budget: { daily: "body.daily" } }, "budget names body.daily"],
    ["POST /trees", { secretArguments: ["body.tags.kee"] }, "Did you mean body.tags.key?"],
    [
      "POST /trees",
      { arguments: { name: "body.name" }, confirm: { fields: ["body.name"] } },
      "confirm.fields names body.name",
    ],
    ["POST /trees", { arguments: { key: "body.tags.key" } }, "inside a list"],
    ["PUT /trees/{id}", { arguments: { id: "body.name" } }, "cannot use the name id"],
    ["GET /trees", { defaults: { pagable: {} } }, "Did you mean pageable?"],
    ["POST /trees", { undo: { tool: "put_tree_by_id" } }, "Did you mean put_trees_by_id?"],
  ])("stop the build when %s has %j", async (route, rules, message) => {
    await expect(ruled(route, rules)).rejects.toThrow(message);
  });
});

describe("tools in code", () => {
  const input = {
    ...object({ mail: { $ref: "#/$defs/Mail" }, plot: text }, "mail", "plot"),
    $defs: { Mail: { ...text, format: "email" } },
  };
  const tool = {
    name: "invite",
    description: "Invites.",
    input,
    effect: "write",
    request: () => ({ method: "POST", path: "/a" }),
  };
  const withTools = (...tools: object[]) =>
    build(undefined, { prefix: "x_", baseUrl: "https://api.example.test", tools });

  it("need no description, and follow the same rules", async () => {
    const built = await withTools(
      { ...tool, force: { plot: "north" }, confirm: { fields: ["body.price"] } },
      { ...tool, name: "step", internal: true },
    );
    expect(built.names).toEqual(["x_invite", "x_step"]);
    expect(built.tools).toEqual([{ name: "x_invite", connector: "forest", effect: "write" }]);
    expect(built.tool().http).toBeUndefined();
    expect(built.tool().published.required).toEqual(["mail"]);
    expect([{ mail: "a@example.test" }, { mail: "a" }].map(built.tool().accepts)).toEqual([true, false]);
  });

  it.each([
    [text, "input must describe an object"],
    [object({ "a b": text }), 'argument name "a b"'],
    [object({ a: { pattern: "(" } }), "cannot compile the pattern"],
    [object({ a: { $ref: "#/$defs/Gone" } }), "points at nothing"],
  ])("stop the build when their input is %j", async (input, message) => {
    await expect(withTools({ ...tool, input })).rejects.toThrow(message);
  });
});

describe("a pattern in operations", () => {
  const post = { requestBody: content(object({ note: text, debug: text })) };
  const shop = api({
    "/runs/filter": { post },
    "/jobs/filter": { post },
    "/admin/filter": { post },
    "/admin/health": { get: {} },
    "/files/*": { get: {} },
    "/files/all": { get: {} },
  });
  const effects = async (operations: object, more = {}) =>
    Object.fromEntries((await build(shop, { operations, ...more })).tools.map(({ route, effect }) => [route, effect]));

  it("covers each route that fits it, and an exact key wins", async () => {
    const operations = {
      "POST /*/filter": { effect: "read" },
      "POST /jobs/filter": { effect: "destructive" },
      "* /admin/*": false,
      "GET /admin/health": {},
    };
    expect(await effects(operations, { expose: "listed" })).toEqual({
      "POST /runs/filter": "read",
      "POST /jobs/filter": "destructive",
      "GET /admin/health": "read",
    });
  });

  it("adds to the settings of an exact key", async () => {
    const operations = {
      "POST /*": { hide: ["body.debug"], description: "Wide" },
      "POST /runs/*": { description: "Narrow" },
      "POST /runs/filter": { name: "runs", hide: ["body.note"] },
    };
    const { tool } = await build(shop, { operations });
    expect(tool("runs")).toMatchObject({ description: "Narrow" });
    expect(tool("runs").input.properties).toEqual({});
    expect(Object.keys(tool("POST /jobs/filter").input.properties.body.properties)).toEqual(["note"]);
  });

  it("is no pattern where a route is spelt so", async () => {
    expect(Object.keys(await effects({ "GET /files/*": false }))).toContain("GET /files/all");
  });

  it.for<[object, string]>([
    [{ "POST /*/search": {} }, '"POST /*/search", which matches no route'],
    [{ "/admin/*": false }, "A key starts with a method or a *"],
    [{ "POST /*/filter": { name: "find" } }, "a pattern cannot set name"],
  ])("%j is an error", async ([operations, message]) => {
    await expect(build(shop, { operations })).rejects.toThrow(message);
  });
});
