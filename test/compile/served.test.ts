import { afterAll, beforeEach, expect, it } from "vitest";
import { connect } from "../support/mcp.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";
import { api, content, object, query, text } from "./support.ts";

const [home, allowed, foreign] = await Promise.all([startUpstream(), startUpstream(), startUpstream()]);
const integer = { type: "integer" };
const action = (name: string) => ({
  operationId: `GET_${name}`,
  parameters: [query("Action", { type: "string", enum: [name] }, { required: true })],
});
const paths = {
  "/trees": {
    get: {
      operationId: "listTrees",
      parameters: [
        query("pageable", object({ page: integer, size: integer }, "page", "size"), { required: true }),
        query("plot.id"),
        query("Planted<"),
        query("token", text, { description: "Authentication token." }),
      ],
    },
  },
  "/trees/{id}/notes": {
    post: {
      operationId: "addNote",
      requestBody: { required: true, ...content(object({ body: text, by: text }, "body", "by")) },
    },
  },
  "/#Action=DeleteQueue": { get: action("DeleteQueue") },
  "/#Action=SendMessage": { get: action("SendMessage") },
  "/#Action=ListQueues": { get: action("ListQueues") },
  "/near": { get: { servers: [{ url: `${allowed.url}/v2` }] } },
  "/far": { get: { servers: [{ url: foreign.url }] } },
};
const worker = await startWorker({
  config: {
    connectors: [
      {
        id: "forest",
        openapi: api(paths, { servers: [{ url: home.url }] }),
        allowOrigins: [allowed.url],
        operations: {
          "GET /trees": {
            arguments: { page: "pageable.page" },
            defaults: { page: 0 },
            force: { "pageable.size": 50, plot_id: "north" },
          },
          "POST /trees/{id}/notes": { arguments: { tree_id: "id", message: "body.body" }, force: { "body.by": "MCP" } },
        },
      },
    ],
  },
});
const client = await connect(worker, { key: "key-of-the-forester" });

beforeEach(() => home.reset());
afterAll(() => Promise.all([worker, home, allowed, foreign].map((each) => each.close())));

it("sends aliased, lifted, defaulted and forced parameters under their own names", async () => {
  await client.call("list_trees", { Planted_lt: "2020", plot_id: "south", token: "smuggled" });
  expect(home.seen.map(({ url }) => url.split(/[?&]/).sort())).toEqual([
    ["/trees", "Planted%3C=2020", "page=0", "plot.id=north", "size=50"],
  ]);
});

it("rebuilds a body that is no longer an argument", async () => {
  await client.call("add_note", { tree_id: 7, message: "Leaning" });
  expect(home.seen).toMatchObject([{ url: "/trees/7/notes", json: { body: "Leaning", by: "MCP" } }]);
});

it("sends the key to an operation's own server only when its origin is allowed", async () => {
  await client.call("get_near");
  expect(allowed.seen).toMatchObject([{ url: "/v2/near", headers: { authorization: "Bearer key-of-the-forester" } }]);
  expect(await client.call("get_far")).toMatchObject({ isError: true, text: expect.stringContaining("allowOrigins") });
  expect(foreign.seen).toEqual([]);
});

it("serves only the reads among AWS's GETs on a read-only connection", async () => {
  const reader = await connect(worker, { headers: { "x-mcp-readonly": "true" } });
  expect((await reader.call("get_delete_queue", { Action: "DeleteQueue" })).outcome.status).toBe("refused");
  expect((await reader.call("get_send_message", { Action: "SendMessage" })).outcome.status).toBe("refused");
  await reader.call("get_list_queues", { Action: "ListQueues" });
  expect(home.seen.map(({ url }) => url)).toEqual(["/?Action=ListQueues"]);
});

it("asks before a GET that deletes, and never retries a GET that writes", async () => {
  home.answer(() => ({ status: 503 }));
  const { outcome } = await client.call("get_delete_queue", { Action: "DeleteQueue" });
  expect(home.seen).toEqual([]);
  await client.call("get_delete_queue", { Action: "DeleteQueue", _confirm: outcome.confirm });
  await client.call("get_send_message", { Action: "SendMessage" });
  expect(home.seen.map(({ url }) => url)).toEqual(["/?Action=DeleteQueue", "/?Action=SendMessage"]);
});
