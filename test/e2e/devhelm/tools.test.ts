import { describe, expect, test } from "vitest";
import { CALLS, VARIANTS } from "./calls.ts";
import { problemsWith, sampleReply } from "./description.ts";
import { id, line, one, table, useDevHelm } from "./server.ts";

const api = useDevHelm();

const ONE_PAGE = /^(search_services|list_(monitor_.*|service_incidents|status_page_(incidents|subscribers)))$/;
const DESTRUCTIVE = /^(delete|remove|revoke|cancel|dismiss|release|force)_/;
const READ = /^(list_|get_|search_|test_notification_policy)/;

/** What the model should see of a reply. */
function resultOf(tool: string, reply: any): unknown {
  if (ONE_PAGE.test(tool)) return { ...reply, hasMore: undefined, hasNext: false };
  const hidden = tool.includes("secret")
    ? { valueHash: undefined }
    : /^(list|get|revoke)_api_key/.test(tool) && { key: "****" };
  const shown = (item: object) => ({ ...item, ...hidden });
  return Array.isArray(reply.data) ? reply.data.map(shown) : shown(reply.data ?? reply);
}

describe("every tool", () => {
  test.each([...CALLS, ...VARIANTS])("%s %j", async (...[tool, args, request, body = args.body]) => {
    const record = { id: 7, key: "some key" };
    if (tool === "get_api_key") api.answer(() => one(record));

    const first = await api.client.call(tool, args);
    expect(first.outcome.code, first.text).toBe(DESTRUCTIVE.test(tool) ? "confirmation_required" : undefined);
    if (first.outcome.confirm) expect(api.seen).toEqual([]);
    const result = first.outcome.confirm
      ? await api.client.call(tool, { ...args, _confirm: first.outcome.confirm })
      : first;

    expect(result.outcome.status, result.text).toBe("ok");
    const sent = request.startsWith("GET") ? api.seen : api.writes;
    expect(sent.map((seen) => [line(seen), seen.json])).toEqual([[request, body]]);
    expect(sent[0]!.url).toMatch(/^\/api\/v1\//);
    expect(sent[0]!.headers.authorization).toBe(`Bearer ${api.client.key}`);
    const reply = tool === "get_api_key" ? { data: record } : sampleReply(sent[0]!).json;
    expect(result.data).toEqual(reply ? resultOf(tool, reply) : { success: true });
  });

  test("is listed directly, with its effect, and nothing else is", async () => {
    const tools = (await api.client.tools()).filter(({ name }) => !name.startsWith("toolweir_"));
    expect(tools).toHaveLength(121);
    expect(tools.map(({ name }) => name).sort()).toEqual(CALLS.map(([tool]) => tool).sort());
    for (const { name, annotations } of tools) {
      expect([name, annotations.readOnlyHint === true]).toEqual([name, READ.test(name)]);
      expect([name, annotations.destructiveHint === true]).toEqual([name, DESTRUCTIVE.test(name)]);
    }
  });

  test("requires none of the description's query objects, and takes no token", async () => {
    const names = (await api.client.tools()).flatMap(({ inputSchema }) => Object.keys(inputSchema.properties ?? {}));
    expect(names).toContain("monitor_id");
    for (const name of ["pageable", "params", "api_token"]) expect(names).not.toContain(name);
  });

  test("is listed in less than the 188 kB of the vendor's server", async () => {
    expect(JSON.stringify(await api.client.tools()).length).toBeLessThan(188_000);
  });

  test.each(["read_settings", "fetch_api_key"])("but %s is out of the model's reach", async (name) => {
    const { result, error } = await api.client.request("tools/call", { name, arguments: { key_id: 7 } });
    expect(error ?? result.isError).toBeTruthy();
    expect(api.seen).toEqual([]);
  });
});

test("the loopback server objects to what the description does not allow", () => {
  const headers = { "content-type": "application/json" };
  const problems = (method: string, path: string, json?: object) =>
    problemsWith({ method, url: `/api/v1${path}`, headers, json }).join();
  expect(problems("POST", "/tags", { name: "web" })).toBe("");
  expect(problems("POST", "/tags", { name: "web", colour: "#fff" })).toContain("colour");
  expect(problems("POST", "/tags", { color: "#fff" })).toContain("name");
  expect(problems("POST", "/tags")).toBe("body is missing");
  expect(problems("GET", "/tags/7")).toContain("uuid");
  expect(problems("GET", "/tags?pageable=1")).toBe("unknown parameter pageable");
  expect(problems("GET", "/incidents?size=201")).toContain("200");
});

describe("managedBy", () => {
  const callsOf = (verb: string) =>
    CALLS.filter(([tool]) => new RegExp(`^${verb}_(monitor|alert_channel|resource_group|status_page)$`).test(tool));
  const claiming = (args: any) => ({ ...args, body: { ...args.body, managedBy: "TERRAFORM", managed_by: "CLI" } });

  test("is in no published schema", async () => {
    expect(JSON.stringify(await api.client.tools())).not.toContain("managedBy");
  });

  test("is MCP on the four creates, whatever was sent", async () => {
    for (const [tool, args] of callsOf("create")) await api.client.call(tool, claiming(args));
    expect(api.writes).toHaveLength(4);
    expect(api.writes.map(({ json }) => json)).toEqual(callsOf("create").map(([, , , body]) => body));
  });

  test("is stripped from the four updates", async () => {
    for (const [tool, args] of callsOf("update")) await api.client.call(tool, claiming(args));
    expect(api.writes).toHaveLength(4);
    expect(api.writes.map(({ json }) => json)).toEqual(callsOf("update").map(([, args]) => args.body));
  });
});

describe("lists", () => {
  const pages = (count: number) =>
    api.answer(({ url }) => {
      const page = Number(/[?&]page=(\d+)/.exec(url)?.[1] ?? 0);
      return table([{ page }], page + 1 < count);
    });
  const joined = CALLS.filter(([tool]) => tool.startsWith("list_") && !ONE_PAGE.test(tool));

  test.each(joined)("%s joins its pages", async (tool, args) => {
    pages(3);
    const { data, notes } = await api.client.call(tool, args);
    expect(data).toEqual([{ page: 0 }, { page: 1 }, { page: 2 }]);
    expect(notes).not.toContain("more");
  });

  test("stop after ten pages, say so, and can go on from there", async () => {
    pages(12);
    const first = await api.client.call("list_monitors", { type: "DNS" });
    expect(first.data).toHaveLength(10);
    expect(first.notes).toMatch(/stops after 10 pages.*more from page 10/);
    expect(api.seen.map(line).at(-1)).toBe("GET /monitors?page=9&size=200&type=DNS");
    const rest = await api.client.call("list_monitors", { type: "DNS", page: 10 });
    expect(rest.data).toEqual([{ page: 10 }, { page: 11 }]);
  });

  test("are not passed off as whole when a later page fails", async () => {
    api.answer(({ url }) => (url.includes("page=0") ? table([{}], true) : { status: 403, json: { message: "No" } }));
    const { isError, text } = await api.client.call("list_monitors");
    expect([isError, text]).toEqual([true, "ApiError (403): No"]);
  });

  test("spell a cursor page like a numbered one", async () => {
    api.answer(() => ({ json: { data: [{ slug: "github" }], nextCursor: "c2", hasMore: true } }));
    const { data } = await api.client.call("search_services");
    expect(data).toEqual({ data: [{ slug: "github" }], nextCursor: "c2", hasNext: true });
  });

  test("of service incidents refuse a filter that would be ignored", async () => {
    const { text } = await api.client.call("list_service_incidents", { slug: "github", category: "dev" });
    expect(text).toMatch(/^ValidationError: .*slug or category/);
    expect(api.seen).toEqual([]);
  });
});

describe("results", () => {
  test("say [] for an empty list and null for a free lock", async () => {
    api.answer(({ url }) => (url.includes("lock") ? one(null) : table([])));
    expect((await api.client.call("list_tags")).text).toBe("[]");
    expect((await api.client.call("get_current_deploy_lock")).text).toBe("null");
  });

  test("keep fields that the description does not know", async () => {
    api.answer(() => one({ id: id(1), addedLater: true }));
    expect((await api.client.call("get_tag", { tag_id: id(1) })).data).toEqual({ id: id(1), addedLater: true });
  });

  test("give a dry run's verdict, and record no action", async () => {
    const verdict = { matched: false, matchedRules: [], unmatchedRules: ["severity_gte"] };
    api.answer(() => one(verdict));
    const { data, outcome } = await api.client.call("test_notification_policy", { policy_id: id(1) });
    expect([data, outcome.action]).toEqual([verdict, undefined]);
  });

  test("find an API key in the list when its own route is not served", async () => {
    const found = await api.client.call("get_api_key", { key_id: 7 });
    expect(found.data).toMatchObject({ id: 7, key: "****" });
    expect(api.seen.map(line)).toEqual(["GET /api-keys/7", "GET /api-keys"]);
    expect((await api.client.call("get_api_key", { key_id: 8 })).text).toMatch(/^ApiError \(404 NOT_FOUND\)/);
  });
});

describe("an id cannot change the route", () => {
  test.each([
    ["delete_status_page_component", { page_id: id(1), component_id: ".." }],
    ["delete_status_page_component", { page_id: id(1), component_id: "" }],
    ["release_deploy_lock", { lock_id: "force" }],
    ["delete_secret", { key: ".." }],
    ["delete_environment", { slug: "." }],
    ["get_service", { slug: "summary" }],
    ["list_service_incidents", { slug: ".." }],
  ])("%s %j", async (tool, args) => {
    const { outcome } = await api.client.callConfirmed(tool, args);
    expect([outcome.code, api.seen]).toEqual(["invalid_arguments", []]);
  });
});

describe("errors", () => {
  const missing = { status: 404, code: "NOT_FOUND", message: "Monitor not found", timestamp: 1 };
  const failing = (answer: object) => {
    api.answer(() => answer);
    return api.client.call("get_monitor", { monitor_id: id(1) });
  };

  // biome-ignore format: one reply a line
  test.each([
    ["ApiError (404 NOT_FOUND): Monitor not found", { status: 404, json: missing }],
    ["ApiError (404 NOT_FOUND): Monitor not found | request_id=r1", { status: 404, json: { ...missing, requestId: "r0" }, headers: { "x-request-id": "r1" } }],
    ["ApiError (404 NOT_FOUND): Monitor not found | request_id=r2", { status: 404, json: { ...missing, requestId: "r2", request_id: "r0" } }],
    ["ApiError (404 NOT_FOUND): Monitor not found | Detail: more | request_id=r3", { status: 404, json: { ...missing, detail: "more", request_id: "r3" } }],
    ["ApiError (409): Locked", { status: 409, json: { code: "API_ERROR", message: "Locked" } }],
    ["ApiError (403): Forbidden", { status: 403, json: { code: 12, error: "Forbidden" } }],
    ["ApiError (400): HTTP 400", { status: 400, json: {} }],
    ["ApiError (502): HTTP 502", { status: 502, body: "<html><h1>Bad Gateway</h1></html>", headers: { "content-type": "text/html" } }],
  ])("%s", async (expected, answer) => {
    const { isError, text } = await failing(answer);
    expect([isError, text]).toEqual([true, expected]);
  });

  test("add each field's problem", async () => {
    const errors = [
      { code: "MIN", field: "config.port", message: "must be positive" },
      { code: "PLAN", field: null, message: "too many regions" },
    ];
    const json = { code: "VALIDATION_FAILED", message: "Invalid", detail: "more", errors };
    const { text } = await failing({ status: 400, json });
    expect(text).toBe(
      "ApiError (400 VALIDATION_FAILED): Invalid | Detail: more | Fields: config.port: must be positive; too many regions",
    );
  });

  test("add the time to wait", async () => {
    const json = { code: "RATE_LIMITED", message: "Slow down", requestId: "r2" };
    api.answer(() => ({ status: 429, json, headers: { "retry-after": "7" } }));
    const { text } = await api.client.call("create_tag", { body: { name: "web" } });
    expect(text).toBe("ApiError (429 RATE_LIMITED): Slow down | request_id=r2 | retry_after=7s");
    expect(api.writes).toHaveLength(1);
  });

  test("name the bad argument, and send nothing", async () => {
    const { text } = await api.client.call("update_monitor", { monitor_id: id(1), body: { frequencySeconds: 9 } });
    expect(text).toMatch(/^ValidationError: .*body\.frequencySeconds/s);
    expect(api.seen).toEqual([]);
  });

  test.each([
    ["test_alert_channel", { channel_id: id(1) }, {}, ""],
    ["test_webhook", { webhook_id: id(1) }, { statusCode: 500 }, " | Detail: The receiver answered 500"],
  ])("include a %s that was not delivered", async (tool, args, more, detail) => {
    api.answer(() => one({ success: false, message: "Rejected", ...more }));
    const { outcome, text } = await api.client.call(tool, args);
    expect([outcome.status, text]).toEqual(["failed", `ApiError (200 DELIVERY_FAILED): Rejected${detail}`]);
  });
});
