import { expect, onTestFinished, test } from "vitest";
import { listRemote } from "../../../src/cli/remote-tools.ts";
import { pinOf } from "../../../src/connectors/remote/index.ts";
import { scratchFolders, startDev, toolweir } from "../../cli/run.ts";
import { oldTransport } from "../../connectors/remote/old-server.ts";
import { ERAS, startRemote } from "../../connectors/remote/server.ts";
import { startUpstream } from "../../support/upstream.ts";

const tool = (name: string, more: object = {}) => ({ name, inputSchema: { type: "object" }, ...more });

test.each(ERAS)("check lists a %s server behind a balancer as the Worker would serve it", async (era) => {
  const first = [tool("trees.count"), tool("bare", { inputSchema: {} }), tool("odd", { inputSchema: 5 })];
  const second = [{ name: "none" }, tool("widget", { _meta: { ui: { visibility: ["app"] } } })];
  const page = ({ cursor }: any) => (cursor ? { tools: second } : { tools: first, nextCursor: "2" });
  const remote = await startRemote(era, {
    methods: { "tools/list": page },
    intercept({ headers }, response) {
      if (remote.seen.length === 1) return void response.setHeader("set-cookie", "node=b2");
      return headers.cookie === "node=b2" ? undefined : { status: 404 };
    },
  });
  onTestFinished(remote.close);
  const report = JSON.parse((await toolweir(["check", "--json", "--mcp", remote.url]).done).stdout);
  expect(report.tools.map(({ name, route }: any) => `${name} ${route}`)).toEqual([
    "trees_count trees.count",
    "bare bare",
    "none none",
  ]);
  expect(report.warnings).toContainEqual(expect.stringContaining('"odd" is skipped'));
  expect(remote.sessions.size).toBe(0);
});

test("a listing keeps what the server said, for hidden tools too", async () => {
  const actedOn = { ui: { visibility: ["app"] }, mureo: { budget: { daily: "n" } } };
  const _meta = { ui: { ...actedOn.ui, resourceUri: "ui://a" }, mureo: actedOn.mureo, other: 1 };
  const item = tool("a.b", { inputSchema: { type: "object", anyOf: [{ required: ["n"] }] }, _meta });
  const remote = await startRemote("modern", { methods: { "tools/list": () => ({ tools: [item] }) } });
  onTestFinished(remote.close);
  const connector = { id: "up", mcp: remote.url, operations: { "a.b": false as const } };
  expect(await listRemote(connector, { header: "x-key", value: "{key}" })).toEqual({ items: [item], skipped: [] });
  expect(pinOf(item)._meta).toEqual(actedOn);
});

test.each([404, 200])("check names the old transport of a server that answers a POST with %i", async (status) => {
  const old = await startUpstream(oldTransport(status));
  onTestFinished(old.close);
  expect(await toolweir(["check", "--mcp", `${old.url}/events`]).done).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/old HTTP\+SSE transport.*Streamable HTTP URL/),
  });
});

test("dev names the old transport as it starts", async () => {
  const old = await startUpstream(oldTransport(405));
  onTestFinished(old.close);
  const scratch = scratchFolders();
  onTestFinished(scratch.remove);
  const dev = await startDev(["--mcp", `${old.url}/sse`], { cwd: scratch.folder() });
  onTestFinished(async () => void (await dev.stop()));
  expect(await dev.printed(/Warning: .*old HTTP\+SSE transport/)).toBeDefined();
});

test("the probe for the old transport does not carry the key to another origin", async () => {
  const elsewhere = await startUpstream();
  onTestFinished(elsewhere.close);
  const moved = { status: 302, headers: { location: elsewhere.url } };
  const server = await startUpstream(({ method }) => (method === "GET" ? moved : { status: 405 }));
  onTestFinished(server.close);
  const listing = await listRemote({ id: "up", mcp: server.url }, { header: "x-key", value: "{key}" }, "my-key");
  expect(listing).toHaveProperty("problem");
  expect(server.last).toMatchObject({ method: "GET", headers: { "x-key": "my-key" } });
  expect(elsewhere.seen.map(({ headers }) => headers["x-key"])).toEqual([]);
});

test("the old transport is still named behind a redirect within the origin", async () => {
  const answer = oldTransport(405);
  const moved = { status: 307, headers: { location: "/sse/" } };
  const old = await startUpstream((seen, response) => (seen.url === "/sse" ? moved : answer(seen, response)));
  onTestFinished(old.close);
  const listing = await listRemote({ id: "up", mcp: `${old.url}/sse` }, { header: "x-key", value: "{key}" });
  expect(listing).toMatchObject({ isOldTransport: true });
});
