import { Validator } from "@cfworker/json-schema";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ArgumentSchema } from "../../src/core/argument-schema.ts";
import { Allowance } from "../../src/lib/schema/allowance.ts";
import { matchesPattern } from "../../src/lib/schema/pattern.ts";
import { declaresPath } from "../../src/lib/schema/walk.ts";
import { integer, listOf, objectOf, string } from "../connectors/rest/api.ts";

/** What becomes of `{ a: value }` under a remote server's schema. */
function verdict(a: unknown, value: unknown, root: object = {}): string {
  try {
    new ArgumentSchema(objectOf({ a }, root) as any).accept({ a: value as any });
    return "accepted";
  } catch (error: any) {
    return error.code ?? error.stack;
  }
}

describe("a remote server's schema", () => {
  test.for<[string, object, unknown, unknown, object?]>([
    ["definitions", { $ref: "#/definitions/a~1b" }, 1, "x", { definitions: { "a/b": integer } }],
    ["an anchor", { $ref: "#n" }, 1, "x", { $defs: { n: { $anchor: "n", ...integer } } }],
    ["an $id", { $ref: "urn:n" }, 1, "x", { $defs: { n: { $id: "urn:n", ...integer } } }],
    ["an $id that its references ignore", { $id: "a", $ref: "#/$defs/n" }, 1, "x", { $defs: { n: integer } }],
    ["an id that is only a label", { id: "a", properties: { b: { $ref: "#" } } }, { b: {} }, { b: 1 }],
    ["a quoted bound", { maximum: "5000" }, 5000, 5001],
    ["a reference to the root", { $ref: "#" }, { a: { a: {} } }, { a: { a: 1 } }],
    ["a format", { format: "date" }, "2026-02-28", "2026-02-30"],
    ["draft 4 bounds", { minimum: 0, exclusiveMinimum: true }, 1, 0],
    ["a draft 7 tuple", { items: [integer], additionalItems: false }, [1], [1, 2]],
    ["dependencies", { dependencies: { x: ["y"] } }, { x: 1, y: 1 }, { x: 1 }],
    ["unevaluatedProperties", { allOf: [objectOf({ x: {} })], unevaluatedProperties: false }, { x: 1 }, { y: 1 }],
    ["an inherited name", { required: ["constructor"] }, { constructor: 1 }, {}],
    ["a pattern that needs no u flag", { pattern: "^\\_[\\w-.]+$" }, "_a-b", "a"],
    ["a pattern that backtracks for ever", { pattern: "^(\\w+\\s?)*$" }, "ab ".repeat(300), `${"a".repeat(900)}!`],
    ["a pattern on a long text", { pattern: ".*\\S.*" }, "a ".repeat(1_000_000), "  "],
    ["such a pattern on names", { patternProperties: { "(a|a)*b": false } }, { ["a".repeat(60)]: 1 }, { ab: 1 }],
    [
      "a long unique list",
      { uniqueItems: true },
      [...Array(100_000).keys()],
      [
        { x: 1, y: 2 },
        { y: 2, x: 1 },
      ],
    ],
  ])("is checked with %s", ([, schema, good, bad, root]) => {
    expect([verdict(schema, good, root), verdict(schema, bad, root)]).toEqual(["accepted", "invalid_arguments"]);
  });

  const doubling = Object.fromEntries(
    Array.from({ length: 25 }, (_, n) => [
      n,
      n < 24 ? { allOf: [0, 1].map(() => ({ $ref: `#/$defs/${n + 1}` })) } : {},
    ]),
  );
  test.for<[string, unknown, object?]>([
    ["a dangling reference", { $ref: "#/$defs/gone" }],
    ["a reference to the network", { $ref: "https://schemas.test/a.json" }],
    ["an inherited reference", { $ref: "#/constructor" }],
    ["references in a circle", { $ref: "#/$defs/x" }, { $defs: { x: { $ref: "#/properties/a" } } }],
    ["references that double at each step", { $ref: "#/$defs/0" }, { $defs: doubling }],
    ["a slow pattern with a backreference", { pattern: "^(a+)+\\1$" }],
    ["something that is no schema", "string"],
  ])("is unavailable, not unchecked, with %s", ([, schema, root]) => {
    expect(verdict(schema, "a".repeat(50), root)).toBe("unavailable");
  });

  test("takes other arguments only where it says so, or names none", () => {
    const accept = (schema: any) => () => new ArgumentSchema(schema).accept({ other: 1, toolCallId: "c" });
    expect(accept(objectOf({}))).toThrow("It takes no arguments.");
    expect(accept(objectOf({}, { additionalProperties: true }))()).toEqual({ other: 1 });
    expect(accept({ type: "object" })()).toEqual({ other: 1 });
    expect(accept({ oneOf: [objectOf({ other: integer })] })()).toEqual({ other: 1 });
  });

  test("may be a recursive union, which is checked and repaired at any depth", () => {
    const branch = (extra: string) =>
      objectOf({ next: { $ref: "#/$defs/n" }, [extra]: integer }, { required: [extra] });
    const schema = objectOf({ a: { $ref: "#/$defs/n" } }, { $defs: { n: { anyOf: ["x", "y", "z"].map(branch) } } });
    const chain = (z: unknown) => Array.from({ length: 40 }).reduce((next) => ({ next, z }), { z });
    expect(new ArgumentSchema(schema as any).accept({ a: chain("1") as any })).toEqual({ a: chain(1) });
  });
});

test("an empty string is absent only where the schema asks for that", () => {
  expect(verdict(integer, "")).toBe("invalid_arguments");
  const schema = objectOf({ n: integer, s: string }, { "x-empty-is-absent": true });
  expect(new ArgumentSchema(schema as any).accept({ n: "", s: "" })).toEqual({ s: "" });
});

test("verdicts agree with the validator's own walk", () => {
  const key = fc.constantFrom("x", "y");
  const scalar = fc.constantFrom(null, true, 0, 1, 2.5, "", "x", "yy");
  const { value, schema } = fc.letrec<{ value: any; schema: any }>((tie) => {
    const sub = tie("schema");
    const several = fc.array(sub, { minLength: 1, maxLength: 3 });
    const type = fc.constantFrom("object", "array", "string", "integer", "number", "null");
    const keywords = (shape: Record<string, fc.Arbitrary<unknown>>) => fc.record(shape, { requiredKeys: [] });
    return {
      value: fc.oneof(
        { maxDepth: 2 },
        scalar,
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(key, tie("value")),
      ),
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(fc.boolean(), fc.record({ type }), fc.record({ const: scalar }), keywords({ minimum: fc.nat(2) })),
        keywords({ properties: fc.dictionary(key, sub), additionalProperties: sub, required: fc.array(key) }),
        keywords({ patternProperties: fc.dictionary(key, sub), dependentSchemas: fc.dictionary(key, sub) }),
        keywords({ prefixItems: several, items: sub, contains: sub, uniqueItems: fc.boolean() }),
        fc.record({
          anyOf: fc.array(fc.record({ properties: fc.record({ x: fc.record({ const: scalar }), y: sub }) }), {
            minLength: 1,
            maxLength: 3,
          }),
        }),
        keywords({ anyOf: several, allOf: several, not: sub }),
        fc
          .tuple(sub, sub, sub)
          .map((parts) => Object.fromEntries(["if", "then", "else"].map((word, at) => [word, parts[at]]))),
      ),
    };
  });
  const agree = (a: any, given: any) => {
    const expected = new Validator(structuredClone(a), "2020-12").validate(given).valid;
    expect(new ArgumentSchema(objectOf({ a }) as any).fits(["a"], given)).toBe(expected);
  };
  fc.assert(fc.property(schema, value, agree), { seed: 3, numRuns: 3000 });
});

test("patterns that may backtrack are matched as the engine would match them", () => {
  const { pattern } = fc.letrec<{ pattern: string }>((tie) => {
    const sub = tie("pattern");
    const group = fc.tuple(sub, fc.constantFrom("*", "+", "?", "{2}", "{1,2}", "{2,}", "*?"));
    return {
      pattern: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(
          "a",
          "b+",
          ".",
          "[^a)|]",
          "\\w",
          "\\b",
          "^",
          "$",
          "\\p{L}",
          "😀",
          "\\u{1F600}",
          "\\(",
          "(?i:A)",
        ),
        fc.tuple(sub, fc.constantFrom("", "|"), sub).map((parts) => parts.join("")),
        group.map(([inner, times]) => `(${inner})${times}`),
        fc.tuple(fc.constantFrom("=", "!", "<=", "<!", ":"), sub).map(([kind, inner]) => `(?${kind}${inner})`),
      ),
    };
  });
  const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "(", "😀"), maxLength: 6 });
  const agree = (source: string, given: string) => {
    // The last branch never matches, but it keeps the engine from being trusted with the whole.
    const guarded = `^(?:${source})$|^(x+x+){30}`;
    expect(matchesPattern(guarded, given, new Allowance(1e6))).toBe(new RegExp(guarded, "u").test(given));
  };
  fc.assert(fc.property(pattern, text, agree), { seed: 3, numRuns: 2000 });
});

describe("paths into a schema", () => {
  const shared: Record<string, any> = {
    Line: objectOf({ price: integer, id: { ...integer, readOnly: true } }),
    Order: {
      allOf: [objectOf({ lines: listOf({ $ref: "#/$defs/Line" }), labels: { type: "object" } })],
      anyOf: [objectOf({ note: { type: ["string", "null"] } }), objectOf({ note: integer })],
    },
  };
  const input: any = objectOf({ body: { $ref: "#/$defs/Order" } });
  const resolve = (name: string) => shared[name];
  const schema = new ArgumentSchema(input, resolve);

  test.for<[string, string[]?]>([
    ["body.note"],
    ["body.lines.price"],
    ["body.lines.*.price"],
    ["body.lines.0.price"],
    ["body.labels.any.thing"],
    ["bod", ["body"]],
    ["body.lines.cost", ["price", "id"]],
    ["body.note.length", []],
  ])("declaresPath %s", ([path, known]) => {
    expect(declaresPath(input, resolve, path.split("."))).toEqual(known ? { found: false, known } : { found: true });
  });

  test("propertiesAt lists what can be written", () => {
    expect(schema.propertiesAt(["body"])).toEqual(["lines", "labels", "note"]);
    expect(schema.propertiesAt(["body", "lines", "0"])).toEqual(["price"]);
    expect(schema.propertiesAt(["body", "labels"])).toBeUndefined();
  });

  test("fits follows every branch and makes no repair", () => {
    expect([null, "a", 1, true].map((note) => schema.fits(["body", "note"], note))).toEqual([true, true, true, false]);
    expect(schema.fits(["body", "lines", "0", "price"], "1")).toBe(false);
  });
});
