// The real wrangler, against a loopback stand-in for Cloudflare's API.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolders, toolweir } from "../cli/run.ts";
import { type Answer, startUpstream, type Upstream } from "../support/upstream.ts";

const { folder, remove } = scratchFolders();
const ok = (result: unknown): Answer => ({ json: { success: true, errors: [], messages: [], result } });
const refused = (status: number, code: number): Answer => ({
  status,
  json: { success: false, errors: [{ code, message: "No" }], messages: [], result: null },
});
let cloudflare: Upstream;

beforeAll(async () => {
  cloudflare = await startUpstream();
});
afterAll(async () => {
  await cloudflare.close();
  remove();
});

async function deploy(secrets: Answer, TOOLWEIR_SECRET = "") {
  cloudflare.reset();
  cloudflare.answer(({ method, url }) => {
    if (method === "GET" && url.includes("/secrets")) return secrets;
    if (method === "GET" && url.includes("/services/")) return refused(404, 10090);
    return ok({ id: "notes", subdomain: "team", deployments: [], bindings: [] });
  });
  const cwd = folder({
    "wrangler.toml": 'name = "notes"\nmain = "worker.js"\ncompatibility_date = "2026-08-15"\n[env.staging]\n',
    "worker.js": "export default { fetch: () => new Response() };",
  });
  const env = {
    CLOUDFLARE_API_BASE_URL: cloudflare.url,
    CLOUDFLARE_API_TOKEN: "made-up",
    CLOUDFLARE_ACCOUNT_ID: "0".repeat(32),
    HOME: cwd,
    TOOLWEIR_SECRET,
  };
  const result = await toolweir(["deploy", "--env", "staging"], { cwd, env }).done;
  expect(cloudflare.writes[0]?.url, result.stdout + result.stderr).toContain("/scripts/notes-staging");
  return {
    ...result,
    cwd,
    puts: cloudflare.writes.filter(({ url }) => url.includes("/scripts/notes-staging/secrets")),
  };
}

test("the first deploy generates the secret, keeps a copy and does not print it", async () => {
  const { code, stdout, cwd, puts } = await deploy(ok([]));
  const text = readFileSync(join(cwd, ".toolweir/secrets/staging"), "utf8");
  expect(code).toBe(0);
  expect(text).toHaveLength(43);
  expect(puts.map(({ json }) => json)).toMatchObject([{ name: "TOOLWEIR_SECRET", text }]);
  expect(stdout).not.toContain(text);
});

test("the first deploy takes the secret from the environment, when one is there", async () => {
  const text = "chosen-0123456789-0123456789-0123456789";
  const { puts } = await deploy(ok([{ name: "TOOLWEIR_SECRET_OLD", type: "secret_text" }]), text);
  expect(puts.map(({ json }) => json)).toMatchObject([{ name: "TOOLWEIR_SECRET", text }]);
});

test("a secret that exists is never replaced", async () => {
  const existing = ok([{ name: "TOOLWEIR_SECRET", type: "secret_text" }]);
  expect(await deploy(existing, "another-0123456789-0123456789-0123456789")).toMatchObject({ code: 0, puts: [] });
});

test("nor is one that might exist", async () => {
  expect(await deploy(refused(400, 10013))).toMatchObject({
    code: 1,
    puts: [],
    stderr: expect.stringContaining("left alone"),
  });
});
