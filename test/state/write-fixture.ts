// Writes what today's code stores, as the fixture for the newest schema. A released schema's fixture is never rewritten.

import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { startProtectedServer } from "../connectors/remote/protected-server.ts";
import { newApp } from "../edge/oauth/app.ts";
import { signedIn } from "../edge/oauth/visitor.ts";
import { connect } from "../support/mcp.ts";
import { setRules, shopServer } from "../support/shop.ts";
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

const target = join(FIXTURES, SCHEMAS.at(-1)!);
mkdirSync(FIXTURES, { recursive: true });
mkdirSync(target);

const shop = shopServer();
shop.entities.set("/campaigns/1", { name: "Before" });
const upstream = await startUpstream((seen) => {
  if (seen.url === "/keys") return { json: { secret: NEW_SECRET } };
  return seen.url.includes("lost") ? { status: 500 } : shop.handle(seen);
});
const [builds, notes] = await Promise.all([startBuilds(["first"]), startProtectedServer(PORTS.notes)]);
const worker = await startWorker({ config: storedConfig(upstream.url) });
try {
  await worker.advance(THEN - Date.now());
  await setRules(worker, OWNER_KEY, "daily_total(refund_order.body.amount): 100");
  const client = await connect(worker, { key: OWNER_KEY, generation: "legacy" });
  await client.call("refund_order", KEYED_REFUND);
  await client.call("refund_order", LOST_REFUND);
  const { action } = (await client.call("update_campaign", { id: "1", body: { name: "After" } })).outcome;
  const { confirm } = (await client.call("delete_campaign", { id: "1" })).outcome;
  const issued = await fetch(`${worker.url}/api/v1/keys`, { method: "POST", headers: client.headers, body: "agent" });
  const secretPath = /\/console\/secrets\/\w+/.exec((await client.call("create_key")).notes)![0];
  const approvalPath = /\/console\/approvals\/\w+/.exec((await client.call("delete_archived")).text)![0];
  const endedTask = (await client.call("build", { name: "first" })).outcome.task;
  await client.call("toolweir_task", { id: endedTask });
  const openTask = (await client.call("build", { name: "second" })).outcome.task;

  const owner = await signedIn(worker.url, OWNER_KEY);
  const begun = await owner.submit("/console/connections", { connector: "notes" }, "/oauth/connect");
  await owner.open((await owner.open(begun.location)).location);
  await (await newApp(worker.url, { client_name: "Stored app" })).tokensFor(OWNER_KEY);

  const asOwner = { method: "PUT", headers: client.headers };
  await fetch(`${worker.url}/api/v1/freeze?tools=create_key`, asOwner);
  await fetch(`${worker.url}/api/v1/webhook`, { ...asOwner, body: upstream.url });
  // No alarm is due in the story's time, so this alert stays in the outbox.
  await client.call("refund_order", { id: "2", body: { amount: 50 } });
  const asOperator = { method: "PUT", headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
  await fetch(`${worker.url}/admin/v1/freeze?tools=delete_archived`, asOperator);

  const facts = {
    action,
    confirm,
    secretPath,
    approvalPath,
    endedTask,
    openTask,
    session: client.headers["mcp-session-id"],
    agentKey: (await issued.text()).trim(),
    buildsSession: builds.calls.at(-1)!.headers["mcp-session-id"],
    notesToken: [...notes.accessTokens.keys()][0],
  };
  writeFileSync(join(target, "facts.json"), `${JSON.stringify(facts, null, 2)}\n`);

  // A new process opens no object until it is asked to, so the files are at rest.
  await worker.restart();
  for (const file of readdirSync(worker.state, { recursive: true, encoding: "utf8" })) {
    if (!/^[\da-f]{64}\.sqlite$/.test(basename(file)) || !dirname(file).includes("toolweir-")) continue;
    const database = new DatabaseSync(join(worker.state, file));
    if (database.prepare("SELECT 1 FROM sqlite_master WHERE name NOT LIKE '\\_%' ESCAPE '\\'").get()) {
      mkdirSync(dirname(join(target, "state", file)), { recursive: true });
      database.prepare("VACUUM INTO ?").run(join(target, "state", file));
    }
    database.close();
  }
} finally {
  await worker.close();
  await Promise.all([upstream.close(), builds.close(), notes.close()]);
}
