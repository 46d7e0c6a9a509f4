import { describe, expect, it } from "vitest";
import { api, build, content, object, publishingFaults, query, ref, text } from "./support.ts";

const header = (name: string) => ({ name, in: "header", schema: text });
const binary = { type: "string", format: "binary" };
const namesOf = (tool: any) => Object.keys(tool.published.properties);
const post = async (requestBody: object) => (await build(api({ "/a": { post: { requestBody } } }))).tool();

describe("parameters", () => {
  it("get aliases when their names are odd or taken", async () => {
    const names = [
      "path",
      "Start<",
      "Start>",
      "Start",
      "ids[]",
      "ids",
      "filter[a]",
      "body",
      "_select",
      "木",
      "x".repeat(70),
    ];
    const tool = (await build(api({ "/a/{path}": { get: { parameters: names.map((name) => query(name)) } } }))).tool();
    expect(tool.http.parameters.map(({ name }: any) => name)).toEqual([...names, "path"]);
    expect(namesOf(tool)).toEqual([
      ...[
        "path_query",
        "Start_lt",
        "Start_gt",
        "Start",
        "ids_query",
        "ids",
        "filter_a",
        "body_query",
        "_select_query",
        "_query",
      ],
      expect.stringMatching(/^x{56}_\w{6}$/),
      "path",
    ]);
    expect(tool.published.required).toEqual(["path"]);
  });

  it("leave out headers that are the transport's or the connector's", async () => {
    const parameters = ["Accept", "content-type", "Host", "X-Version", "X-Team", "Idempotency-Key", "If-Match"].map(
      header,
    );
    const connector = {
      headers: { "x-version": "2" },
      forwardHeaders: ["X-Team"],
      idempotencyHeader: "Idempotency-Key",
    };
    expect(namesOf((await build(api({ "/a": { put: { parameters } } }), connector)).tool())).toEqual(["If-Match"]);
  });

  it("come from a key's query, and not from its fragment", async () => {
    const { tool, entry } = await build(
      api({ "/a#add": { put: {} }, "/a?beta=true&q={q}": { put: { parameters: [query("beta")] } } }),
    );
    expect(tool("PUT /a#add").http).toEqual({ method: "PUT", path: "/a", parameters: [], rivalQueries: ["beta=true"] });
    expect(tool("PUT /a?beta=true&q={q}").http).toMatchObject({
      path: "/a",
      fixedQuery: "beta=true",
      parameters: [{ name: "q" }],
    });
    expect(entry.routes).toEqual(["PUT /a"]);
  });

  it("keep each of Swagger's collection formats", async () => {
    const list = (name: string, collectionFormat?: string) => ({
      name,
      in: "query",
      type: "array",
      items: text,
      collectionFormat,
    });
    const parameters = [list("a"), list("b", "multi"), list("c", "ssv"), list("d", "tsv"), list("e", "pipes")];
    const { tool, entry } = await build({
      swagger: 2,
      host: "api.example.test",
      basePath: "/v1/",
      paths: { "/a": { get: { parameters } } },
    });
    expect(tool().http.parameters.map(({ style, explode }: any) => `${style} ${explode}`)).toEqual([
      "form false",
      "form true",
      "spaceDelimited false",
      "tabDelimited false",
      "pipeDelimited false",
    ]);
    expect(entry.baseUrl).toBe("https://api.example.test/v1");
  });
});

describe("credentials", () => {
  const schemes = {
    basic: { type: "http", scheme: "basic" },
    inQuery: { type: "apiKey", in: "query", name: "key" },
    inHeader: { type: "apiKey", in: "header", name: "X-Key" },
    prefixed: { type: "apiKey", in: "header", name: "Authorization", description: 'Put "token" and a space first.' },
    oauth: { type: "oauth2" },
  };
  const secured = (paths: object, ...used: string[]) =>
    api(paths, { components: { securitySchemes: schemes }, security: used.map((name) => ({ [name]: [] })) });

  it.each([
    [["basic", "inQuery", "prefixed", "inHeader"], { header: "Authorization", value: "token {key}" }],
    [["basic", "inQuery"], { query: "key" }],
    [["inHeader"], { header: "X-Key", value: "{key}" }],
    [["oauth"], { header: "Authorization", value: "Bearer {key}" }],
    [["basic"], { basic: { user: "{key}", password: "" } }],
  ])("follow the best of the schemes %j", async (used, auth) => {
    expect((await build(secured({ "/a": { get: {} } }, ...used))).entry.auth).toEqual(auth);
  });

  it("are in no schema", async () => {
    const parameters = [
      query("key"),
      header("x-key"),
      header("Authorization"),
      query("api_token"),
      header("token"),
      query("q"),
    ];
    const form = object({ token: { ...text, description: "Authentication token." }, note: text }, "token");
    const requestBody = { required: true, ...content(form, "application/x-www-form-urlencoded") };
    const tool = (await build(secured({ "/a": { post: { parameters, requestBody } } }, "oauth"))).tool();
    expect(tool.credentialFields).toEqual(["key", "x-key", "Authorization", "api_token", "token", "body.token"]);
    expect(tool.input).toEqual({
      type: "object",
      properties: { q: text, body: { type: "object", properties: { note: text } } },
    });
    expect(tool.http.parameters).toHaveLength(1);
  });

  it("are told from a paging token, a path value and data", async () => {
    const paged = { get: { parameters: [query("token", text, { description: "The next page." })] } };
    const data = { post: { parameters: [header("Token")], requestBody: content(object({ api_token: text })) } };
    const { entry } = await build(api({ "/a": paged, "/b": paged, "/c": paged, "/d/{token}": data }));
    const details = entry.tools.map(({ detail }) => JSON.parse(detail));
    expect(details.map(namesOf)).toEqual([["token"], ["token"], ["token"], ["token", "body"]]);
    expect(details.flatMap(({ credentialFields }) => credentialFields ?? [])).toEqual([]);
  });

  it("are recognised by being on nearly every operation", async () => {
    const keyed = { get: { parameters: [query("api_key")] } };
    const { tool, warnings } = await build(api({ "/a": keyed, "/b": keyed, "/c": keyed }));
    expect(namesOf(tool())).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining("as a Bearer token, and not in api_key")]);
  });
});

describe("bodies", () => {
  it.each([
    [["application/xml", "application/x-www-form-urlencoded", "application/json"], "application/json", "json"],
    [["application/json-patch+json", "application/merge-patch+json"], "application/merge-patch+json", "json"],
    [["*/*"], "application/json", "json"],
    [["multipart/form-data", "application/x-www-form-urlencoded"], "application/x-www-form-urlencoded", "form"],
    [["text/csv"], "text/csv", "text"],
    [["image/*"], "application/octet-stream", "binary"],
  ])("offered as %j go as %s", async (offered, mediaType, kind) => {
    const tool = await post({
      content: Object.fromEntries(offered.map((type) => [type, { schema: object({ a: text }) }])),
    });
    expect(tool.http.body).toEqual({ mediaType, kind, required: false });
  });

  it("take files as text or base64", async () => {
    const schema = object({
      one: binary,
      many: { type: "array", items: { contentMediaType: "image/png" } },
      note: text,
    });
    const tool = await post({ content: { "application/json": { schema }, "multipart/form-data": { schema } } });
    expect(tool.http.body.fields).toEqual({ one: { file: true }, many: { file: true } });
    expect(tool.accepts({ body: { one: "hello", many: [{ base64: "aGk=", filename: "a.png" }] } })).toBe(true);
    expect(tool.accepts({ body: { one: { filename: "a.png" } } })).toBe(false);
    expect(publishingFaults(tool.published)).toEqual([]);
    expect((await post(content(binary, "application/pdf"))).accepts({ body: { text: "%PDF" } })).toBe(true);
  });

  it("are kept on DELETE and ignored on GET", async () => {
    const operation = { requestBody: content(object({ a: text })) };
    const { tool } = await build(api({ "/a": { get: operation, delete: operation } }));
    expect([namesOf(tool("GET /a")), namesOf(tool("DELETE /a"))]).toEqual([[], ["body"]]);
  });
});

describe("servers", () => {
  const openapi = api({
    "/a": { get: {}, put: { servers: [{ url: "https://up.example.test/v2/" }] }, post: { servers: [{ url: "/v3" }] } },
  });
  const serversOf = ({ entry }: any) => entry.tools.map(({ detail }: any) => JSON.parse(detail).http.server);

  it("of an operation's own are kept, with a warning until their origin is allowed", async () => {
    const built = await build(openapi);
    expect(serversOf(built)).toEqual([undefined, "https://up.example.test/v2", "https://api.example.test/v3"]);
    expect(built.warnings).toEqual([expect.stringContaining("Until https://up.example.test is in allowOrigins")]);
    expect((await build(openapi, { allowOrigins: ["https://up.example.test"] })).warnings).toEqual([]);
  });

  it("are all replaced by baseUrl", async () => {
    const built = await build(openapi, { baseUrl: "http://127.0.0.1:1/x/" });
    expect([built.entry.baseUrl, ...serversOf(built)]).toEqual([
      "http://127.0.0.1:1/x",
      undefined,
      undefined,
      undefined,
    ]);
  });

  it.each([
    [[], "Set baseUrl"],
    [[{ url: "https://{tenant}.example.test" }], "Set baseUrl"],
    [[{ url: "http://api.example.test" }], "unencrypted"],
  ])("%j draw a warning", async (servers, warning) => {
    expect((await build(api({ "/a": { get: {} } }, { servers }))).warnings).toEqual([expect.stringContaining(warning)]);
  });
});

describe("replies", () => {
  const replying = (schema: object, rest: object = {}) => ({ responses: { 200: content(schema) }, ...rest });

  it("give the Accept header, the password fields and suggestions for a new config", async () => {
    const User = object({ id: text, pin: ref("Pin"), boss: ref("User"), signingKey: text, nextPageToken: text });
    const paths = {
      "/users/me": { get: replying(ref("User"), { parameters: [query("code", ref("Pin"))] }) },
      "/photo": { get: { responses: { 200: content(binary, "image/png"), 404: content(text) } } },
    };
    const { tool, suggestions } = await build(
      api(paths, { components: { schemas: { User, Pin: { ...text, format: "password" } } } }),
    );
    expect(tool("GET /users/me")).toMatchObject({
      secretFields: ["code", "pin"],
      http: { accept: "application/json" },
    });
    expect(tool("GET /photo").http.accept).toBe("image/png");
    expect(suggestions).toEqual([
      { connector: "forest", verify: { route: "GET /users/me", tenant: "id" }, secretFields: ["signingKey"] },
    ]);
  });

  it("link a write to the tool that reads the same thing", async () => {
    const paths = {
      "/trees/{id}": { patch: {} },
      "/trees/{tree}": { get: {} },
      "/b": { put: {}, get: { parameters: [query("q", text, { required: true })] } },
    };
    const { tool } = await build(api(paths), {
      prefix: "x_",
      operations: { "PATCH /trees/{id}": { arguments: { tree_id: "id" } } },
    });
    expect(tool("PATCH /trees/{id}").reader).toEqual({ tool: "x_get_trees_by_tree", arguments: { tree: "tree_id" } });
    expect(tool("PUT /b").reader).toBeUndefined();
  });

  it.each([
    ["treeId", object({ data: object({ id: text }) }), "data.id"],
    ["slug", object({ id: text, slug: text }), "slug"],
    ["id", {}, "id"],
    ["index", object({ id: text, number: text }), undefined],
    ["ownerId", object({ id: text }), undefined],
    ["treeId", object({ id: text, treeId: text }), undefined],
    ["id", object({ owner: object({ id: text }) }), undefined],
  ])("link a create to its delete only when {%s} is surely in the reply (%#)", async (id, reply, field) => {
    const paths = {
      "/{plot}/trees": { post: replying(reply) },
      [`/{p}/trees/{${id}}`]: { delete: { operationId: "fell" } },
    };
    expect((await build(api(paths))).tool().deleter).toEqual(
      field && { tool: "fell", arguments: { p: "plot" }, id, field },
    );
  });
});

it("an operation whose method a Worker cannot send is skipped", async () => {
  const paths = { "/trees": { get: {}, additionalOperations: { LINK: {}, PURGE: {} } } };
  const { tools, skipped } = await build(api(paths, { openapi: "3.2.0" }));
  expect(tools.map(({ route }) => route)).toEqual(["GET /trees", "PURGE /trees"]);
  expect(skipped).toEqual([{ route: "LINK /trees", reason: "A Worker cannot send LINK." }]);
});

it.for<[string, object, boolean]>([
  ["https://203.0.113.7:8443/api", {}, true],
  ["https://[2001:db8::7]", {}, true],
  ["http://127.0.0.1:3000", {}, false],
  ["https://203.0.113.7", { binding: "PRIVATE" }, false],
  ["https://203.0.113.7", { baseUrl: "https://api.example.test" }, false],
])("the server %s with %j is warned of as an IP address: %s", async ([url, more, isWarned]) => {
  const { warnings } = await build(api({ "/trees": { get: {} } }, { servers: [{ url }] }), more);
  expect(warnings.some((each) => each.includes("is an IP address"))).toBe(isWarned);
});

it("a write is linked to the read of the same thing, and to no other at its path", async () => {
  const name = { parameters: [{ name: "name", in: "path", required: true, schema: text }] };
  const action = (value: string) => ({ parameters: [query("Action", { enum: [value] }, { required: true })] });
  const { tool } = await build(
    api({
      "/v1/{name=orchards/*}": { get: { ...name, operationId: "getOrchard" } },
      "/v1/{name=orchards/*/trees/*}": { get: { ...name, operationId: "getTree" }, patch: name },
      "/sheds/{name}?comp=list": { get: name },
      "/sheds/{name}?comp=metadata": { put: name },
      "/#Action=ListQueues": { get: action("ListQueues") },
      "/#Action=TagQueue": { post: action("TagQueue") },
    }),
  );
  expect(tool("PATCH /v1/{name=orchards/*/trees/*}").reader.tool).toBe("get_tree");
  expect(tool("PUT /sheds/{name}?comp=metadata").reader).toBeUndefined();
  expect(tool("POST /#Action=TagQueue").reader).toBeUndefined();
});

it.for<[string, object, boolean]>([
  ["/runs/search", {}, true],
  ["/runs:batchGet", {}, true],
  ["/#X-Amz-Target=Batch.DescribeJobs", {}, true],
  ["/v1/jobs", { operationId: "JobService_ListJobs" }, true],
  ["/orders", { operationId: "searchOrders" }, true],
  ["/runs/history", { description: "Query for run history." }, true],
  ["/databases/{id}/query", { summary: "Query a database" }, true],
  ["/jobs/{id}/poll", {}, true],
  ["/jobs/status", { operationId: "jobStatus", requestBody: content(object({ jobId: text })) }, true],
  ["/jobs/status", { requestBody: content(object({ job_ids: text })) }, true],
  ["/jobs/status", { requestBody: content(object({ jobId: text, status: text })) }, false],
  ["/jobs/status", { requestBody: content(object({ jobId: text })), parameters: [query("value")] }, false],
  ["/jobs/status", { requestBody: content(object({ status_id: text })) }, false],
  ["/jobs/status", { requestBody: content(text) }, false],
  ["/jobs/status", { summary: "Toggle the status", requestBody: content(object({ jobId: text })) }, false],
  ["/jobs/status", {}, false],
  ["/orders/{order}/status", { requestBody: content(object({ id: text })) }, false],
  ["/documents:runQuery", {}, true],
  ["/contacts/batch/read", {}, true],
  ["/#X-Amz-Target=Users.AdminGetUser", {}, true],
  ["/checkNameAvailability", {}, true],
  ["/guests/{id}/check-in", {}, false],
  ["/mailing/list", { operationId: "subscribe" }, false],
  ["/shopping/list", { requestBody: content(object({ item: text })) }, false],
  ["/sheet/findReplace", {}, false],
  ["/saved/search/", { operationId: "saved_search_create" }, false],
  ["/notifications/read-all", { operationId: "readAll" }, false],
  ["/db/query", { summary: "Query the database with SQL" }, false],
  ["/graphql", { operationId: "query" }, false],
  ["/search", { operationId: "createSearch" }, false],
  ["/search", { responses: { 201: {} } }, false],
  ["/filters", {}, false],
  ["/messages/{id}/read", { operationId: "readMessage" }, false],
  ["/market", { summary: "List an item" }, false],
  ["/payouts", { summary: "Get paid" }, false],
  ["/docs/findAndModify", {}, false],
  ["/stock/count", { summary: "Record a count" }, false],
])("POST %s with %j is suggested as a read: %s", async ([path, post, isRead]) => {
  const { suggestions, tool } = await build(api({ [path]: { post } }));
  expect(suggestions[0]!.reads).toEqual(isRead ? [`POST ${path}`] : undefined);
  expect(tool().effect).not.toBe("read");
});
