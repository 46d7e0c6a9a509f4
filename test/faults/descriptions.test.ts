import { expect, test } from "vitest";
import { stringify } from "yaml";
import { checkConfig, compile, UserError } from "../../src/compile/index.ts";
import { folder } from "../compile/support.ts";
import { range, signsOfFault } from "./support/checks.ts";
import { DESCRIPTIONS, KEYWORDS } from "./support/descriptions.ts";
import { garbled, mutated, ROUNDS } from "./support/generate.ts";
import { dice } from "./support/seed.ts";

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
