// What a search says of a made-up API and a remote server: types, where ids come from, and what may come first.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Config } from "../../src/index.ts";
import { scratchFolders, toolweir } from "../cli/run.ts";
import { mcpServer } from "../mcp/lean/support.ts";
import { connect } from "../support/mcp.ts";
import { startUpstream, type Upstream } from "../support/upstream.ts";
import { startWorker, type TestWorker } from "../support/worker.ts";
import { complaintsAbout, typesIn } from "./typescript.ts";

const text = { type: "string" };
const integer = { type: "integer" };
const time = { type: "string", format: "date-time" };
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const listOf = (items: object) => ({ type: "array", items });
const object = (properties: object, ...required: string[]) => ({ type: "object", properties, required });
const json = (schema: object) => ({ content: { "application/json": { schema } } });
const numbered = (count: number, schema: object) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`field${at}`, schema]));

const BREAKOUT = "Ends */ here: 1 };\n```\nexport const pwned = 1; /* @ts-ignore \u2028 // and \ue0000;";
const ODD = ["x-y", "new", "1st", 'a"b', "", "*/", "a\u2028b", "\ue0000;"];

const schemas = {
  Customer: object({ id: integer, name: text, tax_code: text, salary: integer, notes: text }, "id"),
  Order: object(
    {
      id: integer,
      status: { type: "string", enum: ["open", "shipped"] },
      placed: { type: "string", format: "date-time", nullable: true },
      buyer: ref("Customer"),
      seller: ref("Customer"),
      courier: ref("Customer"),
      voucher: { ...text, writeOnly: true },
      tracking: text,
    },
    "id",
    "status",
    "buyer",
  ),
  Node: object({ label: text, hint: text, children: listOf(ref("Node")) }, "label"),
  Anything: { anyOf: [text, listOf(ref("Anything"))] },
  // Ten levels of twenty fields each have 20^10 paths.
  ...Object.fromEntries(
    Array.from({ length: 10 }, (_, at) => [
      `Web${at}`,
      object({ id: integer, ...numbered(20, ref(`Web${(at + 1) % 10}`)) }),
    ]),
  ),
};

function description(isGrown: boolean) {
  const paths: Record<string, Record<string, object>> = {};
  const add = (route: string, operationId: string, summary: string, reply?: object, body?: object, more = {}) => {
    const [method, path] = route.split(" ") as [string, string];
    const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: integer,
    }));
    const responses = reply ? { 200: { description: "", ...json(reply) } } : { 204: { description: "" } };
    const requestBody = body && { required: true, ...json(body) };
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: { operationId, summary, parameters, requestBody, responses, ...more },
    };
  };
  const limit = {
    name: "limit",
    in: "query",
    description: "Page size.",
    schema: { ...integer, minimum: 1, maximum: 50 },
  };
  const page = object({ data: listOf(ref("Order")), more: { type: "boolean" } }, "data");
  add("GET /orders", "list_orders", "List orders", page, undefined, { parameters: [limit] });
  add("GET /orders/search", "search_orders", "Search orders", page);
  add("GET /orders/{id}", "get_order", "Get an order", ref("Order"));
  add("DELETE /orders/{id}", "delete_order", "Delete an order");
  const placing = {
    customer_id: integer,
    channel: text,
    margin: integer,
    ...(isGrown && { express: { type: "boolean" } }),
  };
  add("POST /orders", "create_order", "Create an order", ref("Order"), object(placing, "customer_id"));
  add(
    "POST /orders/{id}/state",
    "set_order_state",
    "Set an order's state",
    ref("Order"),
    object({ to: { enum: ["HELD", "CANCELLED"] } }),
  );
  add("POST /orders/{id}/refunds", "refund_order", "Refund an order", object({ id: integer }));
  add("GET /customers", "list_customers", "List customers", listOf(ref("Customer")));
  add("GET /customers/{id}", "get_customer", "Get a customer", ref("Customer"));
  add(
    "PATCH /customers/{id}",
    "update_customer",
    "Update a customer",
    ref("Customer"),
    object({ nickname: text, voucher: text }),
  );
  add("DELETE /vouchers/{id}", "delete_voucher", "Delete a voucher");
  add("DELETE /jobs/{id}/runs", "delete_job_runs", "Delete a job's runs");
  add("GET /jobs", "list_jobs", "List jobs");
  add("DELETE /customers/{id}", "delete_customer", "Delete a customer and all their parcels");
  add("POST /routes/{id}/disconnect", "disconnect_route", "Disconnect a van from a route");
  add("DELETE /vans/{id}", "delete_van", "Delete a van");
  add("DELETE /depots/{id}/vans/{van}", "remove_depot_van", "Remove a van from a depot");
  add("DELETE /tables/{id}", "delete_table", "Delete a table");
  const parcel = { id: { ...integer, format: "int64" }, api_key: text, sent_at: time, freight: integer, duty: integer };
  add("GET /parcels", "list_parcels", "List parcels", object({ data: listOf(object(parcel)) }));
  add("GET /parcels/{id}/ws", "watch_parcel", "Watch a parcel");
  const choices = (name: string, ...values: string[]) => ({ name, in: "query", schema: { ...text, enum: values } });
  const filters = [choices("type", "depot"), choices("look_in", "caption")];
  add("GET /search", "search_all", "Search everything", undefined, undefined, { parameters: filters });
  const sticker = { w: integer, caption: text, parcel: text, depot_id: integer };
  add("POST /stickers", "print_sticker", "Print a sticker", undefined, object(sticker, ...Object.keys(sticker)));
  add("GET /zones", "list_zones", "List zones");
  add("PUT /zones/{id}", "create_zone", "Create a zone");
  add("POST /trees", "plant_tree", "Plant a tree", ref("Node"), ref("Node"));
  add("GET /web", "get_web", "Get the web", ref("Web0"));
  const odd = object({
    ...Object.fromEntries(ODD.map((name) => [name, { ...text, description: BREAKOUT, format: BREAKOUT }])),
    choice: { enum: [BREAKOUT, "plain"], default: "*/ x" },
    any: ref("Anything"),
  });
  add("POST /oddities", "new", "Make an oddity", odd, odd);
  return { openapi: "3.0.3", info: { title: "Store", version: "1" }, paths, components: { schemas } };
}

const PAGE = object(
  { id: text, words: integer, editor: text, royalty: integer, edited: { type: "string", format: "date-time" } },
  "id",
);
const REMOTE = [
  { name: "list_pages", description: "Lists the pages", inputSchema: object({}) },
  {
    name: "read_page",
    description: "Reads a page",
    inputSchema: object({ page_id: text, $top: integer }, "page_id"),
    outputSchema: PAGE,
  },
  {
    name: "page_tidy",
    description: "Tidies a page",
    inputSchema: object({ id: text }),
    annotations: { destructiveHint: true },
  },
  {
    name: "move_page",
    description: "Move or rename a page",
    inputSchema: object({}),
    annotations: { destructiveHint: true },
  },
  { name: "add_observations", description: "Adds observations to the knowledge graph", inputSchema: object({}) },
  { name: "delete_entities", description: "Deletes entities from the knowledge graph", inputSchema: object({}) },
  { name: "purge_cache", description: "Purges the cache", inputSchema: object({}) },
  { name: "delete_page", description: "Deletes a page", inputSchema: object({ id: text }, "id") },
];

const { folder, remove } = scratchFolders();
let wiki: Upstream;
let worker: TestWorker;

beforeAll(async () => {
  const server = mcpServer({});
  wiki = await startUpstream((seen) =>
    seen.json?.method === "tools/list"
      ? { json: { jsonrpc: "2.0", id: seen.json.id, result: { tools: REMOTE } } }
      : server(seen),
  );
  const baseUrl = "http://127.0.0.1";
  const locked = folder();
  const before = { connectors: [{ id: "store", openapi: description(false), baseUrl }] };
  writeFileSync(join(locked, "toolweir.config.ts"), `export default ${JSON.stringify(before)};`);
  const made = await toolweir(["lock"], { cwd: locked }).done;
  expect(made.code, made.stderr).toBe(0);
  const config: Config = {
    surface: "lean",
    scripts: true,
    strategy: "./S.md",
    connectors: [
      {
        id: "store",
        openapi: description(true),
        baseUrl,
        redact: [{ name: "tax_code", remove: true }],
        operations: {
          "GET /parcels": { redact: [{ path: "data.freight", remove: true }] },
          "GET /orders/{id}": { redact: [{ path: "buyer.notes", remove: true }, "buyer.salary"] },
          "POST /orders": { force: { "body.channel": "api" }, hide: ["body.margin"] },
          "GET /customers/{id}": { present: (data) => ({ wrapped: data }) },
          "POST /trees": { redact: [{ path: "children.hint", remove: true }] },
        },
      },
      {
        id: "wiki",
        mcp: wiki.url,
        credential: "none",
        operations: {
          read_page: {
            redact: [
              { path: "editor", remove: true },
              { path: "royalty", remove: true },
            ],
          },
        },
      },
    ],
  };
  worker = await startWorker({
    config,
    files: {
      "S.md": "## Guardrails\n- blocked_operations: list_jobs\n",
      "toolweir.lock.json": readFileSync(join(locked, "toolweir.lock.json"), "utf8"),
    },
  });
});
afterAll(async () => {
  await Promise.all([worker?.close(), wiki?.close()]);
  await remove();
});

async function search(query: string, headers: Record<string, string> = {}) {
  const { text, isError } = await (await connect(worker, { headers })).call("search", { query });
  expect(isError, text).toBeFalsy();
  return text;
}
const namesIn = (reply: string) => reply.split("\n").flatMap((line) => /^(\w+)\(/.exec(line)?.[1] ?? []);

describe("types", () => {
  /** Each script is compiled against its tool's types. A line after `// no` must be an error. */
  const SCRIPTS = {
    list_orders: `
      const { data: [order] } = await tools.list_orders();
      const status: "open" | "shipped" = order.status;
      const name: string | undefined = order.buyer.name;
      // no
      order.placed?.length satisfies number;
      // no
      order.buyer.tax_code;
      // no
      order.voucher;
      // no
      await tools.list_orders({ limit: "ten" });`,
    get_order: `
      const { buyer, seller } = await tools.get_order({ id: 1 });
      seller?.notes;
      seller?.salary satisfies number | undefined;
      buyer.salary satisfies string | undefined;
      // no
      buyer.notes;
      // no
      await tools.get_order();`,
    create_order: `
      await tools.create_order({ body: { customer_id: 1 } });
      // no
      await tools.create_order({ body: {} });
      // no
      await tools.create_order({ body: { customer_id: 1, channel: "web" } });
      // no
      await tools.create_order({ body: { customer_id: 1, margin: 1 } });
      // no
      await tools.create_order({ body: { customer_id: 1, express: true } });`,
    delete_order: "(await tools.delete_order({ id: 1 })) satisfies null;",
    get_customer: `
      // no
      (await tools.get_customer({ id: 1 })).id;`,
    plant_tree: `
      const leaf = { label: "a", children: [{ label: "b", children: [{ label: "c" }] }] };
      const tree = await tools.plant_tree({ body: { label: "d", children: [{ label: "e", children: [leaf] }] } });
      tree.hint;
      tree.children?.[0].children?.[0].hint;
      // no
      tree.children?.[0].hint;`,
    new: `
      const reply = await tools.new({ body: { ...${JSON.stringify(Object.fromEntries(ODD.map((name) => [name, "a"])))}, any: "a" } });
      ${ODD.map((name) => `reply[${JSON.stringify(name)}] satisfies string | undefined;`).join(" ")}
      await tools.new({ body: { choice: ${JSON.stringify(BREAKOUT)} } });
      // no
      pwned;`,
    get_web: "(await tools.get_web()).field19?.id satisfies number | undefined;",
    read_page: `
      const page = await tools.read_page({ page_id: "a", top: 1 });
      page.words satisfies number | undefined;
      // no
      page.editor;`,
    list_pages: `
      // no
      (await tools.list_pages()).length;`,
  };

  test("a script that follows them compiles, and one that uses what is not there does not", async () => {
    const modules = Object.entries(SCRIPTS).map(async ([name, script]) => [
      name,
      `${typesIn(await search(name))}\n${script.replaceAll("// no", "// @ts-expect-error")}`,
    ]);
    expect(await complaintsAbout(Object.fromEntries(await Promise.all(modules)))).toBe("");
  });

  test("they take the schema's place, and name a shared type once", async () => {
    expect(await search("list_orders")).toMatchInlineSnapshot(`
      "list_orders [store, read, GET /orders]
      List orders.
      \`\`\`ts
      declare const tools: { list_orders(args?: { limit?: number /* Page size; >= 1, <= 50 */ }): Promise<{ data: { id: number; status: "open"|"shipped"; placed?: string|null /* date-time */; buyer: Customer; seller?: Customer; courier?: Customer; tracking?: string }[]; more?: boolean }> }
      type Customer = { id: number; name?: string; salary?: number; notes?: string }
      // Integers past 2^53 are strings
      \`\`\`
      Next: call(tool, arguments)"
    `);
  });

  test("they say what is masked, and once that a long integer is a string", async () => {
    expect(typesIn(await search("list_parcels"))).toMatchInlineSnapshot(`
      "declare const tools: { list_parcels(args?: object): Promise<{ data?: { id?: number; api_key?: string /* masked */; sent_at?: string; duty?: number }[] }> }
      // Integers past 2^53 are strings"
    `);
  });

  test("a web of schemas is cut, and says so", async () => {
    const types = typesIn(await search("get_web"));
    expect(types).toContain("/* 20 more */");
    expect(types.length).toBeLessThan(1000);
  });
});

describe("ids", () => {
  test("a hit names the tool that finds its id, whether in the path, in the body or on a remote server", async () => {
    expect(await search("refund an order")).toMatch(/^refund_order\(.*\(id from list_orders\)$/m);
    expect(await search("place an order")).toMatch(/^create_order\(.*\(customer_id from list_customers\)$/m);
    expect(await search("read a page")).toMatch(/^read_page\(.*\(page_id from list_pages\)$/m);
    expect(await search("refund_order")).toContain("\nIds: id from list_orders.\n");
  });

  test("a size, a record's own text and a new record's name have no finder", async () => {
    expect(await search("print_sticker")).toContain("\nIds: parcel from list_parcels, depot_id from search_all.\n");
    expect(await search("create_zone")).not.toContain("Ids:");
  });

  test("a finder that a selector hides gives way to the next, and then to none", async () => {
    const excluding = (names: string) => search("refund the last order", { "X-MCP-Exclude-Tools": names });
    expect(await excluding("list_orders")).toMatch(/^refund_order\(.*\(id from search_orders\)$/m);
    expect(await excluding("list_orders")).not.toContain("list_orders");
    expect(await excluding("list_orders,search_orders")).not.toMatch(/list_orders|search_orders/);
  });

  test("a finder that a rule hides is not named", async () => {
    const reply = await search("delete the runs of the last job");
    expect(reply).toMatch(/^delete_job_runs\(/);
    expect(reply).not.toContain("list_jobs");
  });

  test("each step of a task gets its tool", async () => {
    const names = namesIn(await search("find the customer, change their nickname and then refund the last order"));
    expect(names).toEqual(expect.arrayContaining(["list_customers", "update_customer", "refund_order", "list_orders"]));
  });
});

test.each([
  ["an argument", "change a nickname", "update_customer"],
  ["an enum's value", "cancel an order", "set_order_state"],
  ["a reply's field", "show the tracking", "get_order"],
])("%s is evidence: %s finds %s", async (_, query, name) => expect(namesIn(await search(query))[0]).toBe(name));

test.each(["freight", "tax", "royalty", "margin", "channel"])(
  "%s is removed, hidden or forced, and is no evidence",
  async (query) => {
    expect(await search(query)).toMatch(/^Nothing matches/);
  },
);

test.each([
  ["remove the nickname from a customer", "update_customer"],
  ["clear a customer nickname", "update_customer"],
  ["remove the voucher from a customer", "update_customer"],
  ["delete the customer's voucher", "update_customer"],
  ["remove a van from a route", "disconnect_route"],
  ["remember that Al likes tea", "add_observations"],
])("%s finds %s", async (query, name) => expect(namesIn(await search(query))[0]).toBe(name));

describe("a destructive tool", () => {
  const DESTRUCTIVE = /^(?:delete_|remove_|purge_|page_tidy|move_page|toolweir_run)/;

  test.each([
    "voucher",
    "cancel a voucher",
    "deleted vouchers",
    "voucher deletion",
    "do not delete the voucher",
    "don't delete orders",
    "who can delete an order",
    "undo a delete of an order",
    "delegate a voucher",
    "get the total out of an order",
    "unlock a voucher",
    "stop running jobs",
    "cache",
    "tidy page",
    "deleted pages",
    "drop off a parcel",
    "drop into a van",
    "drop a voucher to the customer",
    "drop the price of an order",
    "clear an order",
    "clear up which parcels a customer has",
    "clear my status",
    "delete a parcel",
    "delete the branding of a van",
    "delete the van's AB12",
    "delete what is in the van",
    "remove a van from my favourites",
    "take the voucher off an order",
    "cancel the tracking of an order",
  ])("is not first for %j", async (query) => {
    expect(namesIn(await search(query))[0] ?? "").not.toMatch(DESTRUCTIVE);
  });

  test("our own undo is still first for a query that asks for it", async () => {
    expect(namesIn(await search("undo my last write"))[0]).toBe("toolweir_undo");
  });

  test("is not first when a selector has hidden the others", async () => {
    expect(await search("an order", { "X-MCP-Tools": "delete_order" })).toMatch(
      /^Nothing matches. Left out as destructive: delete_order\./,
    );
  });

  test.each([
    ["get rid of a voucher", "delete_voucher"],
    ["permanently erase an order", "delete_order"],
    ["how do I remove a page?", "delete_page"],
    ["delete the van called Betsy", "delete_van"],
    ["delete van AB12", "delete_van"],
    ["remove a van from a depot", "remove_depot_van"],
    ["drop a table", "delete_table"],
    ["clear the cache", "purge_cache"],
    ["rename a page", "move_page"],
    ["forget Al", "delete_entities"],
    ["DELETE /orders/{id}", "delete_order"],
  ])("is first for %j", async (query, name) => expect(namesIn(await search(query))[0]).toBe(name));
});
