// Every call passes the same guards, whichever way it arrives. This runs each row of rows.ts against each route of
// routes.ts, and fails when the product has a guard, a kind of rule or a way in that the table lacks.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CALLER_GUARDS, REQUEST_GUARDS } from "../../../src/pipeline/guards/index.ts";
import { VIAS } from "../../../src/pipeline/types.ts";
import { RULE_KINDS } from "../../../src/strategy/kinds.ts";
import { type Ending, type Route, type Row, runCell } from "./cell.ts";
import { historyOf, wentThrough } from "./checks.ts";
import { EXEMPTIONS } from "./exemptions.ts";
import { ROUTES } from "./routes.ts";
import { CALLER_ROWS, REQUEST_ROWS, ROWS, RULE_ROWS, STAGE_ROWS } from "./rows.ts";
import { startWorld, type World } from "./world.ts";

const keysOf = (list: object) => Object.keys(list).sort();

function exemptionsOf(row: string, route: string) {
  return EXEMPTIONS.filter(({ rows, routes }) => rows.some((is) => is === row) && routes.some((is) => is === route));
}

describe("the table", () => {
  test.each([
    ["CALLER_GUARDS", CALLER_GUARDS, CALLER_ROWS],
    ["REQUEST_GUARDS", REQUEST_GUARDS, REQUEST_ROWS],
    ["RULE_KINDS", RULE_KINDS, RULE_ROWS],
  ])("has a row for each key of %s, and for no other", (_name, list, rows) => {
    expect(keysOf(rows)).toEqual(keysOf(list));
  });

  test("has no two rows of one name, since one would hide the other", () => {
    expect([CALLER_ROWS, REQUEST_ROWS, RULE_ROWS, STAGE_ROWS].flatMap(keysOf).sort()).toEqual(keysOf(ROWS));
  });

  test("has a column for each way that a call can arrive", () => {
    expect(new Set(Object.values(ROUTES).map(({ via }) => via))).toEqual(new Set(VIAS));
  });

  test("exempts only cells that it has, and each of them once", () => {
    const declared = EXEMPTIONS.flatMap(({ rows, routes }) =>
      rows.flatMap((row) => routes.map((on) => `${row} ${on}`)),
    );
    const exempt = keysOf(ROWS).flatMap((row) =>
      keysOf(ROUTES).flatMap((on) => (exemptionsOf(row, on).length > 0 ? `${row} ${on}` : [])),
    );
    expect(declared.sort()).toEqual(exempt.sort());
  });
});

describe.concurrent("the route", () => {
  let world: World;
  beforeAll(async () => {
    world = await startWorld();
  });
  afterAll(() => world?.close());

  for (const [routeName, route] of Object.entries<Route>(ROUTES)) {
    test(`${routeName} reaches the upstream when no guard is tripped`, () => runCell(world, { check: control }, route));

    for (const [rowName, row] of Object.entries<Row>(ROWS)) {
      const [exemption] = exemptionsOf(rowName, routeName);
      const title = exemption ? `is exempt from ${rowName}, because ${exemption.because}` : `obeys ${rowName}`;
      const instead = typeof exemption?.instead === "function" ? exemption.instead(row) : exemption?.instead;
      test(`${routeName} ${title}`, () => runCell(world, { ...row, ...instead }, route));
    }
  }
});

/** The history shows that the column takes the way in that it claims to. A lookup is the one that leaves no entry. */
async function control(ending: Ending): Promise<void> {
  wentThrough(ending);
  const { via } = ending.route;
  const [latest] = await historyOf(ending);
  expect(latest?.via).toBe(via === "lookup" ? undefined : via);
}
