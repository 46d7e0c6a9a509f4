import { describe, expect, test } from "vitest";
import { text } from "../connectors/remote/server.ts";
import { hear, inFrontOf, READ } from "../connectors/remote/setup.ts";
import { useShop } from "../support/fixture.ts";
import { called, connect, GENERATIONS, messagesOf } from "../support/mcp.ts";
import { gate, shopConfig } from "../support/shop.ts";

// A call reaches the SDK when it is not plain, or when it turns out to need more than a final result. The client must
// not be able to tell.

const ASKABLE = { generation: "legacy", capabilities: { elicitation: {} } } as const;
const YES = { action: "accept", content: { confirm: true } };

describe("in front of a REST API", () => {
  const ORIGIN = "https://app.shop.example";
  const prompts = [{ name: "greet", description: "Greets.", text: () => "Hello." }];
  const shop = useShop((url) => ({ config: shopConfig(url, { prompts }, { origins: [ORIGIN] }) }));
  /** The SDK ignores a param that it does not know, and the dispatcher leaves such a call to it. */
  const NOT_PLAIN = { name: "get_me", extra: true };
  const remove = (id: string) => ({
    id: 7,
    method: "tools/call",
    params: { name: "delete_campaign", arguments: { id } },
  });
  const deleted = () => shop.upstream.seen.filter(({ method }) => method === "DELETE").map(({ url }) => url);

  test("two calls under one id each ask their own question, and each gets its own result", async () => {
    const client = await connect(shop.worker, ASKABLE);
    shop.upstream.answer(({ url }) => ({ json: { url } }));
    const [first, second] = [hear(await client.post(remove("a"))), hear(await client.post(remove("b")))];
    await expect.poll(() => [first.length, second.length]).toEqual([1, 1]);
    await client.post({ id: second[0].id, result: YES });
    await client.post({ id: first[0].id, result: { action: "decline" } });
    await expect.poll(() => [first[1]?.id, second[1]?.id], { timeout: 10_000 }).toEqual([7, 7]);
    expect([called(first[1].result).isError, called(second[1].result).isError]).toEqual([true, false]);
    expect(deleted()).toEqual(["/campaigns/b"]);
  });

  test("a call that is cancelled while it asks ends with no response, and a late yes sends nothing", async () => {
    const client = await connect(shop.worker, ASKABLE);
    const response = await client.post(remove("a"));
    const heard = hear(response.clone());
    await expect.poll(() => heard.length).toBe(1);
    await client.post({ method: "notifications/cancelled", params: { requestId: 7 } });
    expect(messagesOf(await response.text()).filter(({ method }) => !method)).toEqual([]);
    await client.post({ id: heard[0].id, result: YES });
    expect((await client.call("toolweir_history")).data.actions).toEqual([]);
    expect(deleted()).toEqual([]);
  });

  test.each([
    ["plain", { name: "get_me" }],
    ["not plain", NOT_PLAIN],
  ])("ending a session aborts a call that is %s", async (_name, params) => {
    const [client, held] = [await connect(shop.worker, { generation: "legacy" }), gate()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const pending = client.send("tools/call", params);
    await held.arrived;
    await fetch(`${shop.worker.url}/mcp`, { method: "DELETE", headers: client.headers });
    await shop.upstream.last.aborted;
    expect(messagesOf(await (await pending).text())).toEqual([]);
  });

  test("a call that is not plain is cancelled by a notification in a session", async () => {
    const [client, held] = [await connect(shop.worker, { generation: "legacy" }), gate()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const pending = client.send("tools/call", NOT_PLAIN);
    await held.arrived;
    await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
    await shop.upstream.last.aborted;
    expect(messagesOf(await (await pending).text())).toEqual([]);
  });

  test("a slow 2026 call that is not plain becomes a stream, and hanging up cancels it", async () => {
    const [client, held, hangUp] = [await connect(shop.worker), gate(), new AbortController()];
    shop.upstream.answer(() => held.pass().then(() => undefined));
    const response = await client.send("tools/call", NOT_PLAIN, { signal: hangUp.signal });
    expect(response.headers.get("content-type")).toBe("text/event-stream");
    await held.arrived;
    hangUp.abort();
    await shop.upstream.last.aborted;
  });

  test.each(GENERATIONS)(
    "the edge alone decides on Origin and CORS, with the key in the path, %s",
    async (generation) => {
      const client = await connect(shop.worker, { generation, key: null, path: "/a-key-in-the-path/mcp" });
      delete client.headers["mcp-session-id"];
      const list = async (headers: Record<string, string>) => {
        const reply = await client.request("tools/list", {}, { headers });
        return [reply.status, reply.headers.get("access-control-allow-origin")];
      };
      expect(await list({})).toEqual([200, null]);
      expect(await list({ origin: ORIGIN })).toEqual([200, ORIGIN]);
      expect(await list({ origin: "https://other.example" })).toEqual([403, null]);
    },
  );

  test.each(GENERATIONS)("bad params are Invalid params, with the first problem, %s", async (generation) => {
    const client = await connect(shop.worker, { generation });
    expect((await client.request("tools/list", { cursor: 1 })).error).toMatchObject({
      code: -32602,
      message: expect.stringMatching(/^Invalid tools\/list request\. params\.cursor: [^\n]+$/),
    });
    expect((await client.request("prompts/get", { name: "greet", arguments: { a: 1 } })).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining("params.arguments.a: "),
    });
  });
});

describe("in front of a 2026 server", () => {
  const visit = { method: "elicitation/create", params: { mode: "url", message: "Go", url: "https://a.example/" } };
  const rig = inFrontOf("modern", {
    tools: {
      link: { ...READ, run: () => ({ resultType: "input_required", inputRequests: { visit } }) },
      odd: { ...READ, run: () => ({ content: [{ ...text("ok").content[0], unheard: "of" }] }) },
    },
  });

  test("the SDK refuses a kind of question that the client did not declare, and the call is sent once", async () => {
    const client = await rig.connect({ capabilities: { elicitation: { form: {} } } });
    expect((await client.request("tools/call", { name: "link" })).error).toMatchObject({
      code: -32021,
      data: { requiredCapabilities: { elicitation: { url: {} } } },
    });
    expect(rig.remote.calls).toHaveLength(1);
  });

  test.each(GENERATIONS)("a block's unknown fields are dropped on both paths, %s", async (generation) => {
    const client = await rig.connect({ generation });
    for (const params of [{}, { extra: true }])
      expect((await client.call("odd", {}, params)).result.content).toEqual(text("ok").content);
  });
});
