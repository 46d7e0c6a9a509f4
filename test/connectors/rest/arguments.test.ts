import { describe, expect, test } from "vitest";
import { connect, newKey } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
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

const extending = (base: string, fields: object, ...required: string[]) => ({
  allOf: [ref(base), objectOf(fields, { required })],
});
const fleet = {
  Vehicle: objectOf(
    { kind: string, tows: listOf(ref("Vehicle")) },
    { required: ["kind"], discriminator: { propertyName: "kind" } },
  ),
  Lorry: extending(
    "Vehicle",
    { payload: integer, axles: integer, code: { ...string, format: "password" } },
    "payload",
    "axles",
  ),
  Tanker: extending("Lorry", { litres: integer }, "litres"),
  Plot: objectOf(
    { name: string, soil: ref("Soil"), beds: listOf(ref("Soil")), amount: integer },
    { required: ["name", "soil"] },
  ),
  Soil: objectOf({ ph: integer, depth: integer, under: ref("Soil") }, { required: ["ph", "depth"] }),
};
const fleetOperations = {
  "add_vehicle POST /vehicles": body(ref("Vehicle")),
  "add_job POST /jobs": body(
    objectOf({
      config: {},
      note: string,
      steps: { type: "array" },
      map: { type: "object", additionalProperties: true },
      either: { oneOf: [string, objectOf({ id: integer }, { required: ["id"] })] },
      file: { oneOf: [objectOf({ id: integer }), string] },
    }),
  ),
  "get_setting GET /setting": {},
  "set_setting PUT /setting": body(objectOf({ config: {} })),
  "add_plot POST /plots": body(ref("Plot")),
  "edit_plot PATCH /plots": {
    parameters: [parameter("query", "paths", { ...string, format: "google-fieldmask" })],
    ...body(ref("Plot")),
  },
  "edit_wrapped PATCH /wrapped": body(
    objectOf({ plot: ref("Plot"), update_mask: string }, { required: ["update_mask"] }),
  ),
  "edit_whole PATCH /whole": {
    parameters: [parameter("query", "readMask", { ...string, format: "google-fieldmask" })],
    ...body(ref("Plot")),
  },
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
  { openapi: description(url, fleetOperations, { components: { schemas: fleet } }) },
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

async function underRules(...rules: string[]) {
  const key = newKey();
  await setRules(api.worker, key, ...rules);
  return connect(api.worker, { key });
}

describe("a discriminator", () => {
  test("lets through a subtype, repaired, and a value that the description does not list", async () => {
    const lorry = { kind: "Lorry", payload: 1, axles: 2 };
    expect((await api.sent("add_vehicle", { body: { ...lorry, axles: "2" } })).json).toEqual(lorry);
    expect((await api.sent("add_vehicle", { body: { kind: "Tram", axles: "few" } })).json.axles).toBe("few");
  });

  test.for<[object, string]>([
    [{ kind: "Lorry" }, "body.payload is required. body.axles is required."],
    [{ kind: "Tanker", payload: 1, axles: 2 }, "body.litres is required."],
    [{ kind: "Tram", tows: [{ kind: "Lorry", payload: "x", axles: 2 }] }, "body.tows[0].payload must be an integer."],
    [{}, "body.kind is required."],
  ])("holds %j to its subtype", async ([vehicle, message]) => {
    expect((await api.refused("add_vehicle", { body: vehicle })).text).toBe(`ValidationError: ${message}`);
  });

  test("has a subtype's password masked", async () => {
    const client = await connect(api.worker);
    await client.call("add_vehicle", { body: { kind: "Lorry", payload: 1, axles: 2, code: "heron" } });
    const { raw } = await client.call("toolweir_history");
    expect([raw.includes("payload"), raw.includes("heron")]).toEqual([true, false]);
  });
});

describe("JSON text in a field that is published as a string", () => {
  const text = '{"id":3}';

  test.for<[object, object]>([
    [{ config: text }, { config: { id: 3 } }],
    [{ config: " [1]" }, { config: [1] }],
    [{ steps: [text, "a"] }, { steps: [{ id: 3 }, "a"] }],
    [{ map: { a: text } }, { map: { a: { id: 3 } } }],
    [
      { either: text, note: text },
      { either: { id: 3 }, note: text },
    ],
  ])("%j is sent as %j", async ([given, sent]) => {
    expect((await api.sent("add_job", { body: given })).json).toEqual(sent);
  });

  test.for<object>([
    { config: "123" },
    { config: "true" },
    { config: "{not json}" },
    { config: { inner: text } },
    { either: '{"other":1}' },
    { file: text },
    { undeclared: text },
  ])("%j stays as it is", async (given) => {
    expect((await api.sent("add_job", { body: given })).json).toEqual(given);
  });

  test("is read inside a body that is itself text, and keeps its digits", async () => {
    const given = JSON.stringify({ config: '{"id":9007199254740993}' });
    expect((await api.sent("add_job", { body: given })).text).toBe('{"config":{"id":9007199254740993}}');
  });

  test("is put back as text by an undo, where the upstream held it as text", async () => {
    let stored = JSON.stringify({ config: text });
    api.upstream.answer((seen) => {
      if (seen.method === "PUT") stored = seen.text;
      return { headers: { "content-type": "application/json" }, body: stored };
    });
    const { outcome } = await api.call("set_setting", { body: { config: "off" } });
    const undone = await api.call("toolweir_undo", { action: outcome.action, apply: true });
    expect(undone.isError, undone.text).toBe(false);
    expect(JSON.parse(stored)).toEqual({ config: text });
  });

  test("is what the rules judge", async () => {
    const client = await underRules("max(add_job.body.config.id): 5");
    expect((await client.call("add_job", { body: { config: text } })).outcome.status).toBe("ok");
    expect((await client.call("add_job", { body: { config: '{"id":6}' } })).text).toContain("6 is over the limit");
  });
});

describe("a PATCH with a field mask", () => {
  const plot = { soil: { under: { ph: 7 } } };

  test("needs none of the resource's required fields", async () => {
    expect((await api.sent("edit_plot", { paths: "soil.under.ph", body: plot })).json).toEqual(plot);
    expect((await api.sent("edit_wrapped", { body: { plot, update_mask: "soil" } })).json.plot).toEqual(plot);
  });

  test.for<[string, object, string]>([
    ["add_plot", plot, "body.name is required"],
    ["edit_whole", plot, "body.name is required"],
    ["edit_wrapped", { plot }, "body.update_mask is required"],
    ["edit_plot", { beds: [{ ph: 7 }] }, "body.beds[0].depth is required"],
    ["edit_plot", { soil: { ph: "sour" } }, "body.soil.ph must be an integer"],
  ])("%s still refuses %j", async ([tool, given, message]) => {
    expect((await api.refused(tool, { body: given })).text).toContain(message);
  });

  test("cannot clear a limited field by naming it in the mask", async () => {
    const client = await underRules("min(edit_plot.body.amount): 5");
    const endOf = async (paths: string) => (await client.call("edit_plot", { paths, body: plot })).outcome.status;
    expect([await endOf("soil"), await endOf("soil,amount")]).toEqual(["ok", "refused"]);
  });
});
