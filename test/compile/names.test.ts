import { describe, expect, it } from "vitest";
import { checkConfig, compile } from "../../src/compile/index.ts";
import { api, build } from "./support.ts";

function single(route: string, operation: object) {
  const [method = "", path = ""] = route.split(" ");
  return build(api({ [path]: { [method.toLowerCase()]: operation } }));
}

describe("names", () => {
  it.each([
    ["GET /a", "listHTTPChecks", "list_http_checks"],
    ["GET /a", "getUserIDs", "get_user_ids"],
    ["GET /a", "repos/get-café", "repos_get_cafe"],
    ["GET /api/v1/monitors/{monitorId}", "get_8", "get_v1_monitors_by_monitor_id"],
    ["GET /monitors", "list", "get_monitors"],
    ["GET /", undefined, "get_root"],
    ["GET /trees", "木", "get_trees"],
    ["GET /health", "status", "get_health"],
    ["POST /undo", "toolweirUndo", "post_undo"],
  ])("%s with the id %s is %s", async (route, operationId, name) => {
    expect((await single(route, { operationId })).names).toEqual([name]);
  });

  it("fit 48 characters with the prefix, and stay the same when operations are added", async () => {
    const long = (end: string) => ({
      get: { operationId: `listEveryDeciduousTreeInTheNorthernPlotOfTheForest${end}` },
    });
    const paths = { "/trees": { get: { operationId: "getTrees" } }, "/long": long("Now"), "/v1/plots": { get: {} } };
    const added = {
      "/v2/trees": { get: { operationId: "get_trees" } },
      "/longer": long("Now!"),
      "/v2/plots": { get: {} },
    };
    const before = await build(api(paths), { prefix: "wood_" });
    const after = await build(api({ ...added, ...paths }), { prefix: "wood_" });
    expect(after.names.slice(3)).toEqual(before.names);
    expect(new Set(after.names).size).toBe(6);
    for (const name of after.names) expect(name).toMatch(/^wood_[a-z0-9_]{1,43}$/);
    expect(after.warnings).toEqual([expect.stringMatching(/GET \/v2\/trees is named wood_get_trees_\w{6}, since/)]);
  });

  it("are unique across connectors, and a chosen one comes first", async () => {
    const openapi = api({ "/a": { get: { operationId: "listTrees" } }, "/b": { get: { operationId: "listPlots" } } });
    const connectors = [
      { id: "oak", openapi },
      { id: "elm", openapi, operations: { "GET /b": { name: "list_plots" } } },
    ];
    const { report } = await compile(checkConfig({ connectors }), "/");
    expect(report.tools.map(({ name }) => name)).toEqual([
      "list_trees",
      "oak_list_plots",
      "elm_list_trees",
      "list_plots",
    ]);
  });

  it("that are chosen must be free", async () => {
    const named = (a: string, b: string) =>
      build(api({ "/a": { get: {}, put: {} } }), { operations: { "GET /a": { name: a }, "PUT /a": { name: b } } });
    await expect(named("same", "same")).rejects.toThrow("the name same is already that of GET /a");
    await expect(named("a", "search")).rejects.toThrow("the name search is reserved");
  });
});

describe("effects", () => {
  it.each([
    ["GET /trees", {}, "read"],
    ["PUT /trees", {}, "write"],
    ["DELETE /trees", { operationId: "getRid" }, "destructive"],
    ["GET /auth.revoke", {}, "destructive"],
    ["GET /removeItem", {}, "destructive"],
    ["GET /getRemovedItems", {}, "read"],
    ["POST /chat.deleteScheduledMessage", {}, "destructive"],
    ["GET /trees/{id}/delete", { operationId: "getTreesDelete" }, "destructive"],
    ["GET /run.php", { operationId: "removeTree" }, "destructive"],
    ["GET /funds/move", { operationId: "transferFunds" }, "destructive"],
    ["POST /repos/{id}/transfer", {}, "destructive"],
    ["POST /v1/{name}:purge", {}, "destructive"],
    ["POST /trees/bulk", { summary: "Deletes many trees" }, "destructive"],
    ["PUT /trees/{id}", { operationId: "treeDelete" }, "destructive"],
    ["GET /views.open", {}, "write"],
    ["GET /mail/send", {}, "write"],
    ["GET /transfers/{id}", { operationId: "transferDetails" }, "read"],
    ["GET /repos/{id}/transfer", { operationId: "getTransfer" }, "read"],
    ["GET /deleted_items", { operationId: "listDeletedItems" }, "read"],
    ["GET /issues/open", { summary: "Open issues" }, "read"],
    ["GET /delete-requests", { summary: "List delete requests" }, "read"],
    ["POST /transfer-settings", { operationId: "createTransferSettings" }, "write"],
    ["POST /trees/search", { operationId: "searchTrees" }, "write"],
  ])("%s %j is %s", async (route, operation, effect) => {
    expect((await single(route, operation)).tool().effect).toBe(effect);
  });

  it("can be lowered by the config alone", async () => {
    const { tool } = await build(api({ "/a.delete": { post: {} } }), {
      operations: { "POST /a.delete": { effect: "read" } },
    });
    expect(tool().effect).toBe("read");
  });
});

it("describes a tool in a few plain sentences", async () => {
  const description = `<p>Plants a **young** [tree](https://example.test) &amp; waters <plot>.</p>\n\n${"It grows. ".repeat(90)}`;
  const tool = (
    await single("POST /trees", { summary: "Add a tree.", description, deprecated: true, tags: ["trees"] })
  ).tool();
  expect(tool).toMatchObject({ title: "Add a tree", tags: ["trees"] });
  expect(tool.description).toMatch(
    /^Deprecated\. Add a tree\. Plants a young tree & waters <plot>\.( It grows\.){30,34}$/,
  );
});
