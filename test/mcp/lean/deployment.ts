import { afterAll, beforeAll, beforeEach } from "vitest";
import { shopConfig, shopServer } from "../../support/shop.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { mcpServer } from "./support.ts";

export const shop = shopServer();
export let api: Upstream;
export let notes: Upstream;
export let wiki: Upstream;
export let worker: TestWorker;

function describing(operations: [id: string, summary: string][]) {
  const parameters = ["organization_identifier", "repository_identifier", "environment_identifier"].map((name) => ({
    name,
    in: "query",
    required: true,
    schema: { type: "string" },
  }));
  const paths = operations.map(([operationId, summary], at) => [
    `/things${at}`,
    { get: { operationId, summary, parameters, tags: [`group${at % 3}`], responses: { 200: { description: "" } } } },
  ]);
  return { openapi: "3.1.0", info: { title: "Warehouse", version: "1" }, paths: Object.fromEntries(paths) };
}

const five = (make: (at: number) => [string, string]) => Array.from({ length: 5 }, (_, at) => make(at));
const warehouse = describing([
  ...Array.from({ length: 300 }, (_, at): [string, string] => [`listPallet${at}`, `List the pallets of aisle ${at}`]),
  ...five((at) => [`crate_x9q${at}z7k2w8v3j5h1f6d4s0a9x8c7v6b5n4m3`, `Crate ${"zq7xk9 w3jf8v ".repeat(9)}`]),
  ...five((at) => [`barrel${at}`, `Barrel ${"在庫管理システムの倉庫別棚卸資産🧾🛢️".repeat(6)}`]),
  ...five((at) => [`drum${at}`, `Drum ${"Lagerbestandsverwaltungsübersicht Versandkostenpauschale ".repeat(3)}`]),
]);

/** Three descriptions and two remote servers, which both have `echo`. */
export function useDeployment() {
  beforeAll(async () => {
    api = await startUpstream(shop.handle);
    notes = await startUpstream(mcpServer({ echo: "Repeat text", search: "Search the notes", fail: "Always fails" }));
    wiki = await startUpstream(mcpServer({ echo: "Repeat text", read_page: "Read a wiki page" }));
    const config = shopConfig(api.url, { keyEnv: "SHOP_KEY" }, { limits: { callsPerMinute: 40 }, strategy: "./S.md" });
    config.connectors.push(
      { id: "warehouse", openapi: warehouse, baseUrl: api.url, credential: "none" },
      { id: "billing", openapi: describing([["listInvoices", "List invoices"]]), baseUrl: api.url },
      { id: "notes", mcp: `${notes.url}/notes`, credential: "none" },
      { id: "wiki", mcp: `${wiki.url}/wiki`, credential: "none" },
    );
    const files = { "S.md": "## Guardrails\n- max(refund_order.body.amount): 100\n" };
    worker = await startWorker({ config, files, vars: { MCP_VERBOSE: "true" } });
  });
  beforeEach(() => {
    for (const upstream of [api, notes, wiki]) upstream.reset();
  });
  afterAll(() => Promise.all([worker, api, notes, wiki].map((each) => each?.close())));
}
