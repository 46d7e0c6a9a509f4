import * as fc from "fast-check";
import { expect, test } from "vitest";
import { description, listOf, parameter, serve, string } from "./api.ts";

const inPath = (...names: string[]) => ({ parameters: names.map((name) => parameter("path", name)) });
const MANY = Array.from({ length: 300 }, (_, index) => `/hidden/${index}`);

const api = serve((url) => [
  {
    openapi: description(`${url}/v1`, {
      "read_user GET /users/{id}": {
        parameters: [
          parameter("path", "id"),
          parameter("query", "q"),
          parameter("query", "filter", { type: "object", additionalProperties: true }),
        ],
      },
      "search_users GET /users/search": {},
      "import_users POST /users/import": {},
      "read_keys GET /users/{name}/keys": inPath("name"),
      "drop_lock DELETE /locks/{id}": inPath("id"),
      "drop_all_locks DELETE /locks/force": {},
      "read_pull GET /pulls/{id}": inPath("id"),
      "read_diff GET /pulls/{id}.{type}": inPath("id", "type"),
      "stop_pull POST /pulls/{id}:cancel": inPath("id"),
      "read_range GET /compare/{basehead}": inPath("basehead"),
      "read_pair GET /compare/{base}...{head}": inPath("base", "head"),
      "read_plan GET /plans/{id}": inPath("id"),
      "add_plan POST /plans/{slug}": inPath("slug"),
      "read_tag GET /releases/tags/{id}": inPath("id"),
      "read_assets GET /releases/{id}/assets": inPath("id"),
      "read_call GET /calls/{id}.json": inPath("id"),
      "read_active GET /calls/active.json": {},
      "read_label GET /labels/{id}": { parameters: [parameter("path", "id", string, { style: "label" })] },
      "read_dotted GET /dotted/{id}.": inPath("id"),
      "read_many GET /many/{id}": { parameters: [parameter("path", "id", listOf(string))] },
      "read_hidden GET /hidden/{id}": inPath("id"),
      ...Object.fromEntries(MANY.map((path, index) => [`hidden${index} GET ${path}`, {}])),
    }),
    operations: Object.fromEntries(MANY.map((path) => [`GET ${path}`, false])),
  },
]);

test.for([
  ...["", " ", "/", ".", "..", "../keys", "a/..", "a/./b", "..\\keys", "..;x", ".. ", "．．"],
  ...["%2e%2e", "%2E.", "a%2f..%2fb", "%252e%252e", "a%5c..", "%2525252525252e"],
  ...["a\nb", "a\tb", "a\0", "a\u007f", "a\u0085", "\ud800"],
])("the path value %j is refused", async (id) => {
  expect((await api.refused("read_user", { id })).text).toMatch(/^ValidationError: id /);
});

test.for<[string, unknown]>([
  ["read_label", "/a"],
  ["read_dotted", "a/"],
  ["read_many", []],
  ["read_many", ["a", ".."]],
])("%s refuses %j, which makes an empty or dot segment", async ([tool, id]) => {
  await api.refused(tool, { id });
});

test.for([
  ["drop_lock", "force", "/locks/force"],
  ["drop_lock", "FORCE", "/locks/force"],
  ["drop_lock", "%66orce", "/locks/force"],
  ["drop_lock", "force/", "/locks/force"],
  ["read_user", "search", "/users/search"],
  ["read_user", "import", "/users/import"],
  ["read_user", "bob/keys", "/users/{name}/keys"],
  ["read_pull", "7.diff", "/pulls/{id}.{type}"],
  ["read_pull", "7:cancel", "/pulls/{id}:cancel"],
  ["read_assets", "tags", "/releases/tags/{id}"],
  ["read_call", "active", "/calls/active.json"],
  ["read_hidden", "299", "/hidden/299"],
])("%s with %j would land on %s", async ([tool, id, rival]) => {
  expect((await api.refused(tool!, { id })).text).toContain(rival);
});

test.for<[string, object, string]>([
  ["read_user", { id: "searching" }, "/users/searching"],
  ["read_user", { id: "..." }, "/users/..."],
  ["read_user", { id: ".github/a..b" }, "/users/.github%2Fa..b"],
  ["read_user", { id: "100%" }, "/users/100%25"],
  ["read_user", { id: "{id}$&" }, "/users/%7Bid%7D%24%26"],
  ["read_user", { id: "//other.test" }, "/users/%2F%2Fother.test"],
  ["read_keys", { name: "search" }, "/users/search/keys"],
  ["read_diff", { id: "7", type: "diff" }, "/pulls/7.diff"],
  ["read_range", { basehead: "main...dev" }, "/compare/main...dev"],
  ["read_plan", { id: "gold" }, "/plans/gold"],
  ["add_plan", { slug: "gold" }, "/plans/gold"],
  ["read_tag", { id: "assets" }, "/releases/tags/assets"],
])("%s sends %j to %s", async ([tool, args, path]) => {
  expect((await api.sent(tool, args)).url).toBe(`/v1${path}`);
});

test("no argument moves a request off its route or origin", async () => {
  const piece = fc.constantFrom(
    ...[".", "..", "/", "//", "\\", "%2e", "%2f", "%25", "?", "#", "&", "=", "@", ":", ";", " ", "\t", "\n"],
    ...["search", "keys", "import", "q", "a", "é", "{id}", "http://other.test"],
  );
  const hostile = fc.oneof(fc.string({ unit: piece, maxLength: 4 }), fc.string({ unit: "binary", maxLength: 6 }));
  const calls = fc.record({ id: hostile, q: hostile, filter: fc.dictionary(hostile, hostile, { maxKeys: 2 }) });
  let sent = 0;

  const staysOnRoute = async (args: { id: string; q: string; filter: Record<string, string> }) => {
    api.upstream.reset();
    const { outcome } = await api.call("read_user", args);
    expect(api.upstream.seen).toHaveLength(outcome.status === "refused" ? 0 : 1);
    if (outcome.status === "refused") return;
    sent++;
    const { url, headers } = api.upstream.last;
    const [, segment = ""] = /^\/v1\/users\/([^/?]+)\?/.exec(url) ?? [];
    expect(decodeURIComponent(segment)).toBe(args.id);
    expect(`http://${headers.host}`).toBe(api.upstream.url);
    // As seen by a proxy that decodes slashes before it routes.
    const lenient = new URL(`/v1/users/${segment.replace(/%2F|%5C/g, "/")}`, api.upstream.url).pathname;
    expect(lenient).toMatch(/^\/v1\/users\/+[^/]/);
    expect(lenient).not.toMatch(/^\/v1\/users\/+(search|import|[^/]+\/+keys)\/*$/);
    expect([...new URL(url, api.upstream.url).searchParams]).toEqual([["q", args.q], ...Object.entries(args.filter)]);
  };

  await fc.assert(fc.asyncProperty(calls, staysOnRoute), { seed: 3, numRuns: 200 });
  expect(sent).toBeGreaterThan(50);
});
