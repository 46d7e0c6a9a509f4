import { cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startProtectedServer } from "../connectors/remote/protected-server.ts";
import { text } from "../connectors/remote/server.ts";
import { signedIn } from "../edge/oauth/visitor.ts";
import { connect } from "../support/mcp.ts";
import { shopServer } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { ADMIN_TOKEN, startWorker } from "../support/worker.ts";
import {
  FIXTURES,
  KEYED_REFUND,
  LOST_REFUND,
  NEW_SECRET,
  OWNER_KEY,
  PORTS,
  SCHEMAS,
  startBuilds,
  storedConfig,
  THEN,
} from "./story.ts";

test.each(SCHEMAS)("data stored under schema %s opens whole", async (schema) => {
  const facts = JSON.parse(await readFile(join(FIXTURES, schema, "facts.json"), "utf8"));
  const state = await mkdtemp(join(tmpdir(), "toolweir-stored-"));
  await cp(join(FIXTURES, schema, "state"), state, { recursive: true });
  const shop = shopServer();
  shop.entities.set("/campaigns/1", { name: "After" });
  const upstream = await startUpstream(shop.handle);
  const [builds, notes] = await Promise.all([startBuilds([]), startProtectedServer(PORTS.notes)]);
  builds.sessions.set(facts.buildsSession, {});
  notes.accessTokens.set(facts.notesToken, { user: "the stored user", scope: "notes" });
  const worker = await startWorker({ config: storedConfig(upstream.url), state });
  onTestFinished(async () => {
    await Promise.all([worker.close(), upstream.close(), builds.close(), notes.close()]);
    await rm(state, { recursive: true });
  });
  await worker.advance(THEN + 60_000 - Date.now());

  const owner = await connect(worker, { key: OWNER_KEY, generation: "legacy" });
  owner.headers["mcp-session-id"] = facts.session;
  const { attempts } = (await owner.call("toolweir_history", { attempts: true })).data;
  expect(attempts.map(({ tool, status }: any) => `${tool} ${status}`)).toEqual([
    ...(schema >= "0003" ? ["refund_order refused"] : []),
    "build pending",
    "build ok",
    "delete_archived refused",
    "create_key ok",
    "delete_campaign refused",
    "update_campaign ok",
    "refund_order unknown",
    "refund_order ok",
  ]);
  expect(await owner.call("refund_order", KEYED_REFUND)).toMatchObject({
    data: { done: "/orders/1/refunds" },
    outcome: { repeat: true },
  });
  expect((await owner.call("refund_order", LOST_REFUND)).outcome.code).toBe("conflict");
  expect((await owner.call("refund_order", { id: "2", body: { amount: 11 } })).text).toContain("today's 90");
  expect(upstream.writes).toEqual([]);

  const agent = await connect(worker, { key: facts.agentKey });
  await agent.call("toolweir_undo", { action: facts.action, apply: true });
  expect([shop.entities.get("/campaigns/1"), upstream.last.headers.authorization]).toEqual([
    { name: "Before" },
    `Bearer ${OWNER_KEY}`,
  ]);
  expect((await agent.call("delete_campaign", { id: "1", _confirm: facts.confirm })).outcome.status).toBe("ok");

  expect((await owner.call("toolweir_task", { id: facts.endedTask })).text).toBe("Built first");
  expect((await owner.call("toolweir_task", { id: facts.openTask })).outcome.status).toBe("pending");
  builds.set({
    methods: { "tasks/get": () => ({ status: "completed" }), "tasks/result": ({ taskId }) => text(taskId) },
  });
  expect((await owner.call("toolweir_task", { id: facts.openTask })).text).toBe("second");
  expect((await owner.call("whoami")).text).toBe("the stored user");
  expect(builds.requests("initialize")).toEqual([]);

  const person = await signedIn(worker.url, OWNER_KEY);
  expect((await person.submit(facts.secretPath, {})).html).toContain(NEW_SECRET);
  expect((await person.open(facts.approvalPath)).html).toContain("DELETE /campaigns/archived");
  expect((await person.open("/console/connections")).html).toContain("Stored app");

  const activity = await person.open("/console?tool=update");
  expect(activity.html).toMatch(/<del><code>&quot;Before&quot;.*<ins><code>&quot;After&quot;/);
  if (schema >= "0003") {
    expect(activity.html).toContain("You have frozen create_key. The operator has frozen delete_archived, for every");
    expect((await person.open("/console?show=events")).html).toContain("Webhook set");
    const removed = await fetch(`${worker.url}/api/v1/webhook`, { method: "DELETE", headers: owner.headers });
    expect(await removed.text()).toBe("Removed.\n");
  }

  const tenants = await fetch(`${worker.url}/admin/v1/tenants`, {
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  expect(await tenants.text()).toContain("account:/me");
});
