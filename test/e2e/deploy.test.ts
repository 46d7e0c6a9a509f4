// The real wrangler, against a loopback stand-in for Cloudflare's API.
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { scratchFolders, start, toolweir } from "../cli/run.ts";
import { type Answer, startUpstream, type Upstream } from "../support/upstream.ts";
import { ROOT, SECRET, startWorker } from "../support/worker.ts";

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

const ACCOUNT = "0".repeat(32);
const OTHER_ACCOUNT = "1".repeat(32);
const SETTINGS = 'name = "notes"\nmain = "worker.js"\ncompatibility_date = "2026-08-15"\n[env.staging]\n';

/** Resets the stand-in, and gives the variables that send wrangler to it. */
function atCloudflare(secrets: Answer) {
  cloudflare.reset();
  cloudflare.answer(({ method, url }) => {
    if (method === "GET" && url.includes("/secrets")) return secrets;
    if (method === "GET" && url.includes("/services/")) return refused(404, 10090);
    if (method === "GET" && /\/scripts(\?|$)/.test(url)) return ok([]);
    return ok({ id: "notes", subdomain: "team", deployments: [], bindings: [] });
  });
  return { CLOUDFLARE_API_BASE_URL: cloudflare.url, CLOUDFLARE_API_TOKEN: "made-up", HOME: folder() };
}

const uploads = () => cloudflare.writes.filter(({ url }) => /\/scripts\/[^/]+$/.test(url));
const aboutSecrets = () => cloudflare.seen.filter(({ url }) => url.includes("/secrets"));

async function uploadedVariables(): Promise<Record<string, string>> {
  const { bytes, headers } = uploads()[0]!;
  const form = await new Response(bytes, { headers: { "content-type": headers["content-type"]! } }).formData();
  const { bindings } = JSON.parse(form.get("metadata") as string);
  return Object.fromEntries(bindings.flatMap(({ name, text }: any) => (text === undefined ? [] : [[name, text]])));
}

interface Deploying {
  args?: string;
  env?: Record<string, string | undefined>;
  files?: Record<string, unknown>;
}

async function deploy(secrets: Answer, { args = "--env staging", env, files }: Deploying = {}) {
  const cwd = folder({
    "wrangler.toml": SETTINGS,
    "worker.js": "export default { fetch: () => new Response() };",
    ...files,
  });
  const variables = { ...atCloudflare(secrets), CLOUDFLARE_ACCOUNT_ID: ACCOUNT, TOOLWEIR_SECRET: "", ...env };
  const result = await toolweir(["deploy", ...args.split(" ").filter(Boolean)], { cwd, env: variables }).done;
  return { ...result, cwd, puts: aboutSecrets().filter(({ method }) => method === "PUT") };
}

test("the first deploy generates the secret, keeps a copy and does not print it", async () => {
  const { code, stdout, cwd, puts } = await deploy(ok([]));
  const text = readFileSync(join(cwd, ".toolweir/secrets/staging"), "utf8");
  expect(code).toBe(0);
  expect(text).toHaveLength(43);
  expect(puts.map(({ json }) => json)).toMatchObject([{ name: "TOOLWEIR_SECRET", text }]);
  expect(stdout).not.toContain(text);
  expect(await uploadedVariables()).toEqual({});
  expect(puts[0]!.url).toContain("/scripts/notes-staging/");
});

test("the first deploy takes the secret from the environment, when one is there", async () => {
  const text = "chosen-0123456789-0123456789-0123456789";
  const { puts } = await deploy(ok([{ name: "TOOLWEIR_SECRET_OLD", type: "secret_text" }]), {
    env: { TOOLWEIR_SECRET: text },
  });
  expect(puts.map(({ json }) => json)).toMatchObject([{ name: "TOOLWEIR_SECRET", text }]);
});

test("a secret that exists is never replaced", async () => {
  const existing = ok([{ name: "TOOLWEIR_SECRET", type: "secret_text" }]);
  expect(await deploy(existing, { env: { TOOLWEIR_SECRET: SECRET } })).toMatchObject({ code: 0, puts: [] });
});

test("nor is one that might exist", async () => {
  expect(await deploy(refused(400, 10013))).toMatchObject({
    code: 1,
    puts: [],
    stderr: expect.stringContaining("left alone"),
  });
});

test.each<[string, string, Deploying]>([
  [
    "--env and --name, with the account in the environment's own file",
    `${OTHER_ACCOUNT}/workers/scripts/acme`,
    {
      args: "--env staging --name acme",
      env: { CLOUDFLARE_ACCOUNT_ID: undefined },
      files: { ".env": `CLOUDFLARE_ACCOUNT_ID=${ACCOUNT}`, ".env.staging": `CLOUDFLARE_ACCOUNT_ID=${OTHER_ACCOUNT}` },
    },
  ],
  [
    "CLOUDFLARE_ENV and --name=, with the account in the environment's settings",
    `${OTHER_ACCOUNT}/workers/scripts/acme`,
    {
      args: "--name=acme",
      env: { CLOUDFLARE_ENV: "staging", CLOUDFLARE_ACCOUNT_ID: undefined },
      files: { "wrangler.toml": `account_id = "${ACCOUNT}"\n${SETTINGS}account_id = "${OTHER_ACCOUNT}"\n` },
    },
  ],
  [
    "settings that a build tool has redirected",
    `${ACCOUNT}/workers/scripts/built`,
    {
      args: "",
      files: {
        ".wrangler/deploy/config.json": { configPath: "../../built.json" },
        "built.json": { name: "built", main: "worker.js", compatibility_date: "2026-08-15" },
      },
    },
  ],
])("the secret goes to the Worker that was deployed: %s", async (_, worker, deploying) => {
  const { stderr } = await deploy(ok([]), deploying);
  const requests = [...uploads(), ...aboutSecrets()].map(({ method, url }) => `${method} ${url.split("?")[0]}`);
  const path = `/accounts/${worker}`;
  expect(requests, stderr).toEqual([`PUT ${path}`, `GET ${path}/secrets`, `PUT ${path}/secrets`]);
});

test("under Workers Builds it goes to the Worker that the build names, and the build keeps wrangler's record", async () => {
  const records = folder();
  const env = { WRANGLER_CI_OVERRIDE_NAME: "linked", WRANGLER_OUTPUT_FILE_DIRECTORY: records };
  const { puts } = await deploy(ok([]), { args: "-e staging", env });
  expect(puts.map(({ url }) => url)).toEqual([expect.stringContaining("/scripts/linked/secrets")]);
  const kept = readdirSync(records).map((file) => readFileSync(join(records, file), "utf8"));
  expect(kept.join()).toContain('"type":"deploy"');
});

test.each(["--config=other.toml", "--cwd other"])("%s is refused before anything is sent", async (args) => {
  expect(await deploy(ok([]), { args })).toMatchObject({ code: 1, stderr: expect.stringContaining("unknown option") });
  expect(cloudflare.seen).toEqual([]);
});

test("this repository's workflow deploys a Worker that passes its smoke test", async () => {
  const { steps } = parse(readFileSync(join(ROOT, ".github/workflows/deploy.yml"), "utf8")).jobs.staging;
  const github: Record<string, string> = {
    "secrets.CLOUDFLARE_API_TOKEN": "made-up",
    "secrets.CLOUDFLARE_ACCOUNT_ID": ACCOUNT,
    "secrets.TOOLWEIR_SECRET": SECRET,
  };
  const runStep = async (name: string, more: object) => {
    const { run, env } = steps.find((step: { name?: string }) => step.name === name);
    const given = JSON.parse(JSON.stringify(env).replace(/\$\{\{ (\S+) \}\}/g, (_, key) => github[key] ?? ""));
    const options = {
      cwd: ROOT,
      env: { GITHUB_JOB: "staging", npm_config_update_notifier: "false", ...more, ...given },
    };
    const { code, stdout, stderr } = await start("sh", ["-c", run], options).done;
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  await runStep("wrangler deploy", atCloudflare(ok([])));

  const worker = await startWorker({
    config: `export { default } from ${JSON.stringify(join(ROOT, "toolweir.config.ts"))};`,
    files: { "STRATEGY.md": readFileSync(join(ROOT, "STRATEGY.md"), "utf8") },
    vars: { ...(await uploadedVariables()), TOOLWEIR_SECRET: aboutSecrets().at(-1)!.json.text },
  });
  // The demo always answers on localhost, so the stand-in passes each request on under a deployment's name.
  cloudflare.answer(({ method, url, headers, bytes }, response) => {
    const options = { method, headers: { ...headers, host: "toolweir-staging.team.workers.dev" } };
    request(worker.url + url, options, (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers))).end(
      bytes,
    );
    return undefined;
  });
  github["vars.TOOLWEIR_URL"] = cloudflare.url;
  expect(await runStep("Smoke test", {}).finally(worker.close)).toContain("is up, and asks for a key");
});
