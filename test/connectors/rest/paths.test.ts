import * as fc from "fast-check";
import { expect, test } from "vitest";
import { connect } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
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
  {
    openapi: description(url, {
      "read_any GET /v1/{+name}": inPath("name"),
      "read_secret GET /v1/{+name}:access": inPath("name"),
      "read_policies GET /v1/{+parent}/policies": inPath("parent"),
      "read_admins GET /v1/admin/keys": {},
      "read_tree GET /v2/{name=orchards/*/trees/*}": inPath("name"),
      "read_newest GET /v2/{parent=orchards/*}/trees/newest": inPath("parent"),
      "read_page GET /v2/{name=books/*/pages/**}": inPath("name"),
      "read_one GET /v3/{name=*}": inPath("name"),
      "read_object GET /buckets/{bucket}/{key+}": inPath("bucket", "key"),
      "read_locks GET /azure/{scope}/locks": {
        parameters: [parameter("path", "scope", string, { "x-ms-skip-url-encoding": true })],
      },
      "read_job GET /v4/{name}": {
        parameters: [parameter("path", "name", { ...string, pattern: "projects/[^/]+/jobs/[^/]+" })],
      },
      "read_blob GET /blobs/{name}": { parameters: [parameter("path", "name"), parameter("query", "comp")] },
      "read_acl GET /blobs/{name}?comp=acl": inPath("name"),
      "read_grower GET /Growers(first='{name}',rank={rank})": inPath("name", "rank"),
    }),
    operations: { "GET /v1/admin/*": false, "GET /v1/*:access": false },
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
    const [, segment = ""] = /^\/v1\/users\/([^/?]+)(?:\?|$)/.exec(url) ?? [];
    expect(decodeURIComponent(segment)).toBe(args.id);
    expect(`http://${headers.host}`).toBe(api.upstream.url);
    // As seen by a proxy that decodes slashes before it routes.
    const lenient = new URL(`/v1/users/${segment.replace(/%2F|%5C/g, "/")}`, api.upstream.url).pathname;
    expect(lenient).toMatch(/^\/v1\/users\/+[^/]/);
    expect(lenient).not.toMatch(/^\/v1\/users\/+(search|import|[^/]+\/+keys)\/*$/);
    expect([...new URL(url, api.upstream.url).searchParams]).toEqual([
      ...(args.q ? [["q", args.q]] : []),
      ...Object.entries(args.filter),
    ]);
  };

  await fc.assert(fc.asyncProperty(calls, staysOnRoute), { seed: 3, numRuns: 200 });
  expect(sent).toBeGreaterThan(50);
});

test.for<[string, object, string]>([
  ["read_any", { name: "orchards/north field/trees/7" }, "/v1/orchards/north%20field/trees/7"],
  ["read_any", { name: "logs/audit%2Factivity" }, "/v1/logs/audit%2Factivity"],
  ["read_any", { name: "a/b?admin=1#c" }, "/v1/a/b%3Fadmin%3D1%23c"],
  ["read_any", { name: "a/{b}/$&" }, "/v1/a/%7Bb%7D/%24%26"],
  ["read_policies", { parent: "orchards/north" }, "/v1/orchards/north/policies"],
  ["read_tree", { name: "orchards/50%/trees/7" }, "/v2/orchards/50%25/trees/7"],
  ["read_page", { name: "books/1/pages/a/b/c" }, "/v2/books/1/pages/a/b/c"],
  ["read_job", { name: "projects/a/jobs/b" }, "/v4/projects/a/jobs/b"],
  ["read_object", { bucket: "b", key: "a/50%25.txt" }, "/buckets/b/a/50%2525.txt"],
  ["read_blob", { name: "a", comp: "tags" }, "/blobs/a?comp=tags"],
  ["read_one", { name: "a/b" }, "/v3/a%2Fb"],
  ["read_object", { bucket: "b", key: "photos/2026/" }, "/buckets/b/photos/2026/"],
  ["read_locks", { scope: "/subscriptions/1/groups/g" }, "/azure/subscriptions/1/groups/g/locks"],
  ["read_grower", { name: "o'neil')", rank: "1'" }, "/Growers(first='o%27%27neil%27%27%29',rank=1%27)"],
])("%s sends %j as %s", async ([tool, args, path]) => {
  expect((await api.sent(tool, args)).url).toBe(path);
});

test.for<[string, string, string]>([
  ["read_any", "a/../admin/keys", 'cannot be "." or ".."'],
  ["read_any", "a/%252e%252e/b", 'cannot be "." or ".."'],
  ["read_any", "projects/%70rod", "cannot percent-encode a letter"],
  ["read_any", "a//b", "cannot be empty"],
  ["read_any", "/", "cannot be empty"],
  ["read_any", "a/".repeat(200), "over 100 segments"],
  ["read_any", "admin/keys", "/v1/admin/keys, which is another operation"],
  ["read_any", "admin%2Fkeys/", "/v1/admin/keys, which is another operation"],
  ["read_any", "secrets/1/versions/2:access", ":access, which is another operation"],
  ["read_any", "orchards/north/policies", "/policies, which is another operation"],
  ["read_tree", "orchards/north", "must have the form orchards/*/trees/*"],
  ["read_tree", "sheds/north/trees/7", "must have the form orchards/*/trees/*"],
  ["read_tree", "orchards/north/trees/7/keys", "must have the form orchards/*/trees/*"],
  ["read_tree", "orchards/north/trees/", "must have the form orchards/*/trees/*"],
  ["read_tree", "orchards/../trees/7", 'cannot be "." or ".."'],
  ["read_tree", "orchards/north/trees/newest", "/trees/newest, which is another operation"],
])("%s refuses the resource name %j", async ([tool, name, why]) => {
  expect((await api.refused(tool, { name })).text).toContain(why);
});

test("an argument cannot add the query that selects another operation", async () => {
  expect((await api.refused("read_blob", { name: "a", comp: "ACL" })).text).toContain("another operation");
});

test("no spelling of a resource name gets round a rule that blocks it", async () => {
  const client = await connect(api.worker);
  await setRules(
    api.worker,
    client.key,
    "blocked(read_any.name): projects/prod",
    "blocked(read_locks.scope): /groups/prod",
  );
  for (const name of ["/projects/prod", "projects/prod/", "projects/%70rod"]) await client.call("read_any", { name });
  for (const scope of ["groups/prod", "/groups/prod/"]) await client.call("read_locks", { scope });
  expect(api.upstream.seen).toEqual([]);
});
