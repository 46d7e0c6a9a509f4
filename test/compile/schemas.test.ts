import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { publishSchema } from "../../src/lib/schema/publish.ts";
import { api, build, content, folder, object, publishingFaults, ref, text, withBody } from "./support.ts";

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
  Scoped: {
    $id: "https://example.test/scoped/root",
    ...object({ a: { $ref: "#/$defs/size" }, b: { $ref: "label" }, c: ref("Anchored"), d: { $ref: "#here" } }),
    $defs: { size: integer, label: { $id: "label", ...text }, flag: { $anchor: "here", type: "boolean" } },
  },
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
    ["references under an $id", ref("Scoped"), [{ a: 1, b: "x", c: 1, d: true }], [{ a: "x" }, { b: 1 }, { d: 1 }]],
    ["quoted numbers", { ...integer, maximum: "5000", exclusiveMinimum: "0", multipleOf: "2" }, [5000], [5002, 0, 3]],
    ["quoted flags", { ...integer, minimum: "1", exclusiveMinimum: "true", nullable: "true" }, [2, null], [1]],
    [
      "quoted counts",
      { type: "array", maxItems: "2", minItems: "", uniqueItems: "true" },
      [[]],
      [
        [1, 1],
        [1, 2, 3],
      ],
    ],
    ["a quoted readOnly", object({ a: { readOnly: "true" }, b: { readOnly: "false" } }, "a", "b"), [{ b: 1 }], [{}]],
    ["a quoted enum of numbers", { ...integer, enum: ["1", "2"] }, [1], [3]],
    [
      "unevaluatedProperties",
      {
        allOf: [object({ a: text })],
        oneOf: [object({ b: text }, "b"), object({ c: text })],
        unevaluatedProperties: false,
      },
      [{ a: "x", b: "x" }],
      [{ z: 1 }, { b: 1 }],
    ],
    [
      "unevaluatedProperties with dependentSchemas",
      { ...object({ a: text }), dependentSchemas: { a: object({ b: text }) }, unevaluatedProperties: false },
      [{ a: "x", b: "x" }],
      [{ b: "x" }],
    ],
    [
      "unevaluatedProperties over an open part",
      { allOf: [{ ...object({ a: text }), additionalProperties: true }], unevaluatedProperties: false },
      [{ z: 1 }],
      [{ a: 1 }],
    ],
    ["unevaluatedItems", { type: "array", prefixItems: [text], unevaluatedItems: integer }, [["a", 1]], [["a", "b"]]],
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
    const anyJson = { type: "string", description: "Any JSON value. Write an object or a list as JSON text." };
    expect((await publishedBody(object(fields))).properties).toEqual({
      any: anyJson,
      list: { type: "array", items: anyJson },
      either: { type: "string", description: "May also be: integer." },
      maybe: { type: "integer", exclusiveMinimum: 0 },
      cleared: object({ name: text }, "name"),
      day: { type: "string", description: "When. Format: date." },
      level: { type: "integer", description: "One of: 1, 2." },
    });
  });

  it("lists each value of an enum once", async () => {
    const fields = {
      fruit: { ...text, enum: ["pear", "plum", "pear", null, null], nullable: true },
      merged: { allOf: [{ enum: ["a", "a", "b"] }, { enum: ["b", "a", "a"] }] },
      coded: { ...text, enum: [1, "1"] },
      pair: {
        enum: [
          { a: 1, b: 2 },
          { b: 2, a: 1 },
        ],
      },
    };
    expect((await publishedBody(object(fields))).properties).toEqual({
      fruit: { ...text, enum: ["pear", "plum"] },
      merged: { ...text, enum: ["a", "b"] },
      coded: { ...text, enum: ["1"] },
      pair: { type: "object", description: 'One of: {"a":1,"b":2}.' },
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

describe("a discriminator", () => {
  const base = (discriminator: unknown, kind: object = text, more: object = {}) => ({
    ...object({ kind, name: text }, "kind"),
    discriminator,
    ...more,
  });
  const sub = (parent: object, field: string, more: object = {}) => ({
    allOf: [parent, object({ [field]: integer }, field)],
    ...more,
  });
  const byKind = { propertyName: "kind" };
  const mapped = { ...byKind, mapping: { hgv: "#/components/schemas/Lorry", truck: "Lorry", gone: "#/nowhere" } };
  const subtypes = { Lorry: sub(ref("Vehicle"), "payload"), Car: sub(ref("Vehicle"), "seats") };
  const oneOf = [ref("Lorry"), ref("Car")];
  const alone = (kind: object) => object({ kind, payload: integer }, "payload");

  it.each<[string, object, string[]]>([
    ["implicit names", { Vehicle: base(byKind) }, ["Lorry", "Car"]],
    ["a mapping", { Vehicle: base(mapped) }, ["hgv", "truck", "Car"]],
    [
      "Swagger's form",
      { Vehicle: base("kind"), Lorry: { ...subtypes.Lorry, "x-ms-discriminator-value": "hgv" } },
      ["hgv", "Car"],
    ],
    [
      "x-discriminator-value",
      { Vehicle: base("kind"), Lorry: { ...subtypes.Lorry, "x-discriminator-value": "hgv" } },
      ["hgv", "Car"],
    ],
    [
      "the base's enum",
      { Vehicle: base(byKind, { ...text, enum: ["lorry", "car", "tram"] }) },
      ["lorry", "car", "tram"],
    ],
    ["a closed base", { Vehicle: base(byKind, text, { additionalProperties: false }) }, ["Lorry", "Car"]],
    [
      "a subtype's own value",
      { Vehicle: base(byKind), Lorry: { allOf: [ref("Vehicle"), alone({ const: "hgv" })] } },
      ["hgv", "Car"],
    ],
    ["a base with a oneOf", { Vehicle: base(mapped, text, { oneOf }) }, ["hgv", "truck", "Car"]],
    [
      "a oneOf of unrelated schemas",
      {
        Vehicle: { oneOf, discriminator: byKind },
        Lorry: alone({ anyOf: [{ const: "hgv" }, { type: "null" }] }),
        Car: object({ kind: text, seats: integer }, "seats"),
      },
      ["hgv", "Car"],
    ],
  ])("is published and enforced with %s", async (_what, schemas, values) => {
    const tool = await withBody(ref("Vehicle"), { ...subtypes, ...schemas });
    const { properties, description } = tool.published.properties.body;
    expect(publishingFaults(tool.published)).toEqual([]);
    expect(properties).toMatchObject({ kind: { enum: values }, payload: integer, seats: integer });
    expect(description).toContain(`Needed for each kind: ${values[0]}: payload;`);
    const kind = values[0];
    expect(
      [
        { kind, payload: 1 },
        { kind, seats: 1 },
      ].map(tool.takes),
    ).toEqual([true, false]);
    expect(tool.takes({ kind: "tram", ...(!JSON.stringify(schemas).includes("additionalProp") && { seats: 1 }) })).toBe(
      true,
    );
  });

  it("offers a middle type its own subtypes, and says which fields are whose", async () => {
    const Tanker = { allOf: [ref("Lorry"), object({ litres: integer })] };
    const schemas = { Vehicle: base(byKind), ...subtypes, Tanker };
    const { lorry, car } = (await withBody(object({ lorry: ref("Lorry"), car: ref("Car") }), schemas)).published
      .properties.body.properties;
    expect([lorry.properties.kind.enum, car.properties.kind.enum]).toEqual([["Tanker", "Lorry"], ["Car"]]);
    expect(lorry.description).toBe("Optional for each kind: Tanker: litres.");
  });

  it("may name the schema that holds it", async () => {
    const Box = object({ size: integer, inner: base({ ...byKind, mapping: { box: "Box" } }) });
    const { takes } = await withBody(ref("Box"), { Box });
    expect([1, "x"].map((size) => takes({ inner: { kind: "box", inner: { kind: "box", size } } }))).toEqual([
      true,
      false,
    ]);
  });

  it("keeps a closed base closed", async () => {
    const { takes } = await withBody(ref("Vehicle"), {
      Vehicle: base(byKind, text, { additionalProperties: false }),
      ...subtypes,
    });
    expect(
      [
        { kind: "Car", seats: 1 },
        { kind: "Car", seats: 1, payload: 1 },
      ].map(takes),
    ).toEqual([true, false]);
  });

  it("follows a mapping to a file, and survives a subtype that is broken or missing", async () => {
    const vehicle = { $ref: "./vehicle.json" };
    const dir = folder({
      "api.json": api({ "/vehicles": { post: { requestBody: content({ $ref: "models/vehicle.json" }) } } }),
      "models/vehicle.json": base({ ...byKind, mapping: { hgv: "lorry.json", van: "./van.json", bus: "./bus.json" } }),
      "models/lorry.json": sub(vehicle, "payload"),
      "models/van.json": { allOf: [vehicle, object({ door: object({ lock: { $ref: "./lock.json" } }) })] },
    });
    const { published, accepts } = (await build("api.json", {}, dir)).tool();
    expect(published.properties.body.properties).toMatchObject({ kind: { enum: ["hgv", "van"] }, payload: integer });
    expect(["hgv", "van", "bus"].map((kind) => accepts({ body: { kind } }))).toEqual([false, true, true]);
  });

  it("stays small with a thousand subtypes, and with a long chain of them", async () => {
    const many = (parentOf: (n: number) => string, length: number) => ({
      T0: base(byKind),
      ...Object.fromEntries(Array.from({ length }, (_, n) => [`T${n + 1}`, sub(ref(parentOf(n)), `field${n + 1}`)])),
    });
    const wide = await withBody(
      ref("T0"),
      many(() => "T0", 1000),
    );
    expect(Object.keys(wide.published.properties.body.properties)).toEqual(["kind", "name"]);
    expect([wide.takes({ kind: "T999", field999: 1 }), wide.takes({ kind: "T999" })]).toEqual([true, false]);
    const deep = await withBody(
      ref("T0"),
      many((n) => `T${n}`, 300),
    );
    expect(deep.published.properties.body.properties.kind.enum).toHaveLength(8);
  });
});
