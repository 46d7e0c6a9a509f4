import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { checkConfig, compile, UserError } from "../../src/compile/index.ts";
import { folder } from "../compile/support.ts";
import { connect } from "../support/mcp.ts";
import { startUpstream } from "../support/upstream.ts";
import { faultLines, range, signsOfFault } from "./support/checks.ts";
import { DESCRIPTIONS, KEYWORDS } from "./support/descriptions.ts";
import { garbled, mutated, ROUNDS, value } from "./support/generate.ts";
import { dice } from "./support/seed.ts";
import { startWorkerd } from "./support/workerd.ts";

/** What is wrong with how a description was taken. A skipped operation or a warning can hide a slip as well. */
async function faultsOf(source: string, name: string): Promise<{ tools: number; faults: string[] }> {
  const config = checkConfig({ connectors: [{ id: "api", openapi: `./${name}` }] });
  try {
    const { report } = await compile(config, folder({ [name]: source }));
    const said = [...report.warnings, ...report.skipped.map((skipped) => JSON.stringify(skipped))];
    return { tools: report.tools.length, faults: said.filter((line) => signsOfFault(200, line).length > 0) };
  } catch (error) {
    const isClear = error instanceof UserError && signsOfFault(200, error.message).length === 0;
    return {
      tools: 0,
      faults: isClear
        ? []
        : [
            String((error as Error).stack)
              .split("\n")
              .slice(0, 3)
              .join("\n"),
          ],
    };
  }
}

test.each(["%ff", "a%2Fb", "%00"])("a $ref to %s is a missing file", async ($ref) => {
  const source = JSON.stringify({ ...DESCRIPTIONS[0], components: { schemas: { Tree: { $ref } } } });
  expect((await faultsOf(source, "api.json")).faults).toEqual([]);
});

test("a generated description compiles, or is refused with a reason", { timeout: 300_000 * ROUNDS }, async () => {
  const faults = new Map<string, string>();
  let compiled = 0;
  for (const index of range(1500 * ROUNDS)) {
    const luck = dice(`description ${index}`);
    const json = JSON.stringify(mutated(luck, luck.pick(DESCRIPTIONS), KEYWORDS, 1 + luck.below(8)));
    const isYaml = luck.oneIn(8);
    const source = isYaml ? stringify(JSON.parse(json)) : json;
    const result = await faultsOf(luck.oneIn(10) ? garbled(luck, source) : source, isYaml ? "api.yaml" : "api.json");
    for (const fault of result.faults) faults.set(fault, `description ${index}`);
    if (result.tools > 0) compiled++;
  }
  console.log(`${compiled} of ${1500 * ROUNDS} descriptions gave tools`);
  expect([...faults]).toEqual([]);
  expect(compiled).toBeGreaterThan(750);
});

const TREE = {
  name: "oak",
  height: 1,
  kind: "oak",
  pin: "1",
  children: [{ name: "elm" }],
  graft: { name: "a", on: 1 },
};
const ARGUMENTS: Record<string, unknown> = { id: "1", ids: ["a"], filter: { a: 1 }, where: { a: 1 }, seen: "s" };

test("the tools of generated descriptions can be listed and called", { timeout: 300_000 * ROUNDS }, async () => {
  const upstream = await startUpstream(() => ({ json: TREE }));
  onTestFinished(upstream.close);
  const connectors = [];
  for (const index of range(100 * ROUNDS)) {
    const luck = dice(`served ${index}`);
    const source = JSON.stringify(mutated(luck, luck.pick(DESCRIPTIONS), KEYWORDS, 1 + luck.below(8)));
    if ((await faultsOf(source, "api.json")).tools === 0) continue;
    const openapi = `${folder({ "api.json": source })}/api.json`;
    const credential = connectors.length === 0 ? ("caller" as const) : ("none" as const);
    connectors.push({
      id: `a${index}`,
      prefix: `a${index}_`,
      openapi,
      credential,
      baseUrl: upstream.url,
      confirm: { when: "never" as const },
    });
  }
  const worker = await startWorkerd({ connectors, surface: "direct", limits: { callsPerMinute: 1e6 } });
  onTestFinished(worker.close);

  const client = await connect(worker);
  const broken: string[] = [];
  for (const { name, inputSchema } of await client.tools()) {
    const luck = dice(name);
    const names = Object.keys(inputSchema.properties).filter((key) => !key.startsWith("_"));
    const usual = Object.fromEntries(names.map((key) => [key, key === "body" ? TREE : ARGUMENTS[key]]));
    for (const args of [
      usual,
      luck.oneIn(4) ? { ...usual, [luck.pick([...names, "a"])]: value(luck) } : mutated(luck, usual, names),
    ]) {
      const { status, raw } = await client.request("tools/call", { name, arguments: args });
      if (signsOfFault(status, raw).length > 0) broken.push(`${name} ${JSON.stringify(args).slice(0, 500)}`);
    }
  }
  expect([...broken.slice(0, 10), ...faultLines(worker.logs).slice(0, 10)]).toEqual([]);
  expect(upstream.seen.length).toBeGreaterThan(200);
});
