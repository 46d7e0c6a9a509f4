import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { z } from "zod";
import { newKey } from "../../support/mcp.ts";
import { connectOfficial, SDKS } from "../../support/official.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";

// The other suites' server checks nothing that we send. The SDK's own checks every header and envelope.

const said = (text: string) => ({ content: [{ type: "text" as const, text }] });
const handler = createMcpHandler(
  () => {
    const server = new McpServer({ name: "strict", version: "1" });
    const region = z.string().meta({ "x-mcp-header": "Region" });
    server.registerTool("route", { inputSchema: z.object({ region }) }, (args) => said(args.region));
    server.registerTool("ask", {}, ({ mcpReq }) => {
      const who = inputRequired.elicit({ message: "Who?", requestedSchema: { type: "object", properties: {} } });
      return mcpReq.inputResponses
        ? said(`${mcpReq.requestState()}`)
        : inputRequired({ inputRequests: { who }, requestState: "kept" });
    });
    server.registerResource("note", "note://first", {}, ({ href }) => ({ contents: [{ uri: href, text: "A note." }] }));
    server.registerPrompt("hello", {}, () => ({ messages: [{ role: "user", content: said("Hello.").content[0]! }] }));
    return server;
  },
  { legacy: "reject" },
);

let upstream: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  upstream = await startUpstream(async ({ method, headers, text }, response) => {
    const request = new Request("http://127.0.0.1/mcp", {
      method,
      headers: headers as HeadersInit,
      body: text || null,
    });
    const answer = await handler.fetch(request);
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
    return undefined;
  });
  worker = await startWorker({ config: { connectors: [{ id: "strict", mcp: upstream.url }] } });
});
afterAll(() => Promise.all([worker.close(), handler.close(), upstream.close()]));

test.each(SDKS)("%s reaches a server of the official SDK that speaks only 2026-07-28", async (sdk) => {
  const elicit = () => ({ action: "accept", content: {} });
  const { client, call, close } = await connectOfficial(sdk, `${worker.url}/${newKey()}/mcp`, { elicit });
  await client.listTools();
  expect((await call("route", { region: " süd" })).text).toBe(" süd");
  expect((await call("ask")).text).toBe("kept");
  expect((await client.getPrompt({ name: "hello" })).messages[0].content.text).toBe("Hello.");
  const [{ uri }] = (await client.listResources()).resources;
  expect((await client.readResource({ uri })).contents[0].text).toBe("A note.");

  const heard = vi.fn();
  client.fallbackNotificationHandler = async ({ method }: any) => heard(method);
  if (sdk === "SDK 2") await client.listen({ toolsListChanged: true });
  await vi.waitFor(() => {
    handler.notify.toolsChanged();
    expect(heard).toHaveBeenCalledWith("notifications/tools/list_changed");
  }, 5000);
  await close();
});
