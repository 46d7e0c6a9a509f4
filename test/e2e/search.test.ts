import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { compile } from "../../src/compile/index.ts";
import { tokensOf } from "../mcp/lean/support.ts";
import { connect } from "../support/mcp.ts";
import { ROOT, startWorker } from "../support/worker.ts";
import { startGitea } from "./gitea-server.ts";

interface Labelled {
  api: string;
  query: string;
  routes: string[];
}

const TARGETS = { queries: 0.85, tuning: 0.9, "held-out": 0.85 };
const DESCRIPTIONS = {
  github: ".cache/github/api.github.com.json",
  devhelm: "../shared/openapi/devhelm.json",
  stripe: "../shared/openapi/stripe-2023.yaml",
  slack: "../shared/openapi/slack-web.json",
  box: "../shared/openapi/box.json",
  twilio: "../shared/openapi/twilio-api-v2010.json",
  docker: "../shared/openapi/docker-engine.yaml",
};

const sets = Object.entries(TARGETS).map(([name, target]) => {
  const file = resolve(ROOT, `test/fixtures/search/${name}.json`);
  return { name, target, queries: JSON.parse(readFileSync(file, "utf8")) as Labelled[] };
});
const replies = new Map<Labelled, { text: string; routes: (string | undefined)[] }>();
const listCosts: number[] = [];

/** Each API is searched alone, through the `search` tool. Nothing is sent to its base URL. */
async function searchAll(api: string, openapi: string) {
  const config = { surface: "lean" as const, connectors: [{ id: api, openapi, baseUrl: "http://127.0.0.1" }] };
  const routeOf = new Map((await compile(config, ROOT)).report.tools.map(({ name, route }) => [name, route]));
  const worker = await startWorker({ config });
  try {
    const client = await connect(worker);
    listCosts.push(tokensOf(JSON.stringify({ tools: await client.tools() })));
    for (const labelled of sets.flatMap(({ queries }) => queries).filter((each) => each.api === api)) {
      const { text } = await client.call("search", { query: labelled.query });
      const lines = text.split("\n").slice(0, 5);
      replies.set(labelled, { text, routes: lines.map((line) => routeOf.get(line.split(/[( ]/)[0]!)) });
    }
  } finally {
    await worker.close();
  }
}

beforeAll(async () => {
  const gitea = await startGitea();
  await searchAll("gitea", gitea.description).finally(gitea.close);
  for (const [api, path] of Object.entries(DESCRIPTIONS)) {
    if (existsSync(resolve(ROOT, path))) await searchAll(api, resolve(ROOT, path));
  }
}, 300_000);

test.for(sets)(
  "$name: a right tool is in the top five for a share of $target",
  ({ name, target, queries }, { skip }) => {
    const absent = queries.find((labelled) => !replies.has(labelled));
    skip(absent !== undefined, `The description of ${absent?.api} is not here.`);
    const missed = queries.filter((each) => !replies.get(each)!.routes.some((route) => each.routes.includes(route!)));
    const hits = queries.length - missed.length;
    console.log(`${name}: ${hits} of ${queries.length} in the top five`);
    const list = `Missed: ${missed.map(({ query }) => query).join("; ")}`;
    expect(hits / queries.length, list).toBeGreaterThanOrEqual(target);
  },
);

test("the list costs at most 400 tokens, and every reply at most 300, with its signatures", () => {
  const texts = [...replies.values()].map(({ text }) => text);
  const costs = texts.map(tokensOf).sort((a, b) => a - b);
  console.log(`list: ${listCosts[0]} tokens; replies: median ${costs[costs.length >> 1]}, most ${costs.at(-1)}`);
  expect(new Set(listCosts).size).toBe(1);
  expect(listCosts[0]).toBeLessThanOrEqual(400);
  expect(costs.at(-1)).toBeLessThanOrEqual(300);
  expect(texts.filter((text) => !/^\w+\(|^Nothing matches/.test(text))).toEqual([]);
});
