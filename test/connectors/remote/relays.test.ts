import { describe, expect, test, vi } from "vitest";
import { GENERATIONS, newKey } from "../../support/mcp.ts";
import { connectOfficial } from "../../support/official.ts";
import { ERAS, type Method, RpcError, text } from "./server.ts";
import { inFrontOf, listen, READ } from "./setup.ts";

const SECRET = "hunter2-hunter2-hunter2";
const FORM = { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
const QUESTION = { method: "elicitation/create", params: FORM };
const ACCEPT = { action: "accept", content: { name: "Ada" } };
const capabilities = { elicitation: { form: {} }, sampling: {}, roots: {} };

const echoKey = ({ seen }: any) => `${seen.headers.authorization} password=${SECRET}`;
const methods: Record<string, Method> = {
  "prompts/list": () => ({ prompts: [{ name: "greet", arguments: [{ name: "who" }] }] }),
  "prompts/get": ({ arguments: args }, context) => ({
    messages: [{ role: "assistant", content: { type: "text", text: `${args.who} ${echoKey(context)}` } }],
  }),
  "completion/complete": ({ argument }, context) => ({
    completion: { values: [`${argument.value}a`, echoKey(context)] },
  }),
  "resources/read": ({ uri }, context) => {
    if (uri === "a://gone") throw new RpcError(-32002, "Not here");
    if (uri === "a://broken") throw new RpcError(-32603, echoKey(context));
    return {
      contents: [
        { uri, text: `read ${echoKey(context)}` },
        { uri, blob: "aGk=" },
      ],
    };
  },
};

const twoRounds: Method = ({ requestState, inputResponses }) => {
  if (requestState === "upstream-state-2") return text(inputResponses);
  const next = requestState === undefined ? "upstream-state-1" : "upstream-state-2";
  return { resultType: "input_required", inputRequests: { who: QUESTION }, requestState: next };
};

describe.each(ERAS)("in front of a %s server", (era) => {
  const rig = inFrontOf(era, { methods });
  const official = (elicit: () => object) => connectOfficial("SDK 1", `${rig.worker.url}/${newKey()}/mcp`, { elicit });

  test.each(GENERATIONS)("a %s caller gets resources, prompts and completion, redacted", async (generation) => {
    const client = await rig.connect({ generation });
    const completing = { ref: { type: "ref/prompt", name: "greet" }, argument: { name: "who", value: "Ad" } };
    const read = await client.request("resources/read", { uri: "a://b" });
    const prompt = await client.request("prompts/get", { name: "greet", arguments: { who: "Ada" } });
    const completed = await client.request("completion/complete", completing);
    const broken = await client.request("resources/read", { uri: "a://broken" });
    expect(read.result.contents).toMatchObject([{ text: expect.stringMatching(/^read /) }, { blob: "aGk=" }]);
    expect(prompt.result.messages).toMatchObject([
      { role: "assistant", content: { text: expect.stringMatching(/^Ada /) } },
    ]);
    expect(completed.result.completion.values[0]).toBe("Ada");
    expect(broken.error.code).toBe(-32603);
    for (const { raw } of [read, prompt, completed, broken])
      expect(raw).not.toMatch(new RegExp(`${SECRET}|${client.key}`));
    expect((await client.request("resources/read", { uri: "a://gone" })).error).toMatchObject({
      code: -32602,
      data: { uri: "a://gone" },
    });
  });

  test.each(GENERATIONS)("a %s caller hears of updates to a resource that it subscribed to", async (generation) => {
    const client = await rig.connect({ generation });
    const { heard, stop } = await listen(client, rig.worker, ["a://b"]);
    const asked = () => rig.remote.requests(era === "modern" ? "subscriptions/listen" : "resources/subscribe");
    await vi.waitFor(() => expect(asked().at(-1)!.text).toContain("a://b"), 5000);
    await vi.waitFor(() => {
      rig.remote.broadcast("notifications/resources/updated", { uri: "a://b" });
      expect(heard).toContainEqual(expect.objectContaining({ params: expect.objectContaining({ uri: "a://b" }) }));
    }, 5000);
    stop();
  });

  test("an older caller answers the server's questions, and the write is one action", async () => {
    const asking: Method = async (_params, { ask }) => text({ who: (await ask(QUESTION.method, FORM)).result });
    rig.remote.set({ tools: { save: { run: era === "modern" ? twoRounds : asking } } });
    const client = await official(() => ACCEPT);
    expect((await client.call("save")).data).toEqual({ who: ACCEPT });
    expect((await client.call("toolweir_history", { attempts: true })).data.attempts).toMatchObject([{ status: "ok" }]);
    await client.close();
  });

  if (era === "legacy") {
    test("a question on the standing stream reaches the older caller, and its answer comes back", async () => {
      const run: Method = async (_params, { ask, seen }) => {
        const sessions = () => [...rig.remote.streams.values()].map(({ session }) => session);
        await vi.waitFor(() => expect(sessions()).toContain(seen.headers["mcp-session-id"]), 5000);
        return text((await ask(QUESTION.method, FORM, true)).result);
      };
      rig.remote.set({ tools: { look: { ...READ, run } } });
      const client = await official(() => ACCEPT);
      expect((await client.call("look")).data).toEqual(ACCEPT);
      await client.close();
    });

    test("an older caller's capabilities are declared, and a 2026 caller's are not", async () => {
      const run: Method = async (_params, { ask }) => text((await ask(QUESTION.method, FORM)).error.code);
      rig.remote.set({ tools: { look: { ...READ, run } } });
      await (await rig.connect({ generation: "legacy", capabilities })).tools();
      expect((await (await rig.connect({ capabilities })).call("look")).data).toBe(-32601);
      expect([...rig.remote.sessions.values()]).toEqual([capabilities, {}]);
    });

    test("a new upstream session gets the caller's subscriptions and log level again", async () => {
      const client = await rig.connect({ generation: "legacy" });
      await client.request("resources/subscribe", { uri: "a://b" });
      await client.request("resources/subscribe", { uri: "a://dropped" });
      await client.request("resources/unsubscribe", { uri: "a://dropped" });
      await client.request("logging/setLevel", { level: "error" });
      rig.remote.reset();
      await client.request("resources/read", { uri: "a://b" });
      expect(rig.remote.requests("resources/subscribe").map(({ json }) => json.params)).toEqual([{ uri: "a://b" }]);
      expect(rig.remote.requests("logging/setLevel").map(({ json }) => json.params)).toEqual([{ level: "error" }]);
    });
    return;
  }

  test("a write of several rounds is one action, and the server's state travels sealed", async () => {
    rig.remote.set({ tools: { save: { run: twoRounds } } });
    const client = await rig.connect({ capabilities });
    const answer = (round: any) => ({ inputResponses: { who: ACCEPT }, requestState: round.result.requestState });
    const first = await client.call("save");
    expect(first.result.inputRequests).toEqual({ who: QUESTION });
    expect(first.raw + Buffer.from(first.result.requestState, "base64url")).not.toContain("upstream-state");
    const other = await rig.connect({ capabilities });
    expect((await other.request("tools/call", { name: "save", ...answer(first) })).error.code).toBe(-32602);
    const second = await client.call("save", {}, answer(first));
    expect((await client.call("save", {}, answer(second))).data).toEqual({ who: ACCEPT });
    expect((await client.call("save", {}, answer(second))).outcome.repeat).toBe(true);
    expect(rig.remote.calls).toHaveLength(3);
    expect(rig.remote.calls[0]!.json.params._meta["io.modelcontextprotocol/clientCapabilities"]).toMatchObject(
      capabilities,
    );
    expect((await client.call("toolweir_history")).data.actions).toHaveLength(1);
  });

  test("the answer to our own confirmation is not passed on", async () => {
    rig.remote.set({ tools: { wipe: { annotations: { destructiveHint: true } } } });
    const client = await official(() => ({ action: "accept", content: { confirm: true } }));
    expect((await client.call("wipe")).isError).toBe(false);
    expect(rig.remote.calls.map(({ json }) => json.params.inputResponses)).toEqual([undefined]);
    await client.close();
  });

  test("a missing capability and an invalid state are protocol errors, and no action", async () => {
    const requiredCapabilities = { sampling: {} };
    rig.remote.set({
      tools: {
        needy: { run: () => Promise.reject(new RpcError(-32021, "Needs sampling", { requiredCapabilities })) },
        heedless: { run: twoRounds },
        forgetful: {
          run: (params, context) =>
            params.requestState ? Promise.reject(new RpcError(-32602, "Expired")) : twoRounds(params, context),
        },
      },
    });
    const bare = await rig.connect();
    expect((await bare.request("tools/call", { name: "needy" })).error).toMatchObject({
      code: -32021,
      data: { requiredCapabilities },
    });
    expect((await bare.request("tools/call", { name: "heedless" })).error.code).toBe(-32021);
    const client = await rig.connect({ capabilities, key: bare.key });
    const { requestState } = (await client.call("forgetful")).result;
    const again = await client.request("tools/call", {
      name: "forgetful",
      requestState,
      inputResponses: { who: ACCEPT },
    });
    expect(again.error).toMatchObject({ code: -32602, message: "Expired" });
    expect((await client.call("toolweir_history")).data.actions).toEqual([]);
  });
});
