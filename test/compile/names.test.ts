import { describe, expect, it } from "vitest";
import { idOfTitle } from "../../src/cli/init/plan.ts";
import { checkConfig, compile } from "../../src/compile/index.ts";
import { api, build, content, object, query, ref } from "./support.ts";

function single(route: string, operation: object, connector?: object) {
  const [method = "", path = ""] = route.split(" ");
  return build(api({ [path]: { [method.toLowerCase()]: operation } }), connector);
}

/** A case is a route, an id, a summary and a description, of which the last three may be empty or left out. */
function parse(line: string) {
  const [route = "", operationId, summary, description] = line.split("|").map((part) => part.trim() || undefined);
  return { route, operation: { operationId, summary, description } };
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

describe("short names", () => {
  async function namesOf(lines: string[], connector: object = {}): Promise<string[]> {
    const cases = lines.map(parse);
    const paths: any = {};
    for (const { route, operation } of cases) {
      const [method = "", path = ""] = route.split(" ");
      paths[path] = { ...paths[path], [method.toLowerCase()]: operation };
    }
    const { tools } = await build(api(paths), { names: "short", ...connector });
    return cases.flatMap(({ route }) => tools.find((tool) => tool.route === route)?.name ?? []);
  }

  it.each([
    ["GET /checks | listHTTPChecks", "list_http_checks"],
    ["POST /flow_runs/{id}/set_state | set_run_state_flow_runs__id__set_state_post", "set_run_state"],
    ["GET /items/ | read_items_api_v1_items__get", "read_items"],
    ["GET / | root__get", "get_root"],
    ["POST /refunds | refund", "create_refund"],
    ["POST /list | makeList", "make_list"],
    ["GET /pets/{id} | getPetByIdUsingGET_1", "get_pet_by_id"],
    ["GET /pets | findAllUsingGET", "list_pets"],
    ["GET /users | UsersController_findAll", "list_users"],
    ["GET /users/{id} | UsersController_findOne", "get_user"],
    ["POST /users | UsersController_create", "create_user"],
    ["POST /auth/login | AuthController_login", "login"],
    ["GET /v1/{name} | LibraryService_GetBook", "get_book"],
    ["GET /#Action=DeleteQueue | GET_DeleteQueue", "delete_queue"],
    ["POST /#X-Amz-Target=Svc.DeleteTable", "delete_table"],
    ["GET /v1/{parent}/topics | pubsub.projects.topics.list", "list_topics"],
    ["POST /v1/{name}:seek | pubsub.projects.subscriptions.seek", "seek_subscription"],
    ["PUT /vms/{name} | VirtualMachines_CreateOrUpdate", "create_or_update_virtual_machine"],
    ["GET /vms | VirtualMachines_ListByLocation", "list_virtual_machines_by_location"],
    ["POST /repos/{repo}/issues/{n}/comments | issues/create-comment", "create_issue_comment"],
    ["GET /users/{id} | users#show", "get_user"],
    ["PATCH /api/v1/users/{id}/ | api_v1_users_partial_update", "update_user"],
    ["POST /users/{id}/set_password/ | users_set_password_create", "set_user_password"],
    ["POST /v1/payouts/{payout}/cancel | PostPayoutsPayoutCancel", "cancel_payout"],
    ["POST /containers/{id}/kill | ContainerKill", "kill_container"],
    ["POST /chat.postMessage | chat_postMessage", "chat_post_message"],
    ["GET /projects/{id}/limit | Getprojectlimit", "get_project_limit"],
    ["GET /v2/trees | listTreesV2", "list_trees"],
    ["GET /api/v1/monitors | list_14", "list_monitors"],
    ["GET /api/v1/monitors/{id} | get_8 | Retrieve a single monitor by ID", "get_monitor"],
    ["POST /api/v1/monitors/{id}/pause | pause", "pause_monitor"],
    ["POST /files/{id} | | Restores a file", "restore_file"],
    ["GET /delete_requests/ | delete_requests_list", "list_delete_requests"],
    ["DELETE /policies/{id}", "delete_policy"],
    ["GET /trees | 木 | 木の一覧", "list_trees"],
    ["GET /status | status", "get_status"],
    ["POST /search | search", "post_search"],
    ["POST /undo | toolweirUndo", "post_undo"],
    ["GET /a | listSelectedRepositoriesForAnOrganizationSecretStore", "list_selected_repos_for_org_secret_store"],
    ["PUT /plots/{id}/trees | replaceEveryDeciduousTreeInTheNorthernPlotOfTheForestAtOnce", "replace_plot_trees"],
  ])("%s is %s", async (line, name) => {
    expect(await namesOf([line])).toEqual([name]);
  });

  it.each([
    { "GET /v1/trees | listTrees": "list_trees_v1", "GET /v2/trees | listTrees_1": "list_trees_v2" },
    { "GET /trees/{id}": "get_tree", "GET /v2/trees/{id}": "get_tree_v2" },
    { "GET /notes | listNotes": "list_notes", "GET /trees/{id}/notes | listNotes_1": "list_tree_notes" },
    { "GET /trees/{id} | getTree": "get_tree", "GET /trees/by-name/{name} | getTree_1": "get_tree_by_name" },
    { "GET /account": "get_account", "GET /accounts/{account}": "get_account_by_id" },
    { "PUT /trees/{id}": "update_tree_via_put", "PATCH /trees/{id}": "update_tree" },
    {
      "GET /#Action=ListQueues | GET_ListQueues": "list_queues_via_get",
      "POST /#Action=ListQueues | POST_ListQueues": "list_queues",
    },
  ])("are told apart by their routes, in any order (%#)", async (expected) => {
    const lines = Object.keys(expected);
    expect(await namesOf(lines)).toEqual(Object.values(expected));
    expect(await namesOf(lines.toReversed())).toEqual(Object.values(expected).toReversed());
  });

  it("leave out a tag that the id starts with", async () => {
    const { names } = await single(
      "GET /items",
      { operationId: "items-read_items", tags: ["items"] },
      { names: "short" },
    );
    expect(names).toEqual(["read_items"]);
  });

  it("end in a hash only when nothing in the routes differs", async () => {
    expect(await namesOf(["GET /trees", "GET /trees/"])).toEqual([
      "list_trees",
      expect.stringMatching(/^list_trees_\w{6}$/),
    ]);
  });

  it("keep the verb, the object and what tells them apart under a long prefix", async () => {
    const lines = ["increment", "decrement"].map(
      (verb) => `POST /limits/${verb} | ${verb}ActiveGlobalConcurrencySlots`,
    );
    expect(await namesOf(lines, { prefix: "the_northern_forest_api_" })).toEqual([
      "the_northern_forest_api_increment_limits",
      "the_northern_forest_api_decrement_limits",
    ]);
  });

  it("stay the same when a rival is hidden or given a name", async () => {
    const lines = ["GET /v1/trees", "GET /v2/trees"];
    expect(await namesOf(lines, { operations: { "GET /v1/trees": false } })).toEqual(["list_trees_v2"]);
    expect(await namesOf(lines, { operations: { "GET /v1/trees": { name: "old" } } })).toEqual([
      "old",
      "list_trees_v2",
    ]);
  });
});

it.each([
  ["Prefect Server", "prefect-server"],
  ["Acme Billing API v2.1", "acme-billing"],
  ["Swagger Petstore - OpenAPI 3.0", "petstore"],
  ["GitHub v3 REST API", "github"],
  ["Amazon Route 53", "amazon-route-53"],
  ["Strapi", "strapi"],
  ["Café API 2", "cafe"],
  ...["", "FastAPI", "API", "OpenAPI definition", "My API", "toolweir", "天气 API v2"].map((title) => [
    title,
    undefined,
  ]),
])("the title %j gives init the id %s", (title, id) => {
  expect(idOfTitle(title!)).toBe(id);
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

  const expectEffect = (effect: string, cases: string[]) =>
    it.each(cases)(`%s is ${effect}`, async (line) => {
      const { route, operation } = parse(line);
      expect((await single(route, operation)).tool().effect).toBe(effect);
    });

  expectEffect("destructive", [
    "GET /#Action=DeleteQueue | GET_DeleteQueue",
    "GET /{AccountNumber}/{QueueName}/ | GET_PurgeQueue",
    "GET /#Action=BatchDeleteAttributes",
    "GET /#Action=DeregisterImage | GET_DeregisterImage",
    "GET /#Action=DeleteQueue | getDeleteQueue | Returns an empty reply",
    "POST /#X-Amz-Target=DynamoDB_20120810.DeleteTable",
    "GET /api.php?action=delete",
    "GET /api.php?action=deleteuser",
    "POST /tidy | | Tidy | Immediately and permanently removes old files.",
    "GET /rest?format=json&method=photos.delete",
    "PUT /files/{path}?op=TRUNCATE",
    "GET /api.php | get_delete_user",
    "GET /api.php | getDeleteUsers | Delete users",
    "POST /bin/empty",
    "POST /bin/tidy | | Tidy the bin | Permanently deletes everything in it.",
    "POST /cleanups | createCleanup | | <p>Permanently deletes old files.</p>",
    "POST /tidy | tidy | Housekeeping | This endpoint will delete old files.",
    "POST /tidy | | [Beta] Allows an admin to forcibly remove old files",
    "POST /tidy | | Use this method to erase old files",
    "POST /tidy | | Flushes the cache",
    "POST /ledger/seal | | Seal the ledger | Seals it. This action cannot be undone.",
    "POST /accounts/{id}/anonymize | | | **Warning:** this is irreversible.",
    "POST /ResetLedger",
    "POST /bank.v1.Ledger/VoidEntry",
    "POST /v1/items:batchDelete",
    "POST /cache/flush",
    "POST /carts/{id}/clear | carts_clear_create",
    "POST /drafts/{id}/discard",
    "POST /queues/{id}/obliterate",
    "POST /users/bulk_delete/ | users_bulk_delete_create",
    "POST /jobs/cancel-requests | cancelRequests",
    "POST /items/query | deleteByQuery",
    "GET /ResetLedger",
    "GET /DeleteItems",
    "GET /delete-account",
    "GET /trash/empty",
    "GET /users/{id}/delete/ | users_delete_retrieve",
    "GET /users/{id}/delete_avatar/ | users_delete_avatar_retrieve | | Deletes the avatar.",
    "GET /users/{id}/gone | delete_user_users__id__gone_get | Delete User",
    "GET /api.php | deleteMailingList",
    "GET /orders/del/{id} | delUsingGET",
    "GET /orders/del/{id}",
    "POST /orders/delete/{id}",
    "POST /files/rm",
    "GET /teardown",
    "POST /action/findOneAndDelete",
    "GET /next | getAndDelete",
    "POST /db/factory-reset",
    "POST /device | | Factory reset the device",
    "POST /counter-reset",
    "POST /db/deleteall",
    "POST /db/flushdb",
    "GET /deleteuser",
    "GET /#Action=ScheduleKeyDeletion | GET_ScheduleKeyDeletion",
    "POST /keys/{id} | KeyService_ScheduleKeyDeletion",
    "POST /keys/{id} | | Requests the removal of a key",
    "POST /vms/{id} | VirtualMachines_Reimage",
    "POST /bin/tidy | | Bin | Requires admin scope. Permanently deletes all records.",
    "POST /bin/tidy | | Bin | Tidies the bin. This will permanently delete all records.",
    "POST /bin/tidy | | Bin | Admins only. Deletes all records.",
    "POST /bin/tidy | | Bin | Deprecated. Deletes all records.",
    "POST /bin/tidy | | Bin | Deletes drafts only. Use with care.",
    "POST /bin/xc | BinService_Xc | Xc deletes all records in the bin.",
    "GET /delete/status/{id} | deleteStatus",
    "POST /delete/check | deleteCheck",
    "POST /cancel/{id}/status | cancelStatus",
  ]);

  expectEffect("write", [
    "GET /#Action=SendMessage | GET_SendMessage",
    "GET /#Action=ReceiveMessage | GET_ReceiveMessage | | Retrieves one or more messages.",
    "GET /#Action=AssumeRole | GET_AssumeRole | | Returns a set of temporary credentials.",
    "GET /#Action=MonitorInstances | GET_MonitorInstances",
    "GET /#Action=Publish",
    "GET / | GET_PutMetricAlarm",
    "GET /queues | GET_SetQueueStatus",
    "POST /logout | logout | | Clears the session cookie.",
    "POST /notes | | | Delete protection is on for new notes.",
    "GET /AttachVolume | GET_AttachVolume",
    "GET /api.php?op=add_user",
    "POST /#X-Amz-Target=Svc.DescribeTable | DescribeTable",
    "POST /carts/empty | createEmptyCart | Create an empty cart",
    "POST /notes | createNote | | Creates a note. Deleting it later cannot be undone.",
    "POST /payments | | | Pays the invoice. This cannot be undone.",
    "POST /notes/{id}/pin | | Pin a note | Pinned notes are never deleted. This is not irreversible.",
    "PUT /issues/{id}/labels | setLabels | Set labels | Removes any previous labels and sets the new ones.",
    "PATCH /notes/{id} | | Change a note | Empty fields are cleared. This cannot be undone.",
    "POST /rules/auto_delete/ | rules_auto_delete_create",
    "POST /cancel-reasons | createCancelReason",
    "POST /TransferSettings",
    "POST /deletions/filter | | Deletions that match",
    "POST /delete_requests/filter | delete_requests_filter",
    "POST /transfer/search | | Transfer search",
    "GET /pay | | Pay an invoice",
    "GET /server/shutdown",
    "GET /server | | Shuts down the server",
    "GET /withdraw",
    "GET /api.php?op=shutdown",
    "GET /acct/{id}/close | closeAccount",
    "GET /api.php | closeAccount",
    "GET /lights/{id}/toggle | toggleLight",
    "GET /job/{n}/build | triggerBuild",
    "GET /session | getOrCreate",
    "GET /#Action=CheckInLicense | GET_CheckInLicense",
    "POST /2/files/delete_batch/check | files-delete_batch-check | | Returns the status of an asynchronous job.",
    "POST /password-reset",
    "POST /dropbox",
    "POST /bank | | Bank transfers overview",
    "POST /reports | requestDeletionReport",
    "POST /notes | createNote | | Creates a note. Permanently deleted notes are not restored.",
  ]);

  expectEffect("read", [
    "GET /#Action=ListQueues | GET_ListQueues",
    "GET /#Action=DescribeDeleteMarkers | GET_DescribeDeleteMarkers",
    "GET /#Action=GetSendQuota | GET_GetSendQuota",
    "GET /#Action=BatchGetItem",
    "GET /#Action=EstimateTemplateCost | GET_EstimateTemplateCost",
    "GET /api.php?action=query",
    "GET /rest?method=photos.getInfo",
    "GET /transfers | GET_transfers",
    "GET /me | GET_UserProfile",
    "GET /rules/auto_delete/ | rules_auto_delete_list",
    "GET /rules/auto_delete/{id}/ | rules_auto_delete_retrieve | | Create, list and delete rules.",
    "GET /rules/auto_delete | auto_delete_rules_rules_auto_delete_get | Auto Delete Rules",
    "GET /delete_requests | delete_requests_delete_requests_get | Delete Requests",
    "GET /purge_windows/ | purge_windows_read",
    "GET /purge-windows | getPurgeWindows",
    "GET /cancel-reasons | cancelReasons | Cancel reasons",
    "GET /DeleteRequests",
    "GET /OpenOrders",
    "GET /items/deleted",
    "GET /rooms/empty",
    "GET /settings | getDeletePolicy",
    "GET /next | | Empty if there are no more",
    "GET /purge/{id}/status | purgeStatus",
    "GET /purge/{id}/status | purgeStatus | Purge status",
    "GET /purge/{id}",
    "GET /delete/{id} | | Deletion task",
    "GET /reimage | getReimage",
    "GET /teardown | getTeardown",
    "GET /usuario | obtenerDatosDelUsuario",
    "GET /directory/deleteditems",
    "GET /flushinterval",
    "GET /employees/{id}/pay",
    "GET /pay-stubs/{id} | payStub | Pay stub",
    "GET /stocks/{symbol}/close | closePrice",
    "GET /trigger/{id} | triggerDefinition",
    "GET /shutdown | getShutdown",
    "GET /shutdown | | Scheduled shutdown",
    "GET /withdraw | | Withdraw history",
    "GET /audit | | Audit deletes by user",
    "GET /users | | | Requires a session. Remove the filter to see them all.",
    "GET /#Action=CheckIfPhoneNumberIsOptedOut | GET_CheckIfPhoneNumberIsOptedOut",
  ]);

  it("follow an Action that has one value, and not a filter that has several", async () => {
    const components = { schemas: { Action: { enum: ["DeleteQueue"] } } };
    const paths = {
      "/a": { get: { parameters: [query("Action", ref("Action"))] } },
      "/b": { post: { requestBody: content(object({ method: { const: "queue.purge" } })) } },
      "/c": { get: { parameters: [query("action", { enum: ["delete", "create"] })] } },
    };
    const { tools } = await build(api(paths, { components }));
    expect(tools.map(({ effect }) => effect)).toEqual(["destructive", "destructive", "read"]);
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
