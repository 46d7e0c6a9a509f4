// Searches of real descriptions: how often the right tools are found, and whether the types are TypeScript.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Catalog } from "../../src/core/catalog.ts";
import { scratchFolders, start } from "../cli/run.ts";
import { tokensOf } from "../mcp/lean/support.ts";
import { connect } from "../support/mcp.ts";
import { ROOT, startWorker } from "../support/worker.ts";
import { startGitea } from "./gitea-server.ts";
import { complaintsAbout, typesIn } from "./typescript.ts";

interface Labelled {
  api: string;
  query: string;
  /** For a single query, the routes that would be right. A task has such a list for each of its steps. */
  routes?: string[];
  steps?: string[][];
}

/** The least shares with a right tool first and in the top five, a little under today's. */
const QUERIES = {
  earlier: { first: 0.83, five: 0.97 },
  tuning: { first: 0.75, five: 0.91 },
  removals: { first: 1, five: 1 },
  "held-out": { first: 0.58, five: 0.82 },
  "held-out-plain": { first: 0.88, five: 0.96 },
};
const TASKS = { "tasks-tuning": 0.85, "tasks-held-out": 0.85 };
const DESCRIPTIONS = {
  github: ".cache/github/api.github.com.json",
  devhelm: "../shared/openapi/devhelm.json",
  stripe: "../shared/openapi/stripe-2023.yaml",
  slack: "../shared/openapi/slack-web.json",
  box: "../shared/openapi/box.json",
  twilio: "../shared/openapi/twilio-api-v2010.json",
  docker: "../shared/openapi/docker-engine.yaml",
  kubernetes: "../shared/openapi/kubernetes-core-v1.json",
  notion: "../shared/openapi/notion.json",
  openai: "../shared/openapi/openai.yaml",
  xero: "../shared/openapi/xero-accounting.yaml",
};
/** How many of each API's tools are searched by name. `SEARCH_TYPES=2000` takes them all. */
const TYPED = Number(process.env.SEARCH_TYPES ?? 25);
const AT_ONCE = 8;

const sets = new Map(
  Object.keys({ ...QUERIES, ...TASKS }).map((name) => {
    const file = resolve(ROOT, `test/fixtures/search/${name}.json`);
    return [name, JSON.parse(readFileSync(file, "utf8")) as Labelled[]];
  }),
);
const { folder, remove } = scratchFolders();
const replies = new Map<Labelled, { text: string; routes: string[] }>();
const described = new Map<string, string>();
const listCosts: number[] = [];

async function inBatches<T>(items: T[], work: (item: T) => Promise<unknown>) {
  for (let at = 0; at < items.length; at += AT_ONCE) await Promise.all(items.slice(at, at + AT_ONCE).map(work));
}

/** Each API is searched alone, through the `search` tool. Nothing is sent to its base URL. */
async function searchAll(api: string, openapi: string) {
  const connectors = [{ id: api, openapi, baseUrl: "http://127.0.0.1" }];
  const worker = await startWorker({
    config: { surface: "lean", scripts: true, limits: { callsPerMinute: 10_000 }, connectors },
  });
  try {
    // Reading the Worker's own catalog saves compiling each description a second time.
    const module = readFileSync(join(dirname(worker.state), "catalog.js"), "utf8");
    const source = module.replace(/^import engine .*/, "const engine = null;").replace("export default", "return");
    const { tools } = (new Function(source)() as Catalog).connectors[0]!;
    const client = await connect(worker);
    listCosts.push(tokensOf(JSON.stringify({ tools: await client.tools() })));
    const queries = [...sets.values()].flat().filter((each) => each.api === api);
    await inBatches(queries, async (labelled) => {
      const { text } = await client.call("search", { query: labelled.query });
      const names = text.split("\n").flatMap((line) => /^([\w-]+)\(/.exec(line)?.[1] ?? []);
      // Our own tools have no route, and take a place like any other.
      const routes = names.map((name) => tools.find((tool) => tool.name === name)?.route ?? "");
      replies.set(labelled, { text, routes });
    });
    const sample = tools.filter((_, at) => at % Math.ceil(tools.length / TYPED) === 0);
    await inBatches(sample, async ({ name }) =>
      described.set(`${api}.${name}`, (await client.call("search", { query: name })).text),
    );
  } finally {
    await worker.close();
  }
}

/** Prefect's own Python gives its description in a fraction of the time that its server takes to start. */
async function prefectDescription(): Promise<string> {
  const home = folder();
  const found = await start("sh", ["-c", "command -v prefect"]).done;
  if (found.code !== 0) throw new Error("prefect is not on PATH. .ci/run installs it from conda-forge.");
  const script = "import json, prefect.server.api.server as s; print(json.dumps(s.create_api_app().openapi()))";
  const env = { PREFECT_HOME: home, DO_NOT_TRACK: "1" };
  const { stdout } = await start(join(dirname(found.stdout.trim()), "python"), ["-c", script], { env }).done;
  writeFileSync(join(home, "openapi.json"), stdout);
  return join(home, "openapi.json");
}

beforeAll(async () => {
  const served = async () => {
    const gitea = await startGitea();
    await searchAll("gitea", gitea.description).finally(gitea.close);
    await searchAll("prefect", await prefectDescription());
  };
  const stored = async () => {
    for (const [api, path] of Object.entries(DESCRIPTIONS)) {
      if (existsSync(resolve(ROOT, path))) await searchAll(api, resolve(ROOT, path));
    }
  };
  await Promise.all([served(), stored()]);
}, 300_000);
afterAll(remove);

function answered(name: string, skip: (condition: boolean, note: string) => void) {
  const absent = sets.get(name)!.find((labelled) => !replies.has(labelled));
  skip(absent !== undefined, `The description of ${absent?.api} is not here.`);
  return sets.get(name)!.map((labelled) => ({ ...labelled, found: replies.get(labelled)!.routes }));
}

// A failure does not list the misses, so that nobody sees those of a held-out set by accident.
test.for(Object.entries(QUERIES))("%s: a right tool is first, or in the top five", ([name, least], { skip }) => {
  const places = answered(name, skip).map(({ routes, found }) => found.findIndex((route) => routes!.includes(route)));
  const [first, five] = [places.filter((at) => at === 0).length, places.filter((at) => at >= 0 && at < 5).length];
  console.log(`${name}: of ${places.length}, ${first} first and ${five} in the top five`);
  expect(first / places.length).toBeGreaterThanOrEqual(least.first);
  expect(five / places.length).toBeGreaterThanOrEqual(least.five);
});

test.for(Object.entries(TASKS))("%s: one reply has most of a task's tools", ([name, least], { skip }) => {
  const tasks = answered(name, skip).map(({ steps, found }) =>
    steps!.map((routes) => routes.some((route) => found.includes(route))),
  );
  const [steps, whole] = [tasks.flat(), tasks.filter((task) => task.every(Boolean))];
  const met = steps.filter(Boolean).length;
  console.log(`${name}: ${met} of ${steps.length} tools, and all of them for ${whole.length} of ${tasks.length} tasks`);
  expect(met / steps.length).toBeGreaterThanOrEqual(least);
});

test("a destructive tool is first only for a query that asks to destroy", () => {
  const destroys =
    /\b(?:dele?te|rm|remove|erase|wipe|nuke|drop|rid of|throw|take .*off|tear down|kick|kill|evict|revoke|prune|clean|clear|empty|purge|offboard|detach|disconnect|leave|cancel|call off|abort|stop|end|withdraw|void|rotate|regenerate|reset|transfer|no longer|un(?:star|pin|lock|follow|assign|subscribe|send|block))\b/i;
  const led = [...replies].filter(([, { text }]) => /^.*\bdestructive\]/.test(text)).map(([{ query }]) => query);
  expect(led.length).toBeGreaterThan(5);
  expect(led.filter((query) => !destroys.test(query))).toEqual([]);
});

test("on Prefect, a flow run is cancelled by setting its state", () => {
  const [, { text, routes }] = [...replies].find(([{ query }]) => query === "cancel a flow run")!;
  expect(routes[0]).toBe("POST /flow_runs/{id}/set_state");
  expect(text.split("\n")[0]).toContain("(id from read_flow_runs_flow_runs_filter_post)");
});

test("the list costs at most 400 tokens, and every reply at most 300, with its signatures", () => {
  const texts = [...replies.values()].map(({ text }) => text);
  const costs = texts.map(tokensOf).sort((a, b) => a - b);
  console.log(`list: ${listCosts[0]} tokens; replies: median ${costs[costs.length >> 1]}, most ${costs.at(-1)}`);
  expect(new Set(listCosts).size).toBe(1);
  expect(listCosts[0]).toBeLessThanOrEqual(400);
  expect(costs.at(-1)).toBeLessThanOrEqual(300);
  expect(texts.filter((text) => !/^\w+\(|^Nothing matches/.test(text))).toEqual([]);
});

test("every tool's types compile, and stay small", async () => {
  const costsIn = (prefix: string) =>
    [...described].flatMap(([name, text]) => (name.startsWith(prefix) ? tokensOf(text) : [])).sort((a, b) => a - b);
  const [all, gitea] = [costsIn(""), costsIn("gitea.")];
  const figures = (costs: number[]) =>
    `${costs.length} tools, median ${costs[costs.length >> 1]}, most ${costs.at(-1)}`;
  console.log(`types: ${figures(all)}; Gitea: ${figures(gitea)}`);
  expect(await complaintsAbout(Object.fromEntries([...described].map(([name, text]) => [name, typesIn(text)])))).toBe(
    "",
  );
  expect(gitea.at(-1)).toBeLessThanOrEqual(1200);
  expect(all.at(-1)).toBeLessThanOrEqual(3500);
});
