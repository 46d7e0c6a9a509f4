import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { objectOf, parseJson } from "../../src/lib/json.ts";
import { Allowance } from "../../src/lib/schema/allowance.ts";
import { Checker } from "../../src/lib/schema/checker.ts";
import { BrokenSchema, SchemaDocument } from "../../src/lib/schema/document.ts";

const SUITE = resolve(import.meta.dirname, "../../../shared/json-schema-suite");
/** What the smallest call is allowed. */
const STEPS = 200_000;

type Verdict = "accepted" | "refused" | "unavailable";

/** Where we differ from the suite: our verdict, and in how many cases of each group. A difference that closes must leave. */
const DIFFERENCES: { reason: string; verdict: Verdict; groups: Record<string, number> }[] = [
  {
    reason: "oneOf is read as anyOf, because the branches of real descriptions overlap",
    verdict: "accepted",
    groups: {
      "oneOf: oneOf": 1,
      "oneOf: oneOf with base schema": 1,
      "oneOf: oneOf with boolean schemas, all true": 1,
      "oneOf: oneOf with boolean schemas, more than one true": 1,
      "oneOf: oneOf complex types": 1,
      "oneOf: oneOf with empty schema": 1,
      "oneOf: oneOf with required": 1,
      "oneOf: oneOf with missing optional property": 1,
      "unevaluatedProperties: unevaluatedProperties + ref inside allOf / oneOf": 2,
      "unevaluatedProperties: dynamic evalation inside nested refs": 11,
    },
  },
  {
    reason: "An empty enum is ignored, because generators write one for a list that they could not fill",
    verdict: "accepted",
    groups: { "enum: empty enum": 6 },
  },
  {
    reason: "Formats with one clear meaning are asserted, so that a code tool can rely on them",
    verdict: "refused",
    groups: {
      "format: email format": 1,
      "format: ipv4 format": 1,
      "format: ipv6 format": 1,
      "format: hostname format": 1,
      "format: date format": 1,
      "format: date-time format": 1,
      "format: uri format": 1,
      "format: uuid format": 1,
    },
  },
  {
    reason: "A metaschema is never fetched, so it cannot turn a vocabulary off",
    verdict: "refused",
    groups: { "vocabulary: schema that uses custom metaschema with with no validation vocabulary": 1 },
  },
  {
    reason: "A reference to another document is never fetched, and the call is not let through unchecked",
    verdict: "unavailable",
    groups: {
      "defs: validate definition against metaschema": 2,
      "dynamicRef: strict-tree schema, guards against misspelled properties": 2,
      "dynamicRef: tests for implementation dynamic anchor and reference link": 3,
      "dynamicRef: $ref and $dynamicAnchor are independent of order - $defs first": 3,
      "dynamicRef: $ref and $dynamicAnchor are independent of order - $ref first": 3,
      "dynamicRef: $ref to $dynamicRef finds detached $dynamicAnchor": 2,
      "ref: remote ref, containing refs itself": 2,
      "refRemote: remote ref": 2,
      "refRemote: fragment within remote ref": 2,
      "refRemote: anchor within remote ref": 2,
      "refRemote: ref within remote ref": 2,
      "refRemote: base URI change": 2,
      "refRemote: base URI change - change folder": 2,
      "refRemote: base URI change - change folder in subschema": 2,
      "refRemote: root ref in remote ref": 3,
      "refRemote: remote ref with ref to defs": 2,
      "refRemote: Location-independent identifier in remote ref": 2,
      "refRemote: retrieved nested refs resolve relative to their URI not $id": 2,
      "refRemote: remote HTTP ref with different $id": 2,
      "refRemote: remote HTTP ref with different URN $id": 2,
      "refRemote: remote HTTP ref with nested absolute ref": 2,
      "refRemote: $ref to $ref finds detached $anchor": 2,
    },
  },
];

function verdictOn(schema: any, data: any): Verdict {
  try {
    const checker = new Checker(new SchemaDocument(objectOf(schema)), new Allowance(STEPS));
    return checker.fits(schema, data) ? "accepted" : "refused";
  } catch (error) {
    if (error instanceof BrokenSchema) return "unavailable";
    throw error;
  }
}

const cases = readdirSync(SUITE)
  .filter((file) => file.endsWith(".json"))
  .flatMap((file) =>
    (parseJson(readFileSync(join(SUITE, file), "utf8")) as any[]).flatMap(({ description, schema, tests }) =>
      (tests as any[]).map(({ data, valid }) => ({
        group: `${file.slice(0, -5)}: ${description}`,
        schema,
        data,
        valid,
      })),
    ),
  );

test("the validator differs from the JSON Schema test suite only as listed", () => {
  const found: Record<string, number> = {};
  for (const { group, schema, data, valid } of cases) {
    const verdict = verdictOn(schema, data);
    const key = `${group} (${verdict})`;
    if (verdict !== (valid ? "accepted" : "refused")) found[key] = (found[key] ?? 0) + 1;
  }
  const listed = DIFFERENCES.flatMap(({ verdict, groups }) =>
    Object.entries(groups).map(([group, count]) => [`${group} (${verdict})`, count]),
  );
  expect(found).toEqual(Object.fromEntries(listed));
  expect(cases).toHaveLength(1299);
});
