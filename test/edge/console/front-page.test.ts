import { exec } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Config } from "../../../src/index.ts";
import { connect, newKey } from "../../support/mcp.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { BILLING } from "./shop.ts";
import { type Seen, visitor } from "./visitor.ts";

const connector = { id: "billing", openapi: BILLING, baseUrl: "http://127.0.0.1:9" };

function serving(config: Config): () => TestWorker {
  let worker: TestWorker;
  beforeAll(async () => {
    worker = await startWorker({ config });
  });
  afterAll(() => worker.close());
  return () => worker;
}

function snippets({ html, blocks }: Seen): Record<string, string> {
  const clients = [...html.matchAll(/<summary>(.*?)</g)].map(([, client]) => client);
  return Object.fromEntries(clients.map((client, index) => [client, blocks[index + 1]]));
}

describe("with a key header", () => {
  const worker = serving({ name: "Acme <Billing>", connectors: [{ ...connector, keyHeader: "X-Api-Key" }] });

  test("it names the deployment, and gives each client its own format", async () => {
    const url = `${worker().url}/mcp`;
    const page = await visitor(worker()).open("/");
    expect(page.html).toContain("<h1>Connect to Acme &lt;Billing&gt;</h1>");
    const given = snippets(page);
    expect(Object.keys(given)).toEqual(["Claude Code", "Claude Desktop", "Cursor", "VS Code", "ChatGPT", "curl"]);
    expect(given["Claude Code"]).toBe(
      `claude mcp add --transport http Acme-Billing ${url} \\\n  --header 'X-Api-Key: YOUR_KEY'`,
    );
    expect(JSON.parse(given["Claude Desktop"]!).mcpServers["Acme-Billing"]).toEqual({
      command: "npx",
      args: ["-y", "mcp-remote", url, "--header", `X-Api-Key:\${MCP_KEY}`],
      env: { MCP_KEY: "YOUR_KEY" },
    });
    expect(JSON.parse(given.Cursor!).mcpServers["Acme-Billing"]).toEqual({ url, headers: { "X-Api-Key": "YOUR_KEY" } });
    expect(JSON.parse(given["VS Code"]!)).toMatchObject({
      servers: { "Acme-Billing": { type: "http", url, headers: { "X-Api-Key": `\${input:Acme-Billing-key}` } } },
      inputs: [{ type: "promptString", id: "Acme-Billing-key", password: true }],
    });
  });

  test("the curl command and ChatGPT's URL work as they are given", async () => {
    const given = snippets(await visitor(worker()).open("/"));
    const { stdout } = await promisify(exec)(given.curl!.replace("YOUR_KEY", newKey()));
    expect(stdout).toContain('"name":"list_invoices"');
    const path = new URL(given.ChatGPT!.replace("YOUR_KEY", newKey())).pathname;
    expect((await (await connect(worker(), { key: null, path })).tools())[0].name).toBe("list_invoices");
  });

  test("it is the same for a visitor who is signed in or sends a key", async () => {
    const [browser, key] = [visitor(worker()), newKey()];
    const plain = await browser.open("/");
    expect((await browser.signIn(key)).path).toBe("/console");
    expect((await browser.open(`/?apikey=${key}`, undefined, { "x-api-key": key })).html).toBe(plain.html);
  });

  test("a client that posts to it is told where the endpoint is", async () => {
    expect(await visitor(worker()).send("/", {})).toMatchObject({ status: 405, text: expect.stringContaining("/mcp") });
  });

  test("without `verify`, the console offers no vault and no keys", async () => {
    const browser = visitor(worker());
    const page = await browser.signIn(newKey(), "/console/connections");
    expect(page.text).toContain("does not verify keys");
    expect(page.html).not.toMatch(/value="(store|issue)"/);
    expect((await browser.submit(page, { do: "issue" })).status).toBe(403);
  });
});

describe("with OAuth", () => {
  const worker = serving({
    name: "acme",
    oauth: true,
    hosts: ["mcp.example.com"],
    connectors: [{ ...connector, verify: { route: "GET /invoices" } }],
  });

  test("only curl needs a key", async () => {
    const page = await visitor(worker(), { "mf-original-url": "https://mcp.example.com/" }).open("/");
    const { curl, ...clients } = snippets(page);
    const url = "https://mcp.example.com/mcp";
    expect(curl).toContain("--header 'Authorization: Bearer YOUR_KEY'");
    expect(clients).toMatchObject({
      "Claude Code": `claude mcp add --transport http acme ${url}`,
      "Claude Desktop": url,
      ChatGPT: url,
    });
    expect(JSON.parse(clients.Cursor!)).toEqual({ mcpServers: { acme: { url } } });
    expect(JSON.parse(clients["VS Code"]!)).toEqual({ servers: { acme: { type: "http", url } } });
  });
});
