import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { endsInHash } from "../../src/compile/tools/names.ts";
import { build, publishingFaults, validatorOf } from "../compile/support.ts";

const ROOT = resolve(import.meta.dirname, "../..");
const SHARED = resolve(ROOT, "../shared/openapi");
const GITHUB = join(ROOT, ".cache/github/api.github.com.json");
const UNBUNDLED = "digitalocean-unbundled.yaml";
/** As their publishers count them. */
const OPERATIONS: Record<string, number> = {
  "box.json": 296,
  "devhelm.json": 184,
  "docker-engine.yaml": 108,
  "kubernetes-core-v1.json": 245,
  "notion.json": 24,
  "nytimes-movie-reviews.yaml": 3,
  "oai-v3.0-uspto.yaml": 3,
  "oai-v3.2-tags-example.yaml": 4,
  "openai.yaml": 288,
  "paypal-orders-v2.json": 8,
  "slack-web.json": 174,
  "stripe-2023.yaml": 468,
  "twilio-api-v2010.json": 197,
  "xero-accounting.yaml": 235,
  [GITHUB]: 1234,
};
const files = [...readdirSync(SHARED).filter((name) => name !== "README.md" && name !== UNBUNDLED), GITHUB];

// The heap is capped, so that a description which outgrows its memory fails here.
const check = (file: string) =>
  promisify(execFile)(
    process.execPath,
    ["--max-old-space-size=768", "src/cli/main.ts", "check", "--openapi", resolve(SHARED, file), "--json"],
    { cwd: ROOT, maxBuffer: 10_000_000 },
  );

describe.each(files)("%s", (file) => {
  it("goes through check with every operation as a tool", async () => {
    const { tools, skipped, tokens } = JSON.parse((await check(file)).stdout);
    expect(skipped).toEqual([]);
    expect(new Set(tools.map(({ name }: any) => name)).size).toBe(OPERATIONS[file] ?? tools.length);
    expect(tools.filter(({ name }: any) => !/^[a-z0-9_]{1,48}$/.test(name))).toEqual([]);
    expect(tokens.direct).toBeGreaterThan(tools.length * 10);
  });

  it("has short names with no hash", async () => {
    const { tools } = await build(resolve(SHARED, file), { names: "short" });
    expect(tools.filter((tool) => endsInHash(tool) || !/^[a-z0-9_]{1,48}$/.test(tool.name))).toEqual([]);
  });

  it("publishes plain schemas, and leaves no reference dangling", async () => {
    const { entry } = await build(resolve(SHARED, file));
    const details = entry.tools.map(({ name, detail }) => ({ name, ...JSON.parse(detail) }));
    const faults = details.flatMap(({ name, published }) =>
      publishingFaults(published).map((fault) => `${name}: ${fault}`),
    );
    expect(faults).toEqual([]);
    const lost = details.filter(({ input, published }) => String(input.required) !== String(published.required));
    expect(lost.map(({ name }) => name)).toEqual([]);

    const inputs = details.map(({ input }) => input);
    const text = JSON.stringify(inputs) + Object.values(entry.definitions).join();
    const referred = [...text.matchAll(/"\$ref":"(?:#\/\$defs\/)?([^"]*)"/g)].map(([, name]) => name);
    expect([...new Set(referred)].sort()).toEqual(Object.keys(entry.definitions).sort());
    expect(validatorOf({ anyOf: inputs }, entry).validate("no object").valid).toBe(false);
  });
});

it("refuses the unbundled description, and names the files that it lacks", async () => {
  const { code, stdout, stderr } = await check(UNBUNDLED).catch((error) => error);
  expect(code).toBe(1);
  expect(stdout + stderr).toContain("resources/account/account_get.yml");
});

it("sees through Slack's methods, and hides its token", async () => {
  const { tool, entry } = await build(join(SHARED, "slack-web.json"));
  const routes = ["GET /auth.revoke", "POST /chat.delete", "GET /views.publish", "GET /conversations.list"];
  expect(routes.map((route) => tool(route).effect)).toEqual(["destructive", "destructive", "write", "read"]);
  expect(entry.tools.filter(({ detail }) => detail.includes('"token":'))).toEqual([]);
});

it("takes a DevHelm TCP monitor, which fits two branches of a oneOf", async () => {
  const { accepts } = (await build(join(SHARED, "devhelm.json"))).tool("POST /api/v1/monitors");
  const body = { name: "db", type: "TCP", managedBy: "MCP", config: { host: "db.example.test", port: 5432 } };
  expect([accepts({ body }), accepts({ body: { ...body, config: 5432 } })]).toEqual([true, false]);
});
