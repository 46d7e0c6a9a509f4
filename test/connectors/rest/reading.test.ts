// What it takes to read an API to the end: values that the description implies, headers, pages, streams and searches.

import type { ServerResponse } from "node:http";
import { describe, expect, test } from "vitest";
import { type Called, connect } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { body, description, integer, listOf, objectOf, parameter, serve, string } from "./api.ts";

const required = (place: string, name: string, schema: object) => parameter(place, name, schema, { required: true });
const VERSION = required("query", "api-version", { type: "string", enum: ["2026-01-01"] });
const REGION = required("query", "region", { type: "string", default: "north" });
const withHeaders = (...names: string[]) => ({
  responses: { 200: { description: "Done", headers: Object.fromEntries(names.map((name) => [name, {}])) } },
});
const FILTER = body(objectOf({ state: string }));
const RANDOM = "gAAAAABkq3Zx9Lw2Vt7Rn4Jp8Hs1Yd6Fc0Bm5Ku";

const api = serve(
  (url) => [
    {
      openapi: description(`${url}/v1`, {
        "list_trees GET /trees": {
          parameters: [
            parameter("query", "plot"),
            parameter("query", "$top", integer),
            parameter("query", "owner"),
            parameter("query", "flag", string, { allowEmptyValue: true }),
          ],
        },
        "list_sheds GET /sheds": { parameters: [parameter("query", "deleted")] },
        "list_acls GET /sheds?comp=acl": {},
        "edit_shed PATCH /shed": {
          parameters: [parameter("query", "updateMask")],
          ...body(objectOf({ name: string, notes: string, settings: objectOf({ role: string, size: integer }) })),
        },
        "list_keys GET /admin/trees": {},
        "read_note GET /notes/{id}": { parameters: [parameter("path", "id")] },
        "read_wells GET /wells": { parameters: [VERSION, REGION, parameter("query", "城市")] },
        "dig_well POST /wells": { parameters: [VERSION, REGION, parameter("query", "label")] },
        "read_crumb GET /crumbs": { parameters: [parameter("cookie", "crumb", string, { style: "cookie" })] },
        "read_own GET /own": { parameters: [parameter("query", "_next")] },
        "plant POST /trees": body(
          objectOf(
            {
              plot: string,
              note: string,
              keeper: { ...string, nullable: true },
              grafts: listOf(objectOf({ variety: string, year: integer })),
              labels: { type: "object", additionalProperties: string },
            },
            { required: ["plot"] },
          ),
        ),
        "read_tree GET /tree": withHeaders("ETag", "X-Subject-Token", "X-Api-Key", "Set-Cookie", "X-Next-Token"),
        "tail GET /tail": {},
        "follow POST /follow": {},
        "filter_runs POST /runs/filter": FILTER,
        "count_mails POST /mails/count": FILTER,
        "describeJob POST /job": FILTER,
        "search_hits POST /hits/search": FILTER,
        "send_mail POST /mails": FILTER,
        "get_or_create_pot POST /pot": FILTER,
        "query POST /query": body(objectOf({ sql: string })),
      }),
      timeoutMs: 700,
      operations: {
        "GET /trees": { force: { owner: "us" } },
        "GET /sheds": { hide: ["deleted"] },
        "GET /tail": { redact: ["card.holder"] },
        "PATCH /shed": { hide: ["body.settings.role"], confirm: { fields: ["body.notes"] } },
        "* /admin/*": false,
        "POST /hits/*": { effect: "read" },
      },
    },
  ],
  { replyBytes: 100_000 },
);

const allText = ({ result }: Called): string => result.content.map(({ text }: any) => text).join("\n");
const nextIn = (called: Called) => /"_next":"([^"]+)"/.exec(allText(called))?.[1];

describe("a parameter", () => {
  test("that is required is filled in when it has one value, and on a read when it has a default", async () => {
    expect((await api.sent("read_wells")).url).toBe("/v1/wells?api-version=2026-01-01&region=north");
    expect((await api.sent("read_wells", { region: "" })).url).toBe("/v1/wells?api-version=2026-01-01&region=north");
    expect((await api.sent("dig_well", { region: "south" })).url).toBe("/v1/wells?api-version=2026-01-01&region=south");
    expect((await api.refused("dig_well")).text).toContain("region is required");
  });

  test("that is filled in is judged by the rules", async () => {
    const client = await connect(api.worker);
    await setRules(api.worker, client.key, "blocked(read_wells.region): north");
    expect((await client.call("read_wells", {})).outcome).toMatchObject({ code: "policy" });
    expect(api.upstream.seen).toEqual([]);
  });

  test("that is empty is absent from a read, unless the description gives that a meaning", async () => {
    expect((await api.sent("list_trees", { plot: "", top: "", flag: "" })).url).toBe("/v1/trees?owner=us&flag=");
    expect((await api.sent("dig_well", { region: "east", label: "" })).url).toMatch(/&label=$/);
  });

  test("whose name had to be replaced says what the API calls it", async () => {
    const { tools } = (await api.client.request("tools/list")).result;
    const { inputSchema } = tools.find(({ name }: any) => name === "read_wells");
    expect(inputSchema.properties._query.description).toBe("The API calls this 城市.");
    expect(inputSchema.required).toBeUndefined();
  });

  test("in the cookie style is sent as it is, and cannot add a cookie", async () => {
    expect((await api.sent("read_crumb", { crumb: "a%20b/c=d" })).headers.cookie).toBe("crumb=a%20b/c=d");
    expect((await api.refused("read_crumb", { crumb: "a; admin=1" })).text).toContain("no semicolon");
  });
});

describe("a null in a body", () => {
  const given = { plot: "north", note: null, keeper: null, grafts: [{ variety: "pear", year: null }] };

  test.for([given, JSON.stringify(given)])(
    "is left out where it is not allowed, with a note, case %#",
    async (body) => {
      const called = await (await connect(api.worker)).call("plant", { body });
      expect(api.upstream.last.json).toEqual({ plot: "north", keeper: null, grafts: [{ variety: "pear" }] });
      expect(allText(called)).toContain(
        "Left out, because null is not a value that the API takes there: body.note, body.grafts[0].year.",
      );
    },
  );

  test("is refused for a required field, and in a map", async () => {
    expect((await api.refused("plant", { body: { plot: null } })).text).toContain("body.plot is required");
    expect((await api.refused("plant", { body: { plot: "a", labels: { b: null } } })).text).toContain(
      "must be a string",
    );
  });
});

describe("a field mask, which clears what the body lacks,", () => {
  test("asks for the confirmation that setting the field would", async () => {
    const called = await api.call("edit_shed", { updateMask: "name,notes", body: { name: "a", notes: null } });
    expect([called.outcome.code, api.upstream.writes]).toEqual(["confirmation_required", []]);
  });

  test("cannot cover a hidden field", async () => {
    for (const updateMask of ["settings.role", "name, settings", "*"])
      expect((await api.refused("edit_shed", { updateMask, body: {} })).text).toContain("cannot set");
    await api.sent("edit_shed", { updateMask: "settings.size", body: { settings: { size: 2 } } });
  });
});

describe("a reply's headers", () => {
  test("are shown where they are declared, with secrets masked", async () => {
    const headers = {
      etag: '"r7"',
      "x-subject-token": RANDOM,
      "x-api-key": "plain-words-here",
      "set-cookie": "sid=cookie-value",
      "x-undeclared": "unseen",
    };
    api.upstream.answer(() => ({ json: {}, headers }));
    const called = await api.call("read_tree");
    expect(allText(called)).toContain('Reply headers: {"ETag":"\\"r7\\"","X-Subject-Token":');
    expect(called.raw).not.toMatch(new RegExp(`${RANDOM}|plain-words-here|cookie-value|unseen`));
  });

  test("include Location, declared or not, less any credential in it", async () => {
    const location = `/v1/jobs/41?api_key=${api.client.key}&access_token=${RANDOM}`;
    api.upstream.answer(() => ({ status: 202, headers: { location } }));
    const called = await api.call("dig_well", { region: "west" });
    expect(allText(called)).toContain('{"Location":"/v1/jobs/41?api_key=');
    expect(called.raw).not.toMatch(new RegExp(`${RANDOM}|${api.client.key}`));
  });
});

describe("_next", () => {
  const pageWith = async (more: object, tool = "list_sheds", args = {}, headers = {}) => {
    api.upstream.answer(() => ({ json: { value: [1], ...more }, headers }));
    return api.call(tool, args);
  };
  const LINK = "/v1/sheds?$skiptoken=a%2Bb";

  test.for<[string, (url: string) => object, string?]>([
    ["OData", (url) => ({ "@odata.nextLink": url + LINK })],
    ["OData 2", (url) => ({ d: { results: [], __next: url + LINK } })],
    ["Azure", (url) => ({ nextLink: url + LINK })],
    ["Django", (url) => ({ next: url + LINK })],
    ["Twilio", () => ({ next_page_uri: LINK })],
    ["JSON:API", () => ({ links: { next: "?$skiptoken=a%2Bb" } })],
    ["HAL", () => ({ _links: { next: { href: LINK } } })],
    ["DigitalOcean", () => ({ links: { pages: { next: LINK } } })],
    [
      "FHIR",
      () => ({
        link: [
          { relation: "self", url: "/" },
          { relation: "next", url: LINK },
        ],
      }),
    ],
    ["Salesforce", () => ({ nextRecordsUrl: "/v1/sheds/01g-2000" }), "/v1/sheds/01g-2000"],
  ])("follows a link as %s writes it", async ([, more, path = LINK]) => {
    const _next = nextIn(await pageWith(more(api.upstream.url)));
    api.upstream.reset();
    const seen = await api.sent("list_sheds", { _next });
    expect(seen).toMatchObject({ method: "GET", url: path, headers: { authorization: `Bearer ${api.client.key}` } });
  });

  test("follows a Link header, page after page, with the first call's arguments or without", async () => {
    const link = (page: number) => ({ link: `<${api.upstream.url}/v1/plots/7/trees?after=${page}>; rel="next"` });
    const second = nextIn(await pageWith({}, "list_trees", { plot: "north" }, link(1)));
    const third = nextIn(await pageWith({}, "list_trees", { _next: second, plot: "north" }, link(2)));
    expect(nextIn(await pageWith({}, "list_trees", { _next: third }))).toBeUndefined();
    expect(api.upstream.seen.slice(1).map(({ url }) => url)).toEqual([
      "/v1/plots/7/trees?after=1&owner=us",
      "/v1/plots/7/trees?after=2&owner=us",
    ]);
    expect((await api.refused("list_trees", { _next: second, plot: "south" })).text).toContain("plot cannot change");
  });

  test("keeps what the operator forces, and the rules judge the first call's arguments", async () => {
    const client = await connect(api.worker);
    api.upstream.answer(() => ({ json: { value: [], next: "/v1/trees?Owner=them&page=2" } }));
    const _next = nextIn(await client.call("list_trees", { plot: "north" }));
    await setRules(api.worker, client.key, "allowed(list_trees.plot): north");
    await client.call("list_trees", { _next });
    expect(api.upstream.last.url).toBe("/v1/trees?page=2&owner=us");
    await setRules(api.worker, client.key, "allowed(list_trees.plot): south");
    expect((await client.call("list_trees", { _next })).outcome).toMatchObject({ code: "policy" });
  });

  test("cannot be made to set what the model may not", async () => {
    const client = await connect(api.worker);
    await setRules(api.worker, client.key, "allowed(list_trees.plot): north");
    api.upstream.answer(({ url }) => ({
      json: { value: [], next: `${url.split("?")[0]}?plot=south&deleted=1&Action=Wipe` },
    }));
    await client.call("list_sheds", { _next: nextIn(await client.call("list_sheds")) });
    expect(api.upstream.last.url).toBe("/v1/sheds?plot=south");
    const _next = nextIn(await client.call("list_trees", { plot: "north" }));
    expect((await client.call("list_trees", { _next })).outcome).toMatchObject({ code: "policy" });
  });

  test("sends a search again to its own path, and gets any other", async () => {
    for (const next of ["/v1/hits/search?from=10", "/v1/hits/search/next?from=10"]) {
      const _next = nextIn(await pageWith({ next }, "search_hits", { body: { state: "open" } }));
      await api.call("search_hits", { _next });
    }
    expect([1, 3].map((at) => [api.upstream.seen[at]!.method, api.upstream.seen[at]!.text])).toEqual([
      ["POST", '{"state":"open"}'],
      ["GET", ""],
    ]);
  });

  test("works for one tool and one tenant, and only as it was given", async () => {
    const _next = nextIn(await pageWith({ next: LINK }))!;
    api.upstream.reset();
    await api.refused("list_trees", { _next });
    await api.refused("list_sheds", { _next: _next.slice(0, -2) });
    await api.refused("list_sheds", { _next: LINK });
    const other = await (await connect(api.worker)).call("list_sheds", { _next });
    expect(other.outcome).toMatchObject({ code: "invalid_arguments" });
    expect(api.upstream.seen).toEqual([]);
  });

  test.for<[string, string, string?, object?]>([
    ["another origin", "http://127.0.0.1:1/v1/sheds?page=2"],
    ["another origin, with no scheme", "//127.0.0.1:1/v1/sheds?page=2"],
    ["a hidden operation", "/v1/admin/trees?page=2", "list_trees"],
    ["a route that the description lacks", "/v1/internal/wipe"],
    ["a path outside the API", "/other/sheds?page=2"],
    ["a dot segment", "/v1/sheds/..%2Finternal"],
    ["a path that a record's own field names", "/v1/internal/keys", "read_note", { id: "keys" }],
    ["a query that selects another operation", "/v1/sheds?comp=acl"],
    ["the same page", "/v1/sheds"],
    ["a cursor", "abc123"],
  ])("is not offered for %s", async ([, next, tool, args]) => {
    const called = await pageWith({ next }, tool, args);
    expect([called.isError, nextIn(called)]).toEqual([false, undefined]);
  });

  test("stays the API's own argument where it has one of that name", async () => {
    expect((await api.sent("read_own", { _next: "abc" })).url).toBe("/v1/own?_next=abc");
  });
});

describe("a stream that never ends", () => {
  const STREAMS: Record<string, [type: string, whole: string, rest: string]> = {
    events: ["text/event-stream", "data: one\n\ndata: two\r\n\r\n", "data: three\n"],
    ndjson: ["application/x-ndjson", '{"n":1}\n{"n":2}\n', '{"password":"hun'],
    watch: ["application/json", '{"n":1}\n{"n":2}\n', '{"n"'],
    log: ["text/plain", "one\ntwo\n", "thr"],
    silent: ["text/event-stream", "", ""],
    document: ["application/json", "", '{\n"items":[\n1,'],
    flood: ["application/x-ndjson", `{"n":"${"x".repeat(990)}"}\n`.repeat(300), ""],
  };
  const drip = ({ headers }: { headers: any }, response: ServerResponse) => {
    const [type, whole, rest] = STREAMS[headers.authorization.replace(/.*-/, "")]!;
    response.writeHead(200, { "content-type": type }).flushHeaders();
    response.write(whole + rest);
    return undefined;
  };
  const streamed = async (name: string, tool = "tail") => {
    const client = await connect(api.worker, { key: `key-of-the-stream-${name}` });
    api.upstream.answer(drip);
    return client.call(tool, {});
  };

  test("gives the whole records that arrived, marked as cut", async () => {
    const names = ["events", "ndjson", "watch", "log"];
    const [silent, document, flood, write, ...results] = await Promise.all([
      streamed("silent"),
      streamed("document"),
      streamed("flood"),
      streamed("events", "follow"),
      ...names.map((name) => streamed(name)),
    ]);
    for (const [at, called] of results.entries()) {
      expect(called).toMatchObject({ isError: false, text: STREAMS[names[at]!]![1] });
      expect(allText(called)).toContain(
        "The stream had not ended after 0.7 s, so it was cut. This is what had arrived.",
      );
    }
    expect(allText(silent)).toContain("Nothing had arrived.");
    expect(document).toMatchObject({ isError: true, text: expect.stringContaining("Timeout") });
    expect(flood.text).toMatch(/^\{"n":"x/);
    expect(allText(flood)).toContain("had not ended after 100000 bytes");
    expect(write.outcome.status).toBe("unknown");
    expect(allText(write)).toContain("data: one");
  });
});

test("the JSON in an event is redacted as any other, on one line or several", async () => {
  const events = [
    'event: card\ndata: {"card":{"holder":"The Holder","last4":"4242"}}',
    'data: {"name":"DB_PASSWORD",\ndata:  "value":"plain-words"}',
    'data: {"n":\ndata: 1}',
  ];
  api.upstream.answer(() => ({ headers: { "content-type": "text/event-stream" }, body: `${events.join("\n\n")}\n\n` }));
  const { text } = await api.call("tail");
  expect(text).not.toMatch(/The Holder|plain-words/);
  expect(text).toMatch(/^event: card\ndata: \{"card".*4242"\}\}\n\ndata: .*\ndata: .*\n\ndata: \{"n":\ndata: 1\}\n\n$/);
});

describe("a POST that only reads", () => {
  const args = { body: { state: "running" } };

  test.for<[string, number]>([
    ["SELECT count(*) FROM runs WHERE state IN ('a')", 2],
    ["query Runs { runs(first: 5) { id } }", 2],
    ["SELECT pay(5)", 1],
    ["SELECT 1; GRANT ALL TO x", 1],
    ["mutation { pay }", 1],
  ])("is judged by its statement where it takes any: %s is sent %i times", async ([sql, times]) => {
    const client = await connect(api.worker);
    for (let count = 0; count < 2; count++) await client.call("post_query", { body: { sql } });
    expect(api.upstream.seen).toHaveLength(times);
  });

  test.for(["filter_runs", "count_mails", "describe_job"])(
    "is never answered from an earlier result: %s",
    async (tool) => {
      const client = await connect(api.worker);
      const answers = [{ json: { n: 1 } }, { status: 504 }, { json: { n: 2 } }, { json: { n: 3 } }, { json: { n: 4 } }];
      api.upstream.answer(() => answers[api.upstream.seen.length - 1]);
      const got = [];
      for (const more of [{}, {}, {}, { _idempotency_key: "k" }, { _idempotency_key: "k" }])
        got.push((await client.call(tool, { ...args, ...more })).text);
      expect(got).toEqual(['{"n":1}', expect.stringContaining("504"), '{"n":2}', '{"n":3}', '{"n":4}']);
    },
  );

  test.for<[string, object]>([
    ["get_or_create_pot", args],
    ["post_query", { body: { sql: "INSERT INTO trees VALUES (1)" } }],
  ])("is not %s, which is sent once", async ([tool, given]) => {
    const client = await connect(api.worker);
    await client.call(tool, given);
    expect((await client.call(tool, given)).outcome.repeat).toBe(true);
    expect(api.upstream.seen).toHaveLength(1);
  });

  test("does not let the write before it be sent again", async () => {
    const client = await connect(api.worker);
    for (const tool of ["send_mail", "count_mails", "send_mail"]) await client.call(tool, args);
    expect(api.upstream.seen.map(({ url }) => url)).toEqual(["/v1/mails", "/v1/mails/count"]);
  });

  test("is still a write where only reads are allowed, and the refusal names the fix", async () => {
    const [byHeader, byRule] = [
      await connect(api.worker, { headers: { "x-mcp-readonly": "true" } }),
      await connect(api.worker),
    ];
    await setRules(api.worker, byRule.key, "read_only: true");
    for (const client of [byHeader, byRule]) {
      expect((await client.call("filter_runs", args)).text).toContain('add "POST /runs/filter": { effect: "read" } to');
      expect((await client.call("send_mail", args)).text).not.toContain("effect");
    }
    expect(api.upstream.seen).toEqual([]);
    expect((await byHeader.call("search_hits", args)).isError).toBe(false);
  });
});
