import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { publishSchema } from "../../src/lib/schema/publish.ts";
import { object, publishingFaults, ref, text, withBody } from "./support.ts";

const integer = { type: "integer" };
const closed = (properties: object, ...required: string[]) => ({
  ...object(properties, ...required),
  additionalProperties: false,
});
const SCHEMAS = {
  Named: closed({ id: { ...integer, readOnly: true }, name: text }, "id", "name"),
  Stamp: { ...text, readOnly: true },
  Pet: { ...object({ kind: text }, "kind"), oneOf: [ref("Cat"), ref("Dog")] },
  Cat: { allOf: [ref("Pet"), object({ lives: integer }, "lives")] },
  Dog: { allOf: [ref("Pet"), object({ tricks: integer }, "tricks")] },
  Loop: { anyOf: [ref("Loop"), integer] },
  Node: object({ size: integer, next: { allOf: [ref("Node"), object({ depth: integer }, "depth")] } }),
  "odd name/é": { $id: "https://example.test/odd", ...integer },
  Anchored: { $anchor: "here", ...integer },
};

describe("the full schema", () => {
  it.each<[string, object, unknown[], unknown[]]>([
    ["overlapping oneOf", { oneOf: [object({ a: text }), object({ b: text })] }, [{ a: "x" }], [7]],
    ["nullable enum", { ...text, enum: ["a"], nullable: true }, ["a", null], ["b"]],
    ["nullable reference", { allOf: [ref("Named")], nullable: true }, [null, { name: "a" }], [{}]],
    ["nullable union", { oneOf: [text, integer], "x-nullable": true }, [null, 1], [true]],
    [
      "boolean bounds",
      { ...integer, minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false },
      [1, 2],
      [0, 3],
    ],
    ["readOnly in required", object({ at: ref("Stamp"), name: text }, "at", "name"), [{ name: "a" }], [{}]],
    [
      "closed allOf",
      { allOf: [ref("Named"), closed({ age: integer }, "id")] },
      [{ name: "a", age: 1 }],
      [{ name: "a", x: 1 }],
    ],
    [
      "narrowed allOf",
      { allOf: [object({ a: integer }), object({ a: { maximum: 3 } })] },
      [{ a: 3 }],
      [{ a: 4 }, { a: "3" }],
    ],
    ["a base that lists its heirs", ref("Pet"), [{ kind: "cat", lives: 9 }], [{ kind: "cat" }, { lives: 9 }]],
    ["a union that holds itself", object({ a: ref("Loop") }), [{ a: 1 }], [1]],
    [
      "a cycle through allOf",
      ref("Node"),
      [{ next: { depth: 1, next: { depth: 2 } } }],
      [{ next: { depth: 1, next: {} } }],
    ],
    ["an escaped pointer", ref("odd%20name~1%C3%A9"), [1], ["a"]],
    ["an anchor", { $ref: "#here" }, [1], ["a"]],
    ["$recursiveRef", object({ a: { $recursiveRef: "#" } }), [{ a: {} }], [1]],
    ["an advisory format", { ...text, format: "uuid" }, ["0a1b2c"], [1]],
    ["a pattern", { ...text, pattern: "^\\p{L}+$" }, ["é"], ["1"]],
    ["a tuple", { type: "array", items: [text, integer] }, [["a", 1]], [[1, 1]]],
    ["const", object({ a: { const: 1 } }), [{ a: 1 }], [{ a: 2 }]],
    [
      "fields named like keywords",
      object({ $ref: text, nullable: integer }),
      [{ $ref: "a", nullable: 1 }],
      [{ $ref: 1 }],
    ],
  ])("understands %s", async (_what, schema, good, bad) => {
    const tool = await withBody(schema, SCHEMAS);
    expect(good.filter((body) => !tool.takes(body))).toEqual([]);
    expect(bad.filter(tool.takes)).toEqual([]);
    expect(publishingFaults(tool.published)).toEqual([]);
  });

  it.each(["(?i)^[a-z]++$", "^[\\_a-z]+$", "/^[a-z]+$/"])("drops the pattern %s, and says so", async (pattern) => {
    const tool = await withBody({ ...text, pattern });
    expect(tool.takes("oak")).toBe(true);
    expect(tool.warnings).toEqual([expect.stringContaining(pattern)]);
  });
});

describe("the published schema", () => {
  const publishedBody = async (schema: object, schemas: object = SCHEMAS) => {
    const { published } = await withBody(schema, schemas);
    expect(publishingFaults(published)).toEqual([]);
    return published.properties.body;
  };

  it("gives each field one type, and says in words what that leaves out", async () => {
    const fields = {
      any: {},
      list: { type: "array" },
      either: { oneOf: [integer, text] },
      maybe: { type: ["null", "integer"], format: "int64", maximum: 2 ** 63, exclusiveMinimum: 0 },
      cleared: { anyOf: [{ ...text, enum: [""] }, ref("Named")] },
      day: { ...text, format: "date", pattern: "^2", description: "When" },
      level: { ...integer, enum: [1, 2] },
    };
    expect((await publishedBody(object(fields))).properties).toEqual({
      any: { type: "string", description: "Any JSON value." },
      list: { type: "array", items: { type: "string", description: "Any JSON value." } },
      either: { type: "string", description: "May also be: integer." },
      maybe: { type: "integer", exclusiveMinimum: 0 },
      cleared: object({ name: text }, "name"),
      day: { type: "string", description: "When. Format: date." },
      level: { type: "integer", description: "One of: 1, 2." },
    });
  });

  it("merges a union of objects, and says what each kind needs", async () => {
    const kind = (name: string, field: string) => object({ kind: { const: name }, [field]: text }, "kind", field);
    expect(await publishedBody({ oneOf: [kind("mail", "address"), kind("hook", "url")] })).toEqual({
      ...object({ kind: { ...text, enum: ["mail", "hook"] }, address: text, url: text }, "kind"),
      description: "Needed for each kind: mail: address; hook: url.",
    });
  });

  it("keeps the top of a schema that would unfold into billions of fields", async () => {
    const level = (n: number) => object(Object.fromEntries([..."abcdefghij"].map((key) => [key, ref(`L${n + 1}`)])));
    const schemas = { ...Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`L${n}`, level(n)])), L12: text };
    expect(Object.keys((await publishedBody(ref("L0"), schemas)).properties)).toHaveLength(10);
  });

  it("keeps the required arguments when there are too many to name", () => {
    const properties = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`field_${n}`, text]));
    const published = publishSchema({ properties, required: ["field_1999"] }, () => undefined);
    expect(publishingFaults(published)).toEqual([]);
    expect(published.required).toEqual(["field_1999"]);
  });

  it("flattens a remote tool's root union and local definitions", () => {
    const input = {
      anyOf: [{ $ref: "#/definitions/a" }, object({ b: { $ref: "#" } })],
      definitions: { a: object({ a: integer }, "a") },
    };
    expect(publishSchema(input as any, () => undefined)).toEqual({
      type: "object",
      properties: { a: integer, b: { type: "object", description: "Fields: a, b." } },
    });
  });

  it("is plain whatever the description holds", async () => {
    const junk = fc.jsonValue({ maxDepth: 1 });
    const { schema } = fc.letrec((tie) => {
      const child = fc.oneof({ maxDepth: 1 }, fc.constantFrom(ref("A"), ref("B"), text), junk, tie("schema"));
      const children = fc.array(child, { maxLength: 2 });
      const keywords = {
        type: fc.oneof(fc.constantFrom("object", "array", "file", ["string", "null"]), junk),
        properties: fc.dictionary(fc.constantFrom("a", "b", "__proto__"), child),
        required: fc.oneof(fc.constant(["a", "c"]), junk),
        ...{ items: child, not: child, additionalProperties: child, allOf: children, oneOf: children, anyOf: children },
        ...{ enum: junk, nullable: fc.boolean(), default: junk, pattern: junk, minimum: junk, description: junk },
      };
      return { schema: fc.record(keywords, { requiredKeys: [] }) };
    });
    const property = fc.asyncProperty(schema, schema, junk, async (A, B, value) => {
      const tool = await withBody(ref("A"), { A, B });
      expect(publishingFaults(tool.published)).toEqual([]);
      expect(() => tool.takes({ a: value, b: [value] })).not.toThrow();
    });
    await fc.assert(property, { seed: 3, numRuns: 50 });
  });
});
