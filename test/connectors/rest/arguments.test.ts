import { describe, expect, test } from "vitest";
import { body, description, exact, integer, listOf, objectOf, parameter, serve, string } from "./api.ts";

const boolean = { type: "boolean" };
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const tagged = (kind: string, fields: object) =>
  objectOf({ kind: { type: "string", enum: [kind] }, ...fields }, { required: ["kind", ...Object.keys(fields)] });

const schemas = {
  Tree: objectOf(
    {
      id: { ...integer, readOnly: true },
      name: { ...string, maxLength: 8 },
      age: { ...integer, minimum: 1 },
      serial: { ...integer, maximum: Number.MAX_SAFE_INTEGER },
      alive: boolean,
      planted: { ...string, format: "date" },
      code: { ...string, pattern: "^(a+)+$" },
      state: { ...string, enum: ["young", "old"], nullable: true },
      owner: { allOf: [objectOf({ age: integer }, { additionalProperties: false })], nullable: true },
      limit: { anyOf: [integer, { ...string, enum: ["none"] }] },
      label: { oneOf: [integer, string] },
      rings: listOf(objectOf({ width: { type: "number" } })),
      notify: { oneOf: [tagged("email", { to: string }), tagged("sms", { number: integer }), ref("Hook")] },
      probe: {
        oneOf: [
          objectOf({ host: string, port: integer }, { required: ["host", "port"] }),
          objectOf({ host: string }, { required: ["host"] }),
        ],
      },
      pet: ref("Pet"),
    },
    { required: ["id", "name"] },
  ),
  Hook: tagged("hook", { secretPath: { ...string, pattern: "^/" } }),
  Pet: { oneOf: [ref("Cat")] },
  Cat: { allOf: [ref("Pet"), objectOf({ lives: integer })] },
};

const api = serve((url) => [
  {
    openapi: description(
      url,
      {
        "add_tree POST /trees": body(ref("Tree")),
        "find_trees GET /trees": {
          parameters: [
            parameter("query", "per_page", integer),
            parameter("query", "alive", boolean),
            parameter("query", "text"),
            parameter("query", "sessionId"),
          ],
        },
      },
      { components: { schemas } },
    ),
    operations: { "POST /trees": { repeatable: true } },
  },
]);

const tree = (fields: object) => ({ body: { name: "Oak", ...fields } });

describe("valid arguments are sent unchanged", () => {
  test.for<[string, object]>([
    ["without a required field that is read-only", {}],
    ["null beside an enum or allOf", { state: null, owner: null }],
    ["a value that fits two branches of a oneOf", { probe: { host: "a", port: 1 } }],
    ["text that looks like JSON where text is allowed", { name: "[1]", label: "5" }],
    ["a subtype that lists its own union", { pet: { lives: 9 } }],
    ["a format, which is left to the upstream", { planted: "last spring" }],
    ["a field that the description leaves out", { colour: "green" }],
  ])("%s", async ([, fields]) => {
    expect((await api.sent("add_tree", tree(fields))).json).toEqual(tree(fields).body);
  });
});

describe("repairs", () => {
  test.for<[object, object]>([
    [
      { age: "7", alive: "false" },
      { age: 7, alive: false },
    ],
    [{ rings: '[{"width":"0.5"}]' }, { rings: [{ width: 0.5 }] }],
    [{ owner: '{"age":3}' }, { owner: { age: 3 } }],
    [{ limit: "5" }, { limit: 5 }],
    [{ notify: '{"kind":"sms","number":"12"}' }, { notify: { kind: "sms", number: 12 } }],
    [
      { age: "7", label: "5" },
      { age: 7, label: "5" },
    ],
  ])("%j becomes %j", async ([given, sent]) => {
    expect((await api.sent("add_tree", tree(given))).json).toEqual(tree(sent).body);
  });

  test.for<object>([
    { age: "" },
    { age: "0x10" },
    { age: "007" },
    { age: "1.5" },
    { age: "1e999" },
    { age: '"7"' },
    { age: true },
    { alive: "yes" },
    { alive: 1 },
    { name: 5 },
    { rings: { width: 1 } },
    { owner: `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}` },
  ])("are not guesses: case %#", async (fields) => {
    await api.refused("add_tree", tree(fields));
  });

  test("null for an optional argument means that it is absent", async () => {
    expect((await api.sent("find_trees", { per_page: null, alive: "true" })).url).toBe("/trees?alive=true");
  });

  test("what a client adds is dropped, unless the tool declares it", async () => {
    const extras = { toolCallId: "c1", action: "sendMessage", chatInput: "hi", sessionId: "s1" };
    expect((await api.sent("find_trees", extras)).url).toBe("/trees?sessionId=s1");
    await api.refused("find_trees", { action: "delete" });
  });
});

describe("a refusal says what to change", () => {
  test.for<[object, string]>([
    [{ name: undefined }, "body.name is required."],
    [{ age: 0, name: "far too long" }, "body.name must have a length of at most 8. body.age must be at least 1."],
    [{ serial: exact("9007199254740993") }, "body.serial must be at most 9007199254740991."],
    [{ rings: [{}, { width: "wide" }] }, "body.rings[1].width must be a number."],
    [{ limit: "all" }, 'body.limit must be an integer, or "none".'],
    [{ owner: { aeg: 1, ages: 1 } }, "body.owner.ages is not a known field. Did you mean age?"],
    [{ notify: { kind: "fax" } }, 'body.notify.kind must be one of "email", "sms", "hook".'],
    [{ notify: {} }, 'body.notify.kind must be one of "email", "sms", "hook".'],
    [{ probe: { port: "1" } }, "body.probe.host is required."],
    [{ code: `${"a".repeat(200)}!` }, "body.code must match the pattern ^(a+)+$."],
  ])("%j", async ([fields, message]) => {
    expect((await api.refused("add_tree", tree(fields))).text).toContain(message);
  });

  test("for a union, only the branch that its tag picks, with that branch's full schema", async () => {
    const { text, notes } = await api.refused("add_tree", tree({ notify: { kind: "hook", secretPath: "hunter2" } }));
    expect(text).toBe("ValidationError: body.notify.secretPath must match the pattern ^/.");
    expect(JSON.parse(/^Schema of body.notify: (.*)$/m.exec(notes)![1]!)).toEqual(schemas.Hook);
  });

  test("for an unknown argument, the nearest real one", async () => {
    expect((await api.refused("find_trees", { perPage: 1 })).text).toContain("Did you mean per_page?");
    expect((await api.refused("find_trees", { zzz: 1 })).text).toContain("It takes per_page, alive, text, sessionId.");
    const misplaced = await api.refused("add_tree", { name: "Oak" });
    expect(misplaced.text).toContain("name is not an argument of this tool. It belongs inside body.");
    expect(misplaced.notes).toContain("Schema of body: ");
  });

  test("briefly, and without quoting any value", async () => {
    const values = { name: "hunter2 hunter2", state: "hunter2", code: "hunter2", age: -424242 };
    const { raw } = await api.refused("add_tree", tree({ ...values, rings: Array(5000).fill("hunter2") }));
    expect(raw).not.toMatch(/hunter2|424242/);
    expect(raw.length).toBeLessThan(6000);
  });
});
