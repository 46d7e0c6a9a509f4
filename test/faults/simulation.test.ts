import { describe, expect, test } from "vitest";
import type { Promised } from "./simulation/oracle.ts";
import { simulate } from "./simulation/simulate.ts";
import { STYLES } from "./simulation/world.ts";
import { SEED } from "./support/seed.ts";

const { SIMULATION_CALLS, SIMULATION_WORLD } = process.env;
const wanted = Number(SIMULATION_CALLS ?? 0);
const TURNS = wanted > 0 ? 40 : 8;
const MOST_WORLDS = 10_000;
const MOST_SEEDS = 5;

test("the promises hold in every generated world", { timeout: 600_000 + wanted * 100 }, async () => {
  const totals: Record<string, number> = { calls: 0, worlds: 0 };
  const isEnough = () => totals.worlds! >= STYLES.length && totals.calls! >= wanted;
  const first = Number(SIMULATION_WORLD ?? 0);
  for (let index = first; index < (SIMULATION_WORLD ? first + 1 : MOST_WORLDS) && !isEnough(); index++) {
    const replay = `To replay: FAULTS_SEED=${SEED} SIMULATION_WORLD=${index}${wanted ? ` SIMULATION_CALLS=${wanted}` : ""}`;
    const { breaches, counts } = await simulate(SEED, index, TURNS).catch((cause) => {
      throw new Error(replay, { cause });
    });
    expect(breaches.slice(0, 3), replay).toEqual([]);
    for (const [name, count] of Object.entries({ ...counts, worlds: 1 })) totals[name] = (totals[name] ?? 0) + count;
  }
  console.log(totals);
  // Otherwise the run proved nothing.
  const needed = [
    "applied",
    "kills",
    "repeats",
    "unknown",
    "partial",
    "undone",
    "capped",
    "console",
    "later round",
    "task answer",
    "script",
    "plan",
    "fault: hang up",
    ...["monthly_total", "min", "allowed", "blocked", "approve_above", "max_calls_per_hour"].map(
      (key) => `rule: ${key}`,
    ),
  ];
  if (!SIMULATION_WORLD) expect(needed.filter((name) => !totals[name])).toEqual([]);
});

/** Each takes one fix out of the bundled Worker. The world is one in which the fault can be met. */
const MUTANTS: [fault: string, world: number, fix: RegExp, without: string, broken: Promised][] = [
  ["a bare 503 is a failure", 1, /=== 503 && asksToWait/g, "=== 503", "twice"],
  ["a 2xx is a success whatever its body says", 0, /&& usualFailure\(/g, "&& void usualFailure(", "ok"],
  ["any write reopens a repeat", 1, /if \(!reverses\d*\(row\d*\)\) continue;/g, "", "twice"],
  ["an undelivered result is not kept", 1, /Number\(undelivered === true\)/g, "0", "twice"],
  ["a write that is sent again gets a fresh key", 0, /admitted\d*\?\.resends \?\?/g, "", "twice"],
  ["an undo trusts what it read beside another write", 0, /return OVERLAPPED;/g, ";", "undone"],
  ["an undo by PUT sends only what it restores", 4, /\|\| !replacesAll\(/g, "|| replacesAll(", "undone"],
  ["a list of allowed values is not enforced", 0, /if \(odd\d* < 0\) return \[\];/g, "return [];", "rule"],
];

describe.skipIf(SIMULATION_CALLS || SIMULATION_WORLD)("the simulation notices", () => {
  test.each(MUTANTS)("when %s", { timeout: 240_000 }, async (_fault, world, fix, without, broken) => {
    const alter = (script: string) => {
      expect(script.match(fix), "the fix, in the bundle").toHaveLength(1);
      return script.replace(fix, without);
    };
    const noticed: Promised[] = [];
    // Scheduling changes what an agent meets and so what it does next, and one short run can miss a rare fault.
    for (let seed = 1; seed <= MOST_SEEDS && !noticed.includes(broken); seed++) {
      const { breaches } = await simulate(seed, world, 6, alter);
      noticed.push(...breaches.map(({ promise }) => promise));
    }
    expect(noticed).toContain(broken);
  });
});
