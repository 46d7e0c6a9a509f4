import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { called, connect, GENERATIONS, type McpClient, MODERN, messagesOf } from "../support/mcp.ts";
import { gate, shopConfig } from "../support/shop.ts";
import { type GeneratedCall, generatedCalls, type Route } from "./generated-calls.ts";
import { sdkAlone } from "./sdk-alone.ts";

// Our dispatcher serves a plain call with no SDK server, so these hold it to what the SDK alone would do.

const shop = useShop((url) => ({ config: shopConfig(url, {}, { limits: { callsPerMinute: 100_000 } }) }));
const META = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

async function getCampaign(client: McpClient, campaign: string, id: string | number, signal?: AbortSignal) {
  const params = { name: "get_campaign", arguments: { id: campaign } };
  const response = client.headers["mcp-session-id"]
    ? client.post({ id, method: "tools/call", params }, { signal })
    : client.post(
        { id, method: "tools/call", params: { ...params, _meta: META } },
        { signal, headers: { "mcp-method": "tools/call", "mcp-name": params.name } },
      );
  const [reply] = messagesOf(await (await response).text());
  return { id: reply.id, url: called(reply.result).data.url };
}

test.each(GENERATIONS)("calls that overlap under one id each get their own result, %s", async (generation) => {
  const clients = await Promise.all([1, 2].map(() => connect(shop.worker, { generation })));
  const campaigns = Array.from({ length: 40 }, (_, index) => `c${index}`);
  for (const id of [0, "same"]) {
    const held = gate();
    shop.upstream.reset();
    shop.upstream.answer(({ url }) => held.pass().then(() => ({ json: { url } })));
    const pending = campaigns.map((campaign, index) => getCampaign(clients[index % 2]!, campaign, id));
    await expect.poll(() => shop.upstream.seen.length, { timeout: 10_000 }).toBe(campaigns.length);
    held.open();
    expect(await Promise.all(pending)).toEqual(campaigns.map((campaign) => ({ id, url: `/campaigns/${campaign}` })));
  }
});

test("in a session, a ping or a batch under a running call's id gets its own answer", async () => {
  const [client, held] = [await connect(shop.worker, { generation: "legacy" }), gate()];
  shop.upstream.answer(async ({ url }) => {
    if (url.endsWith("slow")) await held.pass();
    return { json: { url } };
  });
  const slow = getCampaign(client, "slow", 7);
  await held.arrived;
  expect(await (await client.post({ id: 7, method: "ping" })).json()).toEqual({ jsonrpc: "2.0", id: 7, result: {} });
  const call = {
    jsonrpc: "2.0",
    id: 7,
    method: "tools/call",
    params: { name: "get_campaign", arguments: { id: "fast" } },
  };
  expect(await (await client.post({}, { body: JSON.stringify([call]) })).text()).toContain("/campaigns/fast");
  held.open();
  expect(await slow).toEqual({ id: 7, url: "/campaigns/slow" });
});

test("the result of a write whose client has hung up reaches nobody else", async () => {
  const [gone, next, hangUp] = [await connect(shop.worker), await connect(shop.worker), new AbortController()];
  const [write, read] = [gate(), gate()];
  shop.upstream.answer(({ method, url }) => (method === "GET" ? read : write).pass().then(() => ({ json: { url } })));
  await gone.send("tools/call", { name: "ping" }, { signal: hangUp.signal });
  hangUp.abort();
  const pending = getCampaign(next, "mine", gone.lastId);
  await read.arrived;
  write.open();
  await expect.poll(async () => (await gone.call("toolweir_history")).data.actions).toHaveLength(1);
  read.open();
  expect(await pending).toEqual({ id: 1, url: "/campaigns/mine" });
});

test("one 2026 caller's capabilities are not the next one's", async () => {
  const asking = await connect(shop.worker, { capabilities: { elicitation: {} } });
  const plain = await connect(shop.worker);
  for (const id of ["1", "2"]) {
    expect((await asking.call("delete_campaign", { id })).result.resultType).toBe("input_required");
    expect((await plain.call("delete_campaign", { id })).outcome.code).toBe("confirmation_required");
  }
});

describe("a 2026 call gets the status and code that the SDK's own handler gives", () => {
  const sdk = createMcpHandler(
    () => {
      const server = new Server({ name: "sdk", version: "1" }, { capabilities: { tools: {} } });
      server.setRequestHandler("tools/call", () => ({ content: [] }));
      return server;
    },
    { legacy: "reject" },
  );
  const encoded = (name: string) => `=?base64?${btoa(name)}?=`;
  const meta = (name: string, value: unknown) => ({ _meta: { ...META, [`io.modelcontextprotocol/${name}`]: value } });

  test.each<[string, Record<string, string | undefined>, object, object?]>([
    ["as it should be", {}, {}],
    ["with its name encoded", { "mcp-name": encoded("get_me") }, {}],
    ["with another name encoded", { "mcp-name": encoded("ping") }, {}],
    ["with an encoded name in its body too", { "mcp-name": encoded("ping") }, { name: encoded("ping") }],
    ["with its name in another case", { "mcp-name": "GET_ME" }, {}],
    ["with no name header", { "mcp-name": undefined }, {}],
    ["with no method header", { "mcp-method": undefined }, {}],
    ["with another method's header", { "mcp-method": "tools/list" }, {}],
    ["with no version header", { "mcp-protocol-version": undefined }, {}],
    ["with an older version header", { "mcp-protocol-version": "2025-11-25" }, {}],
    ["of an unknown revision", { "mcp-protocol-version": "2099-01-01" }, meta("protocolVersion", "2099-01-01")],
    ["with no envelope", {}, { _meta: undefined }],
    ["with no capabilities", {}, meta("clientCapabilities", undefined)],
    ["with capabilities that are text", {}, meta("clientCapabilities", "all")],
    ["with an unknown log level", {}, meta("logLevel", "loud")],
    ["with a list for arguments", {}, { arguments: [] }],
    ["with no name", { "mcp-name": undefined }, { name: undefined }],
    ["with no id", {}, {}, { id: undefined }],
    ["with a null id", {}, {}, { id: null }],
    ["of another JSON-RPC", {}, {}, { jsonrpc: "1.0" }],
  ])("%s", async (_name, changedHeaders, params, message) => {
    const client = await connect(shop.worker);
    const given = { ...client.headers, "mcp-method": "tools/call", "mcp-name": "get_me", ...changedHeaders };
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_me", _meta: META, ...params } };
    const request = () =>
      new Request(`${shop.worker.url}/mcp`, {
        method: "POST",
        headers: JSON.parse(JSON.stringify(given)),
        body: JSON.stringify({ ...call, ...message }),
      });
    const verdict = async (response: Response) => {
      const [reply] = messagesOf(await response.text());
      return { status: response.status, code: reply?.error?.code, ran: reply?.result !== undefined };
    };
    const expected = await verdict(await sdk.fetch(request()));
    expect(await verdict(await fetch(request()))).toEqual(expected);
    expect(shop.upstream.seen).toHaveLength(expected.ran ? 1 : 0);
  });
});

test.each<Route>(["2026", "older, in a session", "older, with no session"])(
  "a generated call gets the answer that the SDK alone gives: %s",
  async (route) => {
    const client = await connect(shop.worker, { generation: route === "older, in a session" ? "legacy" : "modern" });
    const verdict = async (response: Response) => {
      const [{ id, error, result } = {}, ...more] = messagesOf(await response.text());
      const shape = result && {
        fields: Object.keys(result).sort(),
        resultType: result.resultType,
        isError: result.isError,
        firstBlock: result.content[0].type,
        meta: { ...result._meta, "toolweir/outcome": "toolweir/outcome" in result._meta },
      };
      // We leave the id out where the SDK gives null, or echoes one that is too long for a double.
      return {
        status: response.status,
        id: Math.abs(id) >= 2 ** 53 ? null : (id ?? null),
        code: error?.code,
        shape,
        more,
      };
    };
    const reached: boolean[] = [];
    const agree = async ({ headers, message }: GeneratedCall) => {
      const request = () =>
        new Request(`${shop.worker.url}/mcp`, {
          method: "POST",
          headers: JSON.parse(JSON.stringify({ ...client.headers, ...headers })),
          body: JSON.stringify(message),
        });
      shop.upstream.reset();
      shop.upstream.answer(() => ({ json: {} }));
      const expected = await verdict(await sdkAlone(request()));
      expect(await verdict(await fetch(request()))).toEqual(expected);
      reached.push(expected.shape?.isError === false);
      expect(shop.upstream.seen).toHaveLength(reached.at(-1) ? 1 : 0);
    };
    await fc.assert(fc.asyncProperty(generatedCalls(route), agree), { seed: 3, numRuns: 400 });
    // The comparison proves little unless many calls are accepted and many are refused.
    for (const side of [true, false]) expect(reached.filter((each) => each === side).length).toBeGreaterThan(80);
  },
);
