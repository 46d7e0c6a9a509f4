import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { CatalogTool } from "../../src/catalog/types.ts";
import { compile } from "../../src/compile/index.ts";
import { ToolIndex } from "../../src/search/index.ts";
import { startGitea } from "./gitea-server.ts";

interface Labelled {
  api: string;
  query: string;
  routes: string[];
}

const ROOT = resolve(import.meta.dirname, "../..");
const DESCRIPTIONS = {
  github: ".cache/github/api.github.com.json",
  devhelm: "../shared/openapi/devhelm.json",
  stripe: "../shared/openapi/stripe-2023.yaml",
  slack: "../shared/openapi/slack-web.json",
  box: "../shared/openapi/box.json",
  twilio: "../shared/openapi/twilio-api-v2010.json",
  docker: "../shared/openapi/docker-engine.yaml",
};

const indexes = new Map<string, ToolIndex<CatalogTool>>();

async function load(api: string, openapi: string) {
  const { catalog } = await compile({ connectors: [{ id: api, openapi, baseUrl: "http://127.0.0.1" }] }, ROOT);
  indexes.set(api, new ToolIndex(catalog.connectors[0]!.tools));
}

beforeAll(async () => {
  const gitea = await startGitea();
  await load("gitea", gitea.description).finally(gitea.close);
  for (const [api, path] of Object.entries(DESCRIPTIONS)) {
    if (existsSync(resolve(ROOT, path))) await load(api, path);
  }
}, 300_000);

test.for([
  ["queries", 0.85],
  ["tuning", 0.9],
  ["held-out", 0.85],
] as const)("%s: a right tool is in the top five for a share of at least %d", ([set, target], { skip }) => {
  const queries: Labelled[] = JSON.parse(readFileSync(resolve(ROOT, `test/fixtures/search/${set}.json`), "utf8"));
  const absent = queries.find(({ api }) => !indexes.has(api));
  skip(absent !== undefined, `The description of ${absent?.api} is not here.`);

  const missed = queries.filter(({ api, query, routes }) => {
    const found = indexes.get(api)!.search(query, 5);
    return !found.some(({ tool }) => routes.includes(tool.route!));
  });
  const hits = queries.length - missed.length;
  console.log(`${set}: ${hits} of ${queries.length} in the top five`);
  expect(hits / queries.length, `Missed: ${missed.map(({ query }) => query).join("; ")}`).toBeGreaterThanOrEqual(
    target,
  );
});
