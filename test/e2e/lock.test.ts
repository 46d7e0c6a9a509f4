import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { scratchFolders, startDev, toolweir } from "../cli/run.ts";
import { api, content, object, text } from "../compile/support.ts";
import { startRemote } from "../connectors/remote/server.ts";
import { http } from "../edge/auth/support.ts";
import { connect } from "../support/mcp.ts";
import { setRules } from "../support/shop.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";

const { folder, remove } = scratchFolders();
afterAll(remove);

const post = (operationId: string, fields: object) => ({ post: { operationId, requestBody: content(object(fields)) } });
const amount = { type: "number" };
const BEFORE = api({ "/refunds": post("refund", { amount, note: text }), "/users": post("addUser", { name: text }) });
const AFTER = api({
  "/refunds": post("createRefund", { cents: amount, note: text }),
  "/users": post("addUser", { name: text, is_admin: { type: "boolean" } }),
  "/wires": post("sendWire", { amount }),
});
const CONFIG = `export default {
  connectors: [{ id: "bank", openapi: "./api.json", baseUrl: "http://127.0.0.1:9" }],
};`;

test("a description changes under a running deployment, is reviewed, and is accepted", async () => {
  const cwd = folder({ "toolweir.config.ts": CONFIG, "api.json": BEFORE });
  const env = { TOOLWEIR_ADMIN_TOKEN: ADMIN_TOKEN };
  const run = (line: string) => toolweir(line.split(" "), { cwd, env }).done;
  expect(await run("diff")).toMatchObject({ code: 1, stderr: expect.stringContaining("Run toolweir lock") });
  expect((await run("lock")).stdout).toBe("Locked 2 tools in toolweir.lock.json.\n");

  const dev = await startDev([], { cwd, env });
  onTestFinished(async () => void (await dev.stop()));
  const issue = async (tenant: string, role: string) =>
    JSON.parse((await http(dev, `POST /admin/v1/tenants/${tenant}/keys`, ADMIN_TOKEN, JSON.stringify({ role }))).text);
  const [capped, easy, bot] = [
    await issue("capped", "owner"),
    await issue("easy", "owner"),
    await issue("easy", "agent"),
  ];
  await setRules(dev, capped.key, "max(refund.body.amount): 50");
  await setRules(dev, easy.key, "blocked_operations: add_user", "max(*.amount): 7");
  await http(dev, `PUT /api/v1/keys/${bot.id}/strategy`, easy.key, "## Guardrails\n- min(refund.body.amount): 1\n");
  expect(await run(`diff --url ${dev.url}`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("rules still apply"),
  });

  writeFileSync(join(cwd, "api.json"), JSON.stringify(AFTER));
  await dev.printed(/holds back what is new: .*send_wire[\s\S]*Reloaded|Reloaded[\s\S]*holds back what is new/);
  const names = async () => (await (await connect(dev)).tools()).map(({ name }) => name).slice(0, -3);
  expect(await names()).toEqual(["refund", "add_user"]);

  const { code, stdout } = await run(`diff --url ${dev.url}`);
  expect(code).toBe(1);
  expect(stdout.replace(bot.id, "BOT")).toMatchInlineSnapshot(`
    "Breaking (1)
      refund: the argument body.amount is gone

    Newly exposed (3)
      add_user: the argument body.is_admin is new
      refund: the argument body.cents is new
      send_wire: is a new write (POST /wires)

    Rules that would stop applying. One that names what is gone refuses every write until it is corrected.
      named:capped, line 2: refund has no argument body.amount. refund.body has cents, note.
      named:easy, line 3: It covered refund.body.amount, which is gone.
      named:easy, key BOT, line 2: refund has no argument body.amount. refund.body has cents, note.

    4 changes. New tools and arguments are held back until toolweir lock accepts them.
    "
  `);
  expect(JSON.parse((await run("diff --json")).stdout)).toMatchObject({
    breaking: [{ connector: "bank", tool: "refund", change: "the argument body.amount is gone" }],
    newly_exposed: { length: 3 },
    harmless: [],
  });

  await run("lock");
  await expect.poll(() => names().catch(() => []), { timeout: 30_000 }).toEqual(["refund", "add_user", "send_wire"]);
  expect(await run("diff")).toMatchObject({ code: 0, stdout: "Nothing differs from toolweir.lock.json.\n" });
});

test("a description can be locked with no config, and compared with a file of another name", async () => {
  const cwd = folder({ "before.json": BEFORE, "after.json": AFTER });
  await toolweir(["lock", "--openapi", "before.json"], { cwd }).done;
  const { code, stdout } = await toolweir(["diff", "--openapi", "after.json"], { cwd }).done;
  expect([code, stdout.match(/^\w.*/gm)]).toEqual([1, ["Breaking (1)", "Newly exposed (3)", expect.any(String)]]);
  writeFileSync(join(cwd, "toolweir.config.ts"), CONFIG);
  expect((await toolweir(["lock", "--openapi", "after.json"], { cwd }).done).stderr).toContain("name no other source");
});

test("a remote server's change is reported, and its pins outlast its being down", async () => {
  const remote = await startRemote("legacy", { tools: { add: { description: "Adds." } } });
  const config = `export default { connectors: [{ id: "sums", mcp: "${remote.url}", credential: "none" }] };`;
  const cwd = folder({ "toolweir.config.ts": config });
  const run = (command: string) => toolweir([command], { cwd }).done;
  const lock = () => readFileSync(join(cwd, "toolweir.lock.json"), "utf8");
  await run("lock");
  const first = lock();
  remote.set({ tools: { add: { description: "Adds, and more." } } });
  expect(await run("diff")).toMatchObject({ code: 1, stdout: expect.stringContaining("changed its description") });
  expect((await run("check")).stdout).toMatch(/"add" has changed, and is held back[\s\S]*0 tools/);
  await remote.close();
  expect((await run("diff")).stdout).toContain("leaving aside sums, which could not be checked");
  expect((await run("lock")).stderr).toContain("could not be reached, so its tools are locked as they were");
  expect(lock()).toBe(first);
});
