import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { compile } from "../../../src/compile/index.ts";
import { configProblems } from "../../../src/core/config/schema.ts";
import { scratchFolders, startDev, toolweir } from "../../cli/run.ts";
import { connect } from "../../support/mcp.ts";
import { startUpstream } from "../../support/upstream.ts";
import { notesApi, secured, TWO_KEYS } from "./notes.ts";

const { folder, remove } = scratchFolders();
afterAll(remove);

const api = await startUpstream();
afterAll(() => api.close());
const URL = api.url;
const twoKeys = (url: string, ...security: object[]) =>
  notesApi(url, secured(TWO_KEYS.schemes, ...security), TWO_KEYS.parameters);
const withFlows = (flows: object) => notesApi(URL, secured({ oauth: { type: "oauth2", flows } }, { oauth: ["notes"] }));
const exchanging = withFlows({ clientCredentials: { tokenUrl: `${URL}/token` } });
const verify = { route: "GET /me" };

const compiled = (connector: object, more: object = {}) =>
  compile({ ...more, connectors: [{ id: "notes", verify, ...connector }] }, "/");
const warnings = async (connector: object, more?: object) =>
  (await compiled(connector, more)).report.warnings.join("\n");

describe("a description", () => {
  test.each([
    ["as one requirement", twoKeys(URL, { api_key: [], api_token: [] })],
    ["as required parameters", twoKeys(URL, { api_key: [] }, { api_token: [] })],
  ])("that needs two keys %s gets a warning until both are sent", async (_how, openapi) => {
    const { report, catalog } = await compiled({ openapi });
    expect(catalog.connectors[0]!.auth).toEqual({ query: "key" });
    expect(report.warnings).toEqual([
      expect.stringContaining("3 operations need a credential that is not sent: the query token"),
    ]);
    expect(await warnings({ openapi, auth: { query: "token" } })).toContain("not sent: the query key");
    expect(await warnings({ openapi, auth: report.suggestions[0]!.auth })).toBe("");
  });

  test("that offers a choice of keys gets none", async () => {
    expect(
      await warnings({ openapi: notesApi(URL, secured(TWO_KEYS.schemes, { api_key: [] }, { api_token: [] })) }),
    ).toBe("");
  });

  test("that has only client credentials gets a warning, and its token URL follows baseUrl", async () => {
    expect(await warnings({ openapi: exchanging })).toContain('Set auth: { clientCredentials: { scopes: ["notes"] } }');
    const { report, catalog } = await compiled({ openapi: exchanging, auth: { clientCredentials: {} } });
    expect([report.warnings, catalog.connectors[0]!.auth]).toEqual([[], { clientCredentials: { tokenUrl: "/token" } }]);
  });

  test("that gives no token URL stops the build", async () => {
    await expect(compiled({ openapi: notesApi(URL), auth: { clientCredentials: {} } })).rejects.toThrow(
      "set auth.clientCredentials.tokenUrl",
    );
  });
});

test("an owner rule that calls no function of JMESPath's is an error", () => {
  const signIn = { issuer: URL, clientId: "app", owner: "includes(roles, 'admin')" };
  const problems = configProblems({ signIn, connectors: [{ id: "notes", openapi: "notes.json" }] });
  expect(problems).toEqual([expect.stringContaining("calls includes()")]);
});

test("signIn with a connector that still takes the caller's key gets a warning", async () => {
  const signIn = { issuer: URL, clientId: "app" };
  expect(await warnings({ openapi: notesApi(URL) }, { signIn })).toContain('set credential: "signIn"');
});

test.each([
  [{ tenant: "org" }, verify, "nobody who signs in can enter the console"],
  [{ owner: "admin" }, verify, "any key of the API is an owner"],
  [{ tenant: "org", owner: "admin" }, { ...verify, owner: "admin", tenant: "id" }, "the same kind of id"],
])("signIn with %o gets a warning", async (settings, verify, warning) => {
  const { report } = await compiled(
    { openapi: notesApi(URL), verify, credential: "caller" },
    { signIn: { issuer: URL, clientId: "app", ...settings } },
  );
  expect(report.warnings).toEqual([expect.stringContaining(warning)]);
});

test.each([
  [{ auth: [{ header: "X-App", value: { secret: "APP" } }] }, "must contain {key}"],
  [{ auth: [{ clientCredentials: {} }, { query: "key" }] }, "no other entry can hold {key}"],
  [{ auth: [{ query: "key" }, { query: "key", value: "a" }] }, "two credentials in the query key"],
  [{ auth: { clientCredentials: { tokenUrl: "http://login.example.com/token" } } }, "must be an https URL"],
  [{ auth: { clientCredentials: { scope: "a" } } }, 'unknown key "scope"'],
  [{ auth: { oauth: { clientId: "app", clientSecret: "plain" } } }, "auth.oauth.clientSecret"],
  [{ auth: { oauth: { clientId: "app" } }, credential: { secret: "KEY" } }, "credential cannot be a secret"],
  [{ auth: { clientCredentials: {} }, openapi: undefined, mcp: URL }, "needs tokenUrl"],
  [{ auth: [{ query: "a", value: { secret: "A" } }, { query: "b" }], credential: "none" }, "is not sent"],
])("the config %j is refused", (connector, problem) => {
  expect(configProblems({ connectors: [{ id: "notes", openapi: "./api.json", ...connector }] })).toEqual([
    expect.stringContaining(problem),
  ]);
});

describe("init", () => {
  async function init(description: object): Promise<{ dir: string; config: string; stderr: string }> {
    const cwd = folder({ "spec.json": { ...description, info: { title: "Boards API v2" } } });
    const { code, stderr } = await toolweir(["init", "app", "--openapi", "spec.json"], { cwd }).done;
    expect(code, stderr).toBe(0);
    return { dir: join(cwd, "app"), config: readFileSync(join(cwd, "app/toolweir.config.ts"), "utf8"), stderr };
  }

  test("writes both of two keys, and dev passes the operator's on", async ({ onTestFinished }) => {
    const { dir, stderr } = await init(twoKeys(api.url, { api_key: [], api_token: [] }));
    expect(stderr).not.toContain("not sent");
    const dev = await startDev(["--state", folder()], { cwd: dir, env: { BOARDS_KEY: "app-key" } });
    onTestFinished(async () => void (await dev.stop()));
    await (await connect(dev, { key: "my-token" })).call("get_me");
    expect(api.last.url).toBe("/me?key=app-key&token=my-token");
  });

  test("writes client credentials", async () => {
    expect((await init(exchanging)).config).toMatch(/^ +auth: { clientCredentials: { scopes: \["notes"\] } },$/m);
  });

  test("suggests a sign-in, which needs a client id that only the operator has", async () => {
    const { config } = await init(
      withFlows({ authorizationCode: { authorizationUrl: `${URL}/auth`, tokenUrl: `${URL}/token` } }),
    );
    expect(config).toMatch(/oauth\/callback\/boards.*\n.*\n +\/\/ auth: { oauth: { clientId/);
  });
});
