import { join } from "node:path";
import { describe, expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { catalogFiles, checkConfig, compile, configFiles, loadConfig } from "../../src/compile/index.ts";
import { api, content, folder, object } from "./support.ts";

const SOURCE = `import { defineConfig } from "toolweir";
import { id } from "./id.ts";
export default defineConfig({ name: "forêt" as string, connectors: [{ id, openapi: "./api.json" }] });
`;
const load = (source: string | Buffer, name = "toolweir.config.ts") =>
  loadConfig(join(folder({ [name]: source, "id.ts": 'export const id = "forest";' }), name));

describe("loading a config", () => {
  it.each([SOURCE, `\ufeff${SOURCE.replaceAll("\n", "\r\n")}`])("gives it as written (%#)", async (source) => {
    expect(await load(source)).toEqual({ name: "forêt", connectors: [{ id: "forest", openapi: "./api.json" }] });
  });

  it("lists the files that it imports", async () => {
    const dir = folder({ "a.ts": SOURCE, "id.ts": 'export const id = "forest";' });
    expect(await configFiles(join(dir, "a.ts"))).toContain(join(dir, "id.ts"));
  });

  it.each([
    [Buffer.from(`\ufeff${SOURCE}`, "utf16le"), "a.ts", /UTF-16 encoding; save it as UTF-8/],
    [Buffer.from(SOURCE, "latin1"), "a.ts", /save it as UTF-8/],
    [SOURCE, "a.TS", /extension .ts, .js or .json, in lower case/],
    ["export default {\n  name: ,\n};", "a.ts", /a.ts:2: Unexpected/],
    ["export const config = {};", "a.ts", /no default export/],
    ["export default { name: process.env.NAME };", "a.ts", /cannot use process.env/],
    ['import fs from "node:fs"; export default fs;', "a.ts", /cannot use Node's modules/],
  ])("names the cause of a failure (%#)", async (source, name, message) => {
    await expect(load(source, name)).rejects.toMatchObject({
      name: "UserError",
      message: expect.stringMatching(message),
    });
  });
});

describe("checking a config", () => {
  const first = { id: "a", openapi: "a.json" };
  const second = { id: "b", mcp: "https://mcp.example.test" };
  const tool = { name: "t", description: "T", input: {}, effect: "read" };
  const rules = (entry: object) => [{ ...first, operations: { "GET /a": entry } }];

  it.each([
    [[{ ...first, baseURL: "x" }], 'connectors[0]: unknown key "baseURL". Did you mean baseUrl?'],
    [rules({ forse: {} }), 'operations["GET /a"]: unknown key "forse". Did you mean force?'],
    [rules({ effect: "delete" }), 'effect: expected one of "read"|"write"|"destructive"'],
    [rules({ name: "Get A" }), "name: must be 1 to 48"],
    [rules({ budget: { unit: "micros" } }), "budget: needs daily or lifetime"],
    [rules({ budget: { daily: "a", unit: "cents" } }), "budget.unit"],
    [rules({ undo: { tol: "a" } }), "Did you mean tool?"],
    [[{ ...first, operations: { "GET /a": true } }], "expected false or { name?, description?, effect?, "],
    [
      [{ ...first, auth: "bearer" }],
      "auth: expected { header, value }, { basic: { user, password } }, { query, value? }, ",
    ],
    [[{ ...first, auth: { bearer: "{key}" } }], "auth: expected { header, value }, "],
    [[{ ...first, auth: [{ type: "apiKey" }] }], "auth[0]: expected { header, value }, "],
    [[{ ...first, auth: { header: "X-Key" } }], "auth.value: is missing; expected text or { secret }"],
    [[{ ...first, auth: { heder: "X-Key", value: "{key}" } }], "Did you mean header?"],
    [[{ ...first, auth: { basic: "user:password" } }], "auth.basic: expected { user, password }"],
    [[{ ...first, credential: { env: "KEY" } }], 'expected "caller", "vault", "none", "signIn" or { secret }'],
    [[{ ...first, redact: [{ name: "a" }] }], "expected text, { name, remove: true } or { name, personal: true }"],
    [[{ ...first, openapi: ["a.json"] }], "expected a path, a URL or the parsed description"],
    [[{ ...first, verify: "GET /me" }], "expected { route, tenant?, owner?, optional? }"],
    [[{ ...first, timeoutMs: 1.5 }], "expected a whole number"],
    [[{ ...first, names: true }], 'names: expected "short"'],
    [[{ ...second, names: "short" }], "names needs openapi"],
    [rules({ undo: "delete_a" }), "expected false, a function or { tool, arguments?, caveats?, change? }"],
    [rules({ confirm: "owner" }), "expected true, false or { when?, by?, fields?, only? }"],
    [rules({ confirm: { always: true } }), 'unknown key "always". The form is { when?, by?, fields?, only? }.'],
    [rules({ budget: 100 }), "expected false or { daily?, lifetime?, current?, unit? }"],
    [rules({ failWhen: true }), "expected false or a JMESPath as text"],
    [rules({ showOnce: "token" }), "expected true, false or a list of paths"],
    [[{ ...first, auth: { header: "X-Key", value: "hush" } }], "must contain {key}"],
    [[{ ...first, baseUrl: "api.example.test" }], "must be an http or https URL"],
    [[{ ...first, verify: { route: "/me" } }], 'such as "GET /me"'],
    [[{ ...first, tools: [tool] }], "needs either request or run"],
    [[], "needs at least one connector"],
    [[{ id: "a" }], "needs openapi, mcp or tools"],
    [[{ ...first, mcp: second.mcp }], "openapi or mcp, and not both"],
    [[{ ...first, id: "toolweir" }], "taken by the built-in connector"],
    [[first, { ...second, id: "a" }], 'the id "a" is used twice'],
    [[first, { ...second, credential: "caller" }], "only one connector can take the caller's key"],
    [[first, { ...second, verify: { route: "GET /me" } }], "verify belongs on the connector"],
    [[{ ...first, credential: "none", anonymous: { key: "k" } }], "anonymous belongs on the connector"],
    [[{ ...first, forwardHeaders: ["Cookie"] }], "cannot pass on the credential Cookie"],
    [
      [
        { ...first, keyHeader: "X-Key" },
        { ...second, forwardHeaders: ["x-key"] },
      ],
      "cannot pass on the credential x-key",
    ],
  ])("refuses a mistake (%#)", (connectors, message) => {
    expect(() => checkConfig({ connectors })).toThrow(message);
  });

  it("refuses an unknown limit", () => {
    expect(() => checkConfig({ connectors: [first], limits: { nestng: 3 } })).toThrow("Did you mean nesting?");
  });

  it("returns a good one untouched", () => {
    const config = {
      connectors: [
        { ...first, credential: "none" },
        { ...second, credential: "caller", keyHeader: "X-Key" },
      ],
    };
    expect(checkConfig(config)).toBe(config);
  });
});

describe("the catalog", () => {
  const openapi = api({
    "/refunds": { post: { operationId: "refundOrder", requestBody: content(object({ amount: { type: "number" } })) } },
  });
  const withStrategy = (rules: string, ...others: object[]) =>
    compile(
      checkConfig({ strategy: "S.md", connectors: [{ id: "shop", openapi }, ...others] }),
      folder({ "S.md": `## Guardrails\n${rules}\n` }),
    );

  it("loads as a module, with our name and version and the operator's strategy", async () => {
    const { catalog, report, files } = await withStrategy(
      "- max(refund_order.body.amount): 5\n- blocked_operations: toolweir_undo",
    );
    const { default: loaded } = await import(
      /* @vite-ignore */ `data:text/javascript,${encodeURIComponent(String(catalogFiles({ connectors: [] }, catalog)["catalog.js"]))}`
    );
    expect(loaded).toEqual(catalog);
    expect(loaded).toMatchObject({
      name: manifest.name,
      version: manifest.version,
      strategy: expect.stringContaining("max("),
    });
    expect(files).toEqual([expect.stringMatching(/S\.md$/)]);
    expect(report.warnings).toEqual([expect.stringContaining("Without verify")]);
  });

  it("is not built when a rule would guard nothing", async () => {
    await expect(withStrategy("- max(refund_order.body.amont): 5")).rejects.toThrow(/S\.md, line 2: .*body.amount/);
    await expect(withStrategy("- read_only: perhaps")).rejects.toThrow(/line 2/);
    await expect(withStrategy("- blocked_operations: far_away")).rejects.toThrow(/No tool is named far_away/);
  });

  it("leaves a remote server's tools for later", async () => {
    const { catalog } = await withStrategy("- blocked_operations: far_away", {
      id: "far",
      mcp: "https://mcp.example.test",
    });
    expect(catalog.connectors[1]).toMatchObject({ id: "far", tools: [], tokens: 0 });
  });
});
