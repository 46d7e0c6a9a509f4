import { spawn } from "node:child_process";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { scratchFolders, startDev } from "../../cli/run.ts";
import { newKey } from "../../support/mcp.ts";
import { connectOfficial, SDKS } from "../../support/official.ts";
import { ROOT } from "../../support/worker.ts";

const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const scratch = scratchFolders();
let everything: ReturnType<typeof spawn>;
let dev: Awaited<ReturnType<typeof startDev>>;

beforeAll(async () => {
  const args = ["--import", join(import.meta.dirname, "loopback-only.mjs"), EVERYTHING, "streamableHttp"];
  everything = spawn(process.execPath, args, {
    env: { DB_PASSWORD: "hunter2-hunter2" },
    stdio: ["ignore", "pipe", "ignore"],
  });
  let printed = "";
  everything.stdout!.on("data", (chunk) => (printed += chunk));
  const [, address] = await vi.waitUntil(() => /bound to (127\.0\.0\.1:\d+)\n/.exec(printed), 60_000);
  dev = await startDev(["--mcp", `http://${address}/mcp`], { cwd: scratch.folder() });
});
afterAll(async () => {
  everything?.kill();
  await dev?.stop();
  scratch.remove();
});

describe.each(SDKS)("server-everything through `dev --mcp`, with %s", (sdk) => {
  let official: Awaited<ReturnType<typeof connectOfficial>>;
  let names: string[];
  const isOlder = sdk === "SDK 1";
  const elicit = () => ({ action: "accept", content: { name: "Ada" } });
  const types = async (name: string, args?: object) =>
    (await official.call(name, args)).result.content.map(({ type }: any) => type);

  beforeAll(async () => {
    official = await connectOfficial(sdk, `${dev.url}/${newKey()}/mcp`, { elicit });
    names = (await official.client.listTools()).tools.map(({ name }: any) => name);
  });
  afterAll(() => official.close());

  test("calls tools of every kind of content", async () => {
    expect((await official.call("echo", { message: "hi" })).text).toBe("Echo: hi");
    expect((await official.call("get-sum", { a: 1, b: "x" })).outcome.code).toBe("invalid_arguments");
    expect(await types("get-tiny-image")).toContain("image");
    expect(await types("get-resource-links", { count: 2 })).toContain("resource_link");
    expect(await types("get-resource-reference")).toContain("resource");
    const weather = await official.call("get-structured-content", { location: "Chicago" });
    expect(weather.result.structuredContent).toHaveProperty("temperature");
    expect((await official.call("get-env")).data).toEqual({ DB_PASSWORD: "****" });
  });

  test("reports progress", async () => {
    const onprogress = vi.fn();
    const params = { name: "trigger-long-running-operation", arguments: { duration: 0.6, steps: 3 } };
    await official.client.callTool(params, ...(isOlder ? [undefined] : []), { onprogress });
    expect(onprogress.mock.calls.slice(0, 2).map(([{ progress }]) => progress)).toEqual([1, 2]);
  });

  test("relays resources, prompts and completion", async () => {
    const { client } = official;
    const { resources } = await client.listResources();
    expect((await client.readResource({ uri: resources[0].uri })).contents[0].text).toBeTruthy();
    expect((await client.listResourceTemplates()).resourceTemplates).not.toEqual([]);
    expect((await client.listPrompts()).prompts.map(({ name }: any) => name)).toContain("args-prompt");
    const prompt = await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
    expect(prompt.messages[0].content.text).toContain("Oslo");
    const ref = { type: "ref/prompt", name: "completable-prompt" };
    const { completion } = await client.complete({ ref, argument: { name: "department", value: "Eng" } });
    expect(completion.values).toEqual(["Engineering"]);
  });

  test("relays a subscription's updates", async () => {
    const { client } = official;
    const heard = vi.fn();
    client.fallbackNotificationHandler = async ({ method, params }: any) => heard(method, params?.uri);
    const { uri } = (await client.listResources()).resources[0];
    await (isOlder ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
    await official.call("toggle-subscriber-updates");
    await vi.waitFor(() => expect(heard).toHaveBeenCalledWith("notifications/resources/updated", uri), 15_000);
  });

  test(isOlder ? "relays elicitation" : "is offered no tool that needs input", async () => {
    expect(names.includes("trigger-elicitation-request")).toBe(isOlder);
    if (isOlder) expect((await official.call("trigger-elicitation-request")).raw).toContain("Ada");
  });

  test("follows a task to its result", async () => {
    const { task } = (await official.call("simulate-research-query", { topic: "weirs" })).outcome;
    const result = async () => {
      const called = await official.call("toolweir_task", { id: task });
      return called.outcome.status !== "pending" && called;
    };
    const ended = await vi.waitUntil(result, { timeout: 30_000, interval: 500 });
    expect(ended).toMatchObject({ isError: false, text: expect.stringContaining("weirs") });
  });
});
