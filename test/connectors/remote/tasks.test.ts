import { beforeEach, describe, expect, test } from "vitest";
import { GENERATIONS, type McpClient } from "../../support/mcp.ts";
import { connectOfficial } from "../../support/official.ts";
import { setRules } from "../../support/shop.ts";
import { ERAS, type Method, RpcError, text } from "./server.ts";
import { inFrontOf, READ } from "./setup.ts";

const EXTENSION = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const QUESTION = {
  method: "elicitation/create",
  params: { message: "Go on?", requestedSchema: { type: "object", properties: {} } },
};
const ACCEPT = { action: "accept", content: {} };

describe.each(ERAS)("a task at a %s server", (era) => {
  let state: { status: string; [field: string]: unknown } | undefined;
  const fields = () => {
    if (!state) throw new RpcError(-32602, "Task not found");
    return { taskId: "upstream-id", createdAt: new Date().toISOString(), ...state };
  };
  const start: Method = (params, { capabilities }) => {
    if (era === "modern") return capabilities.extensions ? { resultType: "task", ...fields() } : text("No extension");
    return params.task ? { task: fields() } : text("Not asked for as a task");
  };
  const rig = inFrontOf(era, {
    capabilities: era === "modern" ? EXTENSION : { tasks: { cancel: {}, requests: { tools: { call: {} } } } },
    tools: {
      look: READ,
      build: { run: start, execution: { taskSupport: "required" }, outputSchema: { type: "object" } },
    },
    methods: {
      "tasks/get": () => ({ ...fields(), ...(era === "legacy" && { result: undefined }) }),
      "tasks/result": async (_params, { ask }) =>
        state?.status === "input_required" ? text((await ask(QUESTION.method, QUESTION.params)).result) : state?.result,
      "tasks/cancel": () => {
        state = { status: "cancelled" };
        return era === "modern" ? {} : fields();
      },
      "tasks/update": ({ inputResponses }) => {
        state = { status: "completed", result: text(inputResponses.go) };
        return {};
      },
    },
  });
  beforeEach(() => {
    state = { status: "working" };
  });
  const actions = async (client: McpClient) => (await client.call("toolweir_history")).data.actions;
  const started = async (client: McpClient): Promise<string> => (await client.call("build")).outcome.task;

  test.each(GENERATIONS)(
    "returns at once to a %s caller, is announced once, and then is an action",
    async (generation) => {
      const client = await rig.connect({ generation });
      const first = await client.call("build");
      const id = first.outcome.task;
      expect(first).toMatchObject({
        isError: false,
        outcome: { status: "pending" },
        notes: expect.stringContaining(id),
      });
      expect(first.raw).not.toContain("upstream-id");
      expect(rig.remote.requests("tasks/get")).toEqual([]);
      expect((await client.call("build")).outcome).toMatchObject({ task: id, repeat: true });
      expect((await client.call("toolweir_task")).data.tasks).toMatchObject([{ id, tool: "build" }]);
      expect((await client.call("toolweir_task", { id })).outcome.status).toBe("pending");
      expect(await actions(client)).toEqual([]);

      state = { status: "completed", result: text(`built with ${client.key}`) };
      const later = await Promise.all([1, 2, 3, 4].map(() => client.call("look")));
      expect(later.filter(({ notes }) => notes.includes(`Task ${id} (build) has completed`))).toHaveLength(1);
      const polls = rig.remote.requests("tasks/get").length;
      expect((await client.call("look")).notes).toBe("");
      const result = await client.call("toolweir_task", { id });
      expect(result).toMatchObject({ isError: false, text: expect.stringMatching(/^built with key\*{4}/) });
      expect(await actions(client)).toMatchObject([{ tool: "build", status: "ok", id: result.outcome.action }]);
      expect(rig.remote.requests("tasks/get")).toHaveLength(polls);
    },
  );

  test("is polled with the server's latest cookie", async () => {
    rig.remote.set({
      intercept: ({ json }, response) =>
        void response.setHeader("set-cookie", json?.method === "tools/call" ? `lb=${json.params.name}` : []),
    });
    const client = await rig.connect();
    const id = await started(client);
    await client.call("toolweir_task", { id });
    expect(rig.remote.requests("tasks/get")[0]!.headers.cookie).toBe("lb=build");
    await client.call("look");
    await client.call("toolweir_task", { id });
    expect(rig.remote.requests("tasks/get").at(-1)!.headers.cookie).toBe("lb=look");
  });

  test("of a tool with an alias is cancelled only as a rule on its former name allows", async () => {
    rig.remote.set({ tools: { "app.build": { run: start, execution: { taskSupport: "required" } } } });
    const client = await rig.connect();
    const id = (await client.call("app_build")).outcome.task;
    await setRules(rig.worker, client.key, "blocked_operations: app.build");
    expect((await client.call("toolweir_task", { id, cancel: true })).outcome.code).toBe("policy");
    expect(rig.remote.requests("tasks/cancel")).toEqual([]);
  });

  test.each([
    {
      status: "failed",
      error: { code: -32603, message: "Out of disk" },
      result: { ...text("Out of disk"), isError: true },
    },
    { status: "completed", result: { ...text("Out of disk"), isError: true } },
  ])("that ends as $status with an error is no action", async (end) => {
    const client = await rig.connect();
    const id = await started(client);
    state = end;
    expect((await client.call("look")).notes).toContain("has failed");
    expect(await client.call("toolweir_task", { id })).toMatchObject({
      isError: true,
      text: expect.stringContaining("Out of disk"),
    });
    expect(await actions(client)).toEqual([]);
  });

  test("whose result is more bytes than a row holds still ends, and says so", async () => {
    const client = await rig.connect();
    const id = await started(client);
    state = { status: "completed", result: { ...text("Built"), structuredContent: { log: "語".repeat(800_000) } } };
    const result = await client.call("toolweir_task", { id });
    expect([result.isError, result.text, result.notes]).toEqual([false, "Built", expect.stringContaining("too large")]);
    expect(await actions(client)).toMatchObject([{ tool: "build", status: "ok" }]);
  });

  test("can be cancelled by its tenant, but not by a read-only connection or another tenant", async () => {
    const client = await rig.connect();
    const id = await started(client);
    const reader = await rig.connect({ key: client.key, headers: { "x-mcp-readonly": "true" } });
    expect((await reader.call("toolweir_task", { id, cancel: true })).outcome.code).toBe("policy");
    expect((await (await rig.connect()).call("toolweir_task", { id, cancel: true })).text).toContain(
      "There is no task",
    );
    expect(rig.remote.requests("tasks/cancel")).toEqual([]);
    expect((await client.call("toolweir_task", { id, cancel: true })).data.status).toBe("cancelled");
    expect(rig.remote.requests("tasks/cancel")[0]!.json.params.taskId).toBe("upstream-id");
    expect(await actions(client)).toEqual([]);
  });

  test("survives a restart, an outage and the end of the session that began it", async () => {
    const first = await rig.connect({ generation: "legacy" });
    const id = await started(first);
    await fetch(`${rig.worker.url}/mcp`, { method: "DELETE", headers: first.headers });
    await rig.worker.restart();
    const client = await rig.connect({ key: first.key });
    rig.remote.set({ intercept: () => ({ status: 503 }) });
    expect((await client.call("toolweir_task", { id })).data.message).toContain("could not be read");
    rig.remote.set({ intercept: undefined });
    state = { status: "completed", result: text("built") };
    expect((await client.call("toolweir_task", { id })).text).toBe("built");
  });

  test("that the server forgets has failed, and its write is not sent again", async () => {
    const client = await rig.connect();
    const id = await started(client);
    if (era === "modern") state = undefined;
    rig.remote.sessions.clear();
    expect((await client.call("look")).notes).toContain("whether it did its work is unknown");
    expect(await client.call("toolweir_task", { id })).toMatchObject({
      isError: true,
      text: expect.stringContaining("no longer knows"),
    });
    expect((await client.call("build")).outcome.code).toBe("conflict");
  });

  test("is a task to a client with the extension, and to no other", async () => {
    const client = await rig.connect({ capabilities: EXTENSION });
    expect((await client.tools()).find(({ name }) => name === "build")).not.toHaveProperty("outputSchema");
    const { resultType, taskId } = (await client.call("build")).result;
    expect(resultType).toBe("task");
    const get = async (id: string) => (await client.request("tasks/get", { taskId: id })).result;
    expect(await get(taskId)).toMatchObject({ taskId, status: "working" });
    expect((await (await rig.connect({ key: client.key })).request("tasks/get", { taskId })).error.code).toBe(-32021);
    expect((await (await rig.connect({ capabilities: EXTENSION })).request("tasks/get", { taskId })).error.code).toBe(
      -32602,
    );
    state = { status: "completed", result: text("built") };
    expect(await get(taskId)).toMatchObject({ status: "completed", result: { content: [{ text: "built" }, {}] } });
    expect((await client.call("look")).notes).toBe("");

    state = { status: "working" };
    const second = (await client.call("build", { n: 2 })).result.taskId;
    await client.request("tasks/cancel", { taskId: second });
    expect((await get(second)).status).toBe("cancelled");
  });

  test("that needs input says so once, and takes it through toolweir_task", async () => {
    const client = await connectOfficial("SDK 1", `${rig.worker.url}/key-for-input-0123456789/mcp`, {
      elicit: () => ACCEPT,
    });
    const id = (await client.call("build")).outcome.task;
    state = { status: "input_required", inputRequests: { go: QUESTION } };
    expect((await client.call("look")).notes).toContain("waiting for input");
    expect((await client.call("look")).notes).toBe("");
    expect((await client.call("toolweir_task", { id })).data).toEqual(ACCEPT);
    await client.close();
  });

  if (era === "legacy")
    test.each([
      ["max_writes_per_hour: 2", 202, ""],
      ["read_only: true", 403, "Writes are turned off"],
      ["blocked_operations: build", 403, "build is blocked"],
      ["confirm_operations: toolweir_task", 403, "This needs confirmation"],
    ])("is answered outside any call, under %s, with a %i", async (rule, status, why) => {
      const client = await rig.connect({ generation: "legacy" });
      const bystander = await rig.connect({ generation: "legacy", key: client.key });
      await bystander.call("look");
      for (const n of [1, 2]) await client.call("build", { n });
      await setRules(rig.worker, client.key, rule);
      const body = JSON.stringify({ jsonrpc: "2.0", id: 'upstream:["up","question"]', result: ACCEPT });
      const respond = ({ headers }: McpClient) => fetch(`${rig.worker.url}/mcp`, { method: "POST", headers, body });
      const delivered = () => rig.remote.seen.filter(({ json }) => json?.id === "question").length;
      const response = await respond(client);
      expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(why)]);
      expect(delivered()).toBe(status === 202 ? 1 : 0);
      // No task lives in the other client's upstream session, so its answer cannot be for one.
      expect((await respond(bystander)).status).toBe(202);
      expect(delivered()).toBe(status === 202 ? 2 : 1);
    });

  if (era === "modern")
    test("takes input through tasks/update", async () => {
      const client = await rig.connect({ capabilities: { ...EXTENSION, elicitation: {} } });
      const { taskId } = (await client.call("build")).result;
      state = { status: "input_required", inputRequests: { go: QUESTION } };
      expect((await client.request("tasks/get", { taskId })).result.inputRequests).toEqual({ go: QUESTION });
      await client.request("tasks/update", { taskId, inputResponses: { go: ACCEPT } });
      expect(JSON.parse((await client.request("tasks/get", { taskId })).result.result.content[0].text)).toEqual(ACCEPT);
    });
});
