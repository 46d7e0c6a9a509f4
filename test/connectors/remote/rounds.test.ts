import { describe, expect, test } from "vitest";
import type { Called, McpClient } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import { type Method, text } from "./server.ts";
import { inFrontOf } from "./setup.ts";

const QUESTION = {
  method: "elicitation/create",
  params: { message: "Sure?", requestedSchema: { type: "object", properties: {} } },
};
const ACCEPT = { action: "accept", content: {} };
const asksFirst: Method = ({ inputResponses, requestState }) =>
  requestState
    ? text(inputResponses)
    : { resultType: "input_required", inputRequests: { go: QUESTION }, requestState: "asked" };
const inputSchema = {
  type: "object",
  properties: { api_token: { type: "string" }, title: { type: "string" } },
  required: ["api_token"],
};

const rig = inFrontOf(
  "modern",
  {
    tools: {
      pay: { run: asksFirst },
      pause: { run: asksFirst },
      resume: {},
      link: { inputSchema },
      relink: { inputSchema },
      unnamed: { inputSchema },
    },
  },
  {
    idempotencyHeader: "Idempotency-Key",
    operations: {
      pause: { undo: { tool: "resume" } },
      link: { arguments: { api_token: "api_token" } },
      relink: { arguments: { service_token: "api_token" } },
    },
  },
);

const asking = () => rig.connect({ capabilities: { elicitation: {} } });
const answer = (client: McpClient, name: string, { result }: Called, inputResponses: object) =>
  client.call(name, {}, { requestState: result.requestState, inputResponses });

describe("the later round of a write", () => {
  test("carries the first round's idempotency key", async () => {
    const client = await asking();
    await answer(client, "pay", await client.call("pay"), { go: ACCEPT });
    const [first, second] = rig.remote.calls.map(({ headers }) => headers["idempotency-key"]);
    expect([first, second]).toEqual([expect.stringMatching(/^[\da-f-]{36}$/), first]);
  });

  test.each([
    ["pay", "It cannot be undone: this tool has no reversal.", "refused"],
    ["pause", "toolweir_undo shows how it can be reversed.", "ok"],
  ])("of %s says what is true of its undo", async (name, note, status) => {
    const client = await asking();
    const { notes, outcome } = await answer(client, name, await client.call(name), { go: ACCEPT });
    expect(notes).toContain(note);
    expect((await client.call("toolweir_undo", { action: outcome.action, apply: true })).outcome.status).toBe(status);
  });

  test("is confirmed when a rule has been added since the first, and still delivers its answers", async () => {
    const client = await asking();
    const first = await client.call("pay");
    await setRules(rig.worker, client.key, "confirm_operations: pay");
    const asked = await answer(client, "pay", first, { go: ACCEPT });
    expect([Object.keys(asked.result.inputRequests), rig.remote.calls.length]).toEqual([["confirm"], 1]);
    expect((await answer(client, "pay", asked, { confirm: ACCEPT })).data).toEqual({ go: ACCEPT });
  });
});

describe("a tool's own api_token", () => {
  const SECRET = "another-services-token-1234";

  test.each([
    ["link", "api_token"],
    ["relink", "service_token"],
  ])("is an argument of %s where the operator names it, and stays out of the history", async (tool, name) => {
    const client = await rig.connect();
    const listed = (await client.tools()).find((each) => each.name === tool).inputSchema;
    expect([Object.keys(listed.properties), listed.required]).toEqual([["title", name, "_idempotency_key"], [name]]);
    expect((await client.call(tool, { [name]: SECRET })).raw).not.toContain(SECRET);
    expect(rig.remote.calls.map(({ json }) => json.params.arguments)).toEqual([{ api_token: SECRET }]);
    expect((await client.call("toolweir_history")).raw).not.toContain(SECRET);
  });

  test("is refused when it is the caller's own key", async () => {
    const client = await rig.connect();
    const { text } = await client.call("link", { api_token: client.key });
    expect([text, rig.remote.calls]).toEqual([expect.stringContaining("holds this connection's key"), []]);
  });

  test("is refused anywhere else", async () => {
    const client = await rig.connect();
    for (const tool of ["unnamed", "relink"])
      expect((await client.call(tool, { api_token: SECRET })).outcome.code).toBe("invalid_arguments");
    expect(rig.remote.calls).toEqual([]);
  });
});
