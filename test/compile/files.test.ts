import { truncateSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { api, build, content, folder, object, query, ref, text } from "./support.ts";

const YAML = `openapi: 3.0
info: {title: Forêt}
servers: [{url: "https://api.example.test"}]
x-limit: &limit {name: limit, in: query, schema: {type: integer}}
paths:
  /trees:
    get:
      operationId: listTrees
      description: |
        Les érables
        et les chênes.
      parameters:
        - <<: *limit
          required: true
        - {name: since, in: query, schema: {type: string, enum: [2024-01-01, no, 7]}}
`;
const utf16 = (source: string) => Buffer.from(source, "utf16le");
const fromFile = (data: unknown, name = "api.yaml") => build(name, {}, folder({ [name]: data }));

async function serve(files: Record<string, object>) {
  const requests: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    requests.push(url);
    response.writeHead(files[url] ? 200 : 404).end(JSON.stringify(files[url]));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { requests, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe("a description as people save it", () => {
  it.each([
    ["plain", YAML, "api.yaml"],
    ["a BOM and CRLF", `\ufeff${YAML.replaceAll("\n", "\r\n")}`, "api.yaml"],
    ["UTF-16", utf16(`\ufeff${YAML}`), "api.yaml"],
    ["big-endian UTF-16", utf16(`\ufeff${YAML}`).swap16(), "api.yaml"],
    ["UTF-16 with no BOM", utf16(YAML), "api.yaml"],
    ["a wrong, upper-case extension", YAML, "My API #1.JSON"],
    ["an empty document after it", `---\n${YAML}---\n`, "api.yml"],
  ])("gives the same tool with %s", async (_how, data, name) => {
    const tool = (await fromFile(data, name)).tool("list_trees");
    expect(tool.description).toBe("Les érables et les chênes.");
    expect(tool.published.required).toEqual(["limit"]);
    expect(tool.published.properties.since.enum).toEqual(["2024-01-01", "no", "7"]);
  });

  it.each([
    ["", /is empty/],
    ["<!doctype html><title>Sign in</title>", /is HTML or XML/],
    ['{"openapi": "3.0.0",}', /not valid JSON.*line 1/],
    ["openapi: 3.0.0\npaths: [\n", /not valid YAML.*line \d/],
    ["```yaml\nopenapi: 3.0.0", /Markdown code fence/],
    ['// Exported\n{"openapi": "3.0.0"}', /starts with a comment/],
    [YAML.replace(": ", ":\u00a0"), /no-break spaces/],
    ["name: forest", /no "openapi" or "swagger" version/],
    ['swaggerVersion: "1.2"', /only Swagger 2.0 and OpenAPI 3.x/],
    ["openapi: 3.1.0\nwebhooks: {}", /no operations/],
    [`${YAML}---\n${YAML}`, /holds 2 YAML documents/],
    [Buffer.from(YAML, "latin1"), /save it as UTF-8/],
    [`${YAML}x-loop: &loop [*loop]`, /alias/],
  ])("names the cause when it cannot be read (%#)", async (data, message) => {
    await expect(fromFile(data)).rejects.toMatchObject({ name: "UserError", message: expect.stringMatching(message) });
  });

  it("refuses an alias bomb", async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    await expect(fromFile(`${YAML}x-0: &a0 [lol]\n${levels.join("\n")}`)).rejects.toThrow(/aliases that expand/);
  });

  it("refuses a file over the limit, a folder and a missing file", async () => {
    const dir = folder({ "api.json": "{}" });
    truncateSync(join(dir, "api.json"), 50_000_001);
    await expect(build("api.json", {}, dir)).rejects.toThrow(/larger than the limit of 50 MB/);
    await expect(build(".", {}, dir)).rejects.toThrow(/is not a file/);
    await expect(build("gone.json", {}, dir)).rejects.toThrow(/gone.json does not exist/);
  });
});

describe("references", () => {
  it("are followed into neighbouring files, each relative to the file that holds it", async () => {
    const dir = folder({
      "api.json": api(
        { "/trees": { $ref: "paths/trees.yaml" } },
        { components: { schemas: { Age: { type: "integer" } } } },
      ),
      "paths/trees.yaml": { post: { requestBody: content({ $ref: "../my%20models.json#/Tree" }) } },
      "my models.json": {
        Tree: object({ age: { $ref: "api.json#/components/schemas/Age" }, parent: { $ref: "#/Tree" } }),
      },
    });
    const { tool, files } = await build("api.json", {}, dir);
    expect(tool().accepts({ body: { parent: { age: 3 } } })).toBe(true);
    expect(tool().accepts({ body: { parent: { age: "old" } } })).toBe(false);
    expect(files).toEqual(["api.json", "paths/trees.yaml", "my models.json"].map((name) => join(dir, name)));
  });

  it("sink only the operations that need a broken one, and each is listed with its reason", async () => {
    const paths = {
      "/a": { post: { requestBody: content(ref("Holder")) } },
      "/b": { get: { parameters: [{ $ref: "gone.yaml#/limit" }] }, trace: {}, put: null },
      "/c": { get: { parameters: [{ name: "x", in: "sky" }] }, put: { parameters: [{ $ref: "#/x-loop" }] } },
      "/d/../e": { get: {} },
      "/fine": { get: { parameters: [query("q")], responses: { 200: content(ref("Reply")) } } },
    };
    const rest = {
      "x-loop": { $ref: "#/x-loop" },
      components: { schemas: { Holder: object({ inner: ref("Gone") }) } },
    };
    const { names, skipped, warnings, entry } = await build(api(paths, rest), {}, folder({}));
    expect(names).toEqual(["get_fine"]);
    expect(Object.fromEntries(skipped.map(({ route, reason }) => [route, reason]))).toEqual({
      "POST /a": "The reference #/components/schemas/Gone points at nothing.",
      "GET /b": expect.stringMatching(/gone.yaml does not exist/),
      "TRACE /b": "A Worker cannot send TRACE.",
      "PUT /b": "The operation is not an object.",
      "GET /c": expect.stringMatching(/parameter x is "in" sky/),
      "PUT /c": expect.stringMatching(/leads back to itself/),
      "GET /d/../e": expect.stringMatching(/dot segment/),
    });
    expect(warnings).toEqual([expect.stringMatching(/schemas\/Reply points at nothing/)]);
    expect(entry.definitions).toEqual({});
  });

  it.each(["#/components%2Fschemas%2FName", "#/components/schemas/a%2Fb", "#/components/schemas/a~1b"])(
    "may be written as %s",
    async ($ref) => {
      const components = { schemas: { Name: text, "a/b": text } };
      const { tool } = await build(api({ "/a": { get: { parameters: [query("q", { $ref })] } } }, { components }));
      expect([tool().accepts({ q: "x" }), tool().accepts({ q: [] })]).toEqual([true, false]);
    },
  );

  it("are named together when nothing is left", async () => {
    const paths = { "/a": { get: { $ref: "ops/a.yml" } }, "/b": { $ref: "ops/b.yml" } };
    await expect(build(api(paths), {}, folder({}))).rejects.toThrow(/missing: ops\/a.yml, ops\/b.yml/);
  });

  it("are fetched from the network only on request", async () => {
    const { url, requests } = await serve({ "/name.json": text });
    const openapi = api({ "/a": { get: { parameters: [query("q", { $ref: `${url}/name.json` })] }, put: {} } });
    expect((await build(openapi)).skipped[0]?.reason).toMatch(/--fetch-references/);
    expect(requests).toEqual([]);
    expect((await build(openapi, {}, "/", { fetchReferences: true })).skipped).toEqual([]);
  });

  it("in a downloaded description reach its neighbours and its server, and never the disk", async () => {
    const local = `file://${join(folder({ "name.json": text }), "name.json")}`;
    const get = ($ref: string) => ({ get: { parameters: [query("q", { $ref })] } });
    const openapi = api({ "/a": get("name.json"), "/b": get(local) }, { servers: [{ url: "/v2/" }] });
    const { url } = await serve({ "/docs/api.json": openapi, "/docs/name.json": text });
    const { names, skipped, entry, files } = await build(`${url}/docs/api.json`);
    expect({ names, files, baseUrl: entry.baseUrl }).toEqual({ names: ["get_a"], files: [], baseUrl: `${url}/v2` });
    expect(skipped[0]?.reason).toMatch(/is local, and the description is not/);
    await expect(build(`${url}/gone?token=hush`)).rejects.toThrow(`${url}/gone answered 404.`);
  });
});
