// Writes what today's code stores, as the fixture for the newest schema. A released schema's fixture is never rewritten.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { connect } from "../support/mcp.ts";
import { setRules, shopServer } from "../support/shop.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";
import { FIXTURES, KEYED_REFUND, LOST_REFUND, OWNER_KEY, SCHEMAS, storedConfig, THEN } from "./story.ts";

const target = join(FIXTURES, SCHEMAS.at(-1)!);
mkdirSync(FIXTURES, { recursive: true });
mkdirSync(target);

const shop = shopServer();
shop.entities.set("/campaigns/1", { name: "Before" });
const upstream = await startUpstream((seen) => (seen.url.includes("lost") ? { status: 500 } : shop.handle(seen)));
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
  const facts = { action, confirm, session: client.headers["mcp-session-id"], agentKey: (await issued.text()).trim() };
  writeFileSync(join(target, "facts.json"), `${JSON.stringify(facts, null, 2)}\n`);

  // A new process opens no object until it is asked to, so the files are at rest.
  await worker.restart();
  for (const file of readdirSync(worker.state, { recursive: true, encoding: "utf8" })) {
    if (!/^[\da-f]{64}\.sqlite$/.test(basename(file))) continue;
    const database = new DatabaseSync(join(worker.state, file));
    if (database.prepare("SELECT 1 FROM sqlite_master WHERE name NOT LIKE '\\_%' ESCAPE '\\'").get()) {
      mkdirSync(dirname(join(target, "state", file)), { recursive: true });
      database.prepare("VACUUM INTO ?").run(join(target, "state", file));
    }
    database.close();
  }
} finally {
  await worker.close();
  await upstream.close();
}
