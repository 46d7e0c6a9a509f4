import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, test } from "vitest";
import { ROOT } from "../../support/worker.ts";
import { DESCRIPTION } from "./description.ts";
import { id, line, one, useDevHelm } from "./server.ts";

const api = useDevHelm({
  verify: { route: "GET /api/v1/org" },
  undoCreates: true,
  operations: { "GET /api/v1/integrations": { name: "list_integrations" } },
});

test("another route can verify keys, and another operation can be added", async () => {
  expect((await api.client.call("list_integrations")).outcome.status).toBe("ok");
  expect([api.verifications, api.seen.map(line)]).toEqual([[], ["GET /org", "GET /integrations"]]);
});

test("undoCreates deletes a new tag, but not a subscription that may have existed before", async () => {
  api.answer(({ method }) =>
    method === "POST" ? { ...one({ id: id(1), subscriptionId: id(1) }), status: 201 } : undefined,
  );
  const tag = await api.client.call("create_tag", { body: { name: "web" } });
  const tracked = await api.client.call("track_dependency", { slug: "github" });
  for (const { outcome } of [tag, tracked]) {
    await api.client.callConfirmed("toolweir_undo", { action: outcome.action, apply: true });
  }
  expect(api.writes.map(line)).toEqual(["POST /tags", "POST /service-subscriptions/github", `DELETE /tags/${id(1)}`]);
});

test("stdio reads DevHelm's own variables", async () => {
  // A copy that names no live server, in case the variable is ignored.
  const dir = await mkdtemp(join(tmpdir(), "toolweir-devhelm-"));
  const description = join(dir, "openapi.json");
  const servers = [{ url: `${api.url}/replaced` }];
  await writeFile(description, JSON.stringify({ ...JSON.parse(await readFile(DESCRIPTION, "utf8")), servers }));
  const key = api.newKey();
  const client = new Client({ name: "test", version: "1" });
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(ROOT, "src/cli/main.ts"), "stdio", "--api", "devhelm", "--openapi", description],
    env: { DEVHELM_API_TOKEN: key, DEVHELM_API_URL: api.url },
    stderr: "ignore",
  });
  try {
    await client.connect(transport);
    await client.callTool({ name: "get_status_overview" });
  } finally {
    await client.close();
    await rm(dir, { recursive: true });
  }
  expect(api.seen.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/api/v1/dashboard/overview", `Bearer ${key}`],
  ]);
});
