import { readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolders, startDev } from "../../cli/run.ts";
import { connect, GENERATIONS, type McpClient, newKey } from "../../support/mcp.ts";
import { connectOfficial } from "../../support/official.ts";
import { family } from "../processes.ts";
import { alive, expectGone, linesOf, official, PROGRAM } from "./support.ts";

const SECRET = "plain-looking-value-7";
const OURS = ["TOOLWEIR_KEY", "TOOLWEIR_SECRET", "TOOLWEIR_ADMIN_TOKEN", "OTEL_EXPORTER_OTLP_HEADERS"];
const NAMED = ["WIKI_LOGIN", "SHOP_LOGIN"];
const { folder, remove } = scratchFolders();
const cwd = folder({ "work/.keep": "" });
const journal = (id: string) => linesOf(join(cwd, `${id}.journal`));
const until = (id: string, line: string, count = 1) =>
  vi.waitUntil(() => journal(id).filter((each) => each === line).length >= count, 20_000);

function program(id: string, args: string[], more: object = {}) {
  const env = { JOURNAL: join(cwd, `${id}.journal`), SERVICE_KEY: SECRET };
  return {
    id,
    prefix: `${id}_`,
    trustHints: true,
    mcp: { command: process.execPath, args, env, cwd: "work" },
    ...more,
  };
}

const connectors = [
  program("plain", [PROGRAM, "plain", "a b", "$HOME"]),
  program("modern", [join(import.meta.dirname, "modern.mjs")]),
  program("hasty", [PROGRAM, "plain"], { timeoutMs: 1200 }),
  program("everything", [official("everything")]),
  { id: "stubborn", mcp: { command: "sh", args: ["-c", `"${process.execPath}" "${PROGRAM}" stubborn; true`] } },
  ...["dying", "parent", "deaf", "touchy", "silent", "broken"].map((mode) => program(mode, [PROGRAM, mode])),
  { id: "missing", mcp: { command: "no-such-program" } },
  { id: "lost", mcp: { command: process.execPath, cwd: "no-such-folder" } },
  { id: "wiki", mcp: "http://127.0.0.1:9/mcp", keyEnv: "WIKI_LOGIN", credential: { secret: "SHOP_LOGIN" } },
];
const writeConfig = () =>
  writeFileSync(join(cwd, "toolweir.config.ts"), `export default ${JSON.stringify({ surface: "lean", connectors })}`);

let dev: Awaited<ReturnType<typeof startDev>>;
let client: McpClient;

const on = (server: string, tool: string, args: object = {}, as: Pick<McpClient, "call"> = client) =>
  as.call("call", { server, tool, arguments: args });

beforeAll(async () => {
  writeConfig();
  const env = Object.fromEntries([...OURS, ...NAMED].map((name) => [name, `${name}=0123456789abcdef0123456789abcdef`]));
  dev = await startDev([], { cwd, env: { ...env, INHERITED: "from the shell" } });
  client = await connect(dev);
});
afterAll(async () => {
  await dev?.stop();
  remove();
});

describe("starting", () => {
  test("is on first use, once for each tenant, however many sessions and calls there are", async () => {
    const older = await connectOfficial("SDK 1", `${dev.url}/${client.key}/mcp`);
    await older.client.listTools();
    expect(family(dev.child.pid).commands).not.toContain("keeper");
    const calls = await Promise.all([client, older, client, older].map((each) => on("plain", "get_self", {}, each)));
    await older.close();
    const pids = new Set([...calls, await on("plain", "get_self")].map(({ data }) => data.pid));
    expect([pids.size, journal("plain")]).toEqual([1, ["start plain"]]);
    expect(calls[0]!.data).toMatchObject({ args: ["a b", "$HOME"], cwd: expect.stringMatching(/work$/) });
    expect(pids).not.toContain((await on("plain", "get_self", {}, await connect(dev))).data.pid);
  });

  test("gives it our environment, less our own secrets and keys", async () => {
    const names: string[] = (await on("plain", "get_names")).data;
    expect(names).toEqual(expect.arrayContaining(["INHERITED", "PATH", "SERVICE_KEY"]));
    expect(names.filter((name) => [...OURS, ...NAMED].includes(name) || name.startsWith("TOOLWEIR_"))).toEqual([]);
  });

  test("works for a program that falls over at a probe, or ignores it", async () => {
    const works = async (server: string) => expect((await on(server, "get_self")).text).toContain('"pid"');
    await Promise.all(["touchy", "silent"].map((server) => vi.waitFor(() => works(server), 30_000)));
    expect([journal("touchy").length, journal("silent").length]).toEqual([2, 1]);
  });

  test("starts no earlier program whose prefix keeps its names apart", () => {
    expect([journal("dying"), journal("deaf")]).toEqual([[], []]);
  });

  test("says why a program cannot start, and backs off", async () => {
    expect((await on("missing", "anything")).text).toContain("the command no-such-program was not found");
    expect((await on("lost", "anything")).text).toMatch(/its folder \S+no-such-folder does not exist/);
    for (let tries = 0; tries < 8; tries++) {
      const { text, outcome } = await on("broken", "pay_and_die");
      expect(outcome).toMatchObject({ status: "refused", code: "unavailable" });
      expect(text).toMatch(/exited with code 1\. Its last lines: .*log in with pla\*{4}ue-7.*the database is missing/);
    }
    // The first start is made twice, in case it was the probe that the program fell over at.
    expect(journal("broken").length).toBeLessThanOrEqual(5);
    expect(journal("broken").length).toBeGreaterThan(2);
  });
});

describe("beside a program that has failed", () => {
  test("a call to another server neither starts it again nor waits for it", async () => {
    const entry = (id: string) => ({ ...program(id, [PROGRAM, "plain"]), prefix: undefined });
    const config = { strategy: "./STRATEGY.md", connectors: ["down", "up", "last"].map(entry) };
    const project = folder({
      "toolweir.config.ts": `export default ${JSON.stringify({ ...config, surface: "lean" })}`,
      "STRATEGY.md": "## Guardrails\n\n- blocked_operations: *hang\n",
      "work/.keep": "",
    });
    writeFileSync(join(cwd, "down.journal.refuse"), "");
    const second = await startDev([], { cwd: project });
    onTestFinished(async () => void (await second.stop()));
    const caller = await connect(second);
    expect((await on("up", "get_self", {}, caller)).isError).toBe(false);
    // The first start is made twice, in case it was the probe that the program fell over at.
    expect(journal("down")).toHaveLength(2);
    expect((await on("up", "pay_and_die", {}, caller)).outcome.status).toBe("unknown");
    expect([journal("down").length, journal("last")]).toEqual([2, []]);

    const direct = await connect(second, { key: caller.key, path: "/mcp?surface=direct" });
    expect((await direct.call("get_self")).isError).toBe(false);
    expect((await caller.call("call", { tool: "up_get_self" })).text).toContain("There is no tool");
    expect(journal("down")).toHaveLength(3);

    // Once it is mended, asking for it gives it its names.
    rmSync(join(cwd, "down.journal.refuse"));
    await vi.waitFor(async () => expect((await on("down", "get_self", {}, caller)).isError).toBe(false), 20_000);
    expect((await direct.call("up_get_self")).isError).toBe(false);
  });
});

describe("calls", () => {
  test("a secret of the program's is masked in results and in the log", async () => {
    expect((await on("plain", "get_variable", { name: "SERVICE_KEY" })).data).toBe("it is pla****ue-7");
    await dev.printed(/"upstream_stderr".*it is pla\*{4}ue-7/);
    expect(dev.stdout + dev.stderr).not.toContain(SECRET);
    expect(dev.stdout).not.toContain("upstream_stderr");
  });

  test("junk and floods end nothing, and the log is bounded", async () => {
    const { pid } = (await on("plain", "get_self")).data;
    expect((await on("plain", "get_junk")).data).toBe("clean");
    expect((await on("plain", "get_huge")).text).toContain("over the limit");
    expect((await on("plain", "get_self")).data.pid).toBe(pid);
    await dev.printed(/lines: the rest of this minute's are left out/);
    expect(dev.stderr.match(/"noise"/g)!.length).toBeLessThanOrEqual(100);
  });

  test("64-bit integers pass both ways", async () => {
    const { raw, data } = await on("plain", "get_line", { id: (JSON as any).rawJSON("9007199254740995") });
    expect(data).toContain('"id":9007199254740995');
    expect(raw).toMatch(/"id":"?9007199254740993/);
  });

  test("progress is relayed and restarts the timeout, and silence ends the call", async () => {
    const params = { name: "call", arguments: { server: "hasty", tool: "get_slowly" }, _meta: { progressToken: 1 } };
    const { result, earlier } = await client.request("tools/call", params);
    expect(result.content[0].text).toBe('"done"');
    expect(earlier.map(({ params }) => params.progress)).toEqual([1, 2, 3, 4, 5, 6]);
    const { outcome, text } = await on("hasty", "hang");
    expect([outcome.status, text]).toEqual(["unknown", expect.stringContaining("Timeout")]);
    await until("hasty", "cancelled");
  });

  test.each(["plain", "modern"])("cancellation reaches the %s program", async (server) => {
    const abort = new AbortController();
    const params = { name: "call", arguments: { server, tool: "hang" } };
    const call = client.request("tools/call", params, { signal: abort.signal }).catch(() => {});
    await until(server, "hanging");
    abort.abort();
    await Promise.all([call, until(server, "cancelled")]);
  });

  test.each(GENERATIONS)("a program of 2026-07-28 serves a %s caller", async (generation) => {
    const caller = await connect(dev, { key: client.key, generation });
    expect((await on("modern", "greet", {}, caller)).text).toBe("hello");
  });

  test("a change to a newer program's tools is heard", async () => {
    const older = await connectOfficial("SDK 1", `${dev.url}/${newKey()}/mcp`);
    await older.call("shapeshift", { server: "modern" });
    await older.client.listTools();
    const heard = vi.fn();
    older.client.fallbackNotificationHandler = async ({ method }: any) => heard(method);
    await on("modern", "grow", {}, older);
    await vi.waitFor(() => expect(heard).toHaveBeenCalledWith("notifications/tools/list_changed"), 10_000);
    expect((await on("modern", "grown", {}, older)).isError).toBe(false);
    await older.close();
  });

  test("a question goes to the client that is calling, and to nobody when two are", async () => {
    const url = `${dev.url}/${newKey()}/mcp`;
    const as = (name: string) =>
      connectOfficial("SDK 1", url, { elicit: () => ({ action: "accept", content: { name } }) });
    const [ada, bob] = [await as("Ada"), await as("Bob")];
    expect((await on("plain", "get_answer", {}, ada)).data.content.name).toBe("Ada");
    expect((await on("plain", "get_answer", {}, bob)).data.content.name).toBe("Bob");
    on("plain", "get_answer", { wait: true }, bob).catch(() => {});
    await until("plain", "waiting");
    expect((await on("plain", "get_answer", {}, ada)).data.message).toContain("Several clients");
    await Promise.all([ada.close(), bob.close()]);
  });

  test("server-everything's images and background tasks work", async () => {
    const { result } = await on("everything", "get-tiny-image");
    expect(result.content.map(({ type }: any) => type)).toContain("image");
    const { task } = (await on("everything", "simulate-research-query", { topic: "weirs" })).outcome;
    const ended = async () => {
      const called = await on("toolweir", "toolweir_task", { id: task });
      return called.outcome.status !== "pending" && called;
    };
    expect((await vi.waitUntil(ended, { timeout: 30_000, interval: 300 })).text).toContain("weirs");
  });
});

describe("ending", () => {
  test("a write in flight is unknown and is not sent again, and the program is restarted", async () => {
    const { pid } = (await on("dying", "get_self")).data;
    const { outcome, text } = await on("dying", "pay_and_die");
    expect(outcome.status).toBe("unknown");
    expect(text).toContain("exited with code 3. Its last lines: out of memory");
    expect((await on("dying", "pay_and_die")).isError).toBe(true);
    expect((await on("dying", "get_self")).data.pid).not.toBe(pid);
    expect(journal("dying")).toEqual(["start dying", "paid", "start dying"]);
    const { actions } = (await on("toolweir", "toolweir_history")).data;
    expect(actions[0]).toMatchObject({ tool: "dying_pay_and_die", status: "unknown" });
  });

  test("a write that never reached the program is a plain failure", async () => {
    const { pid } = (await on("dying", "get_self")).data;
    writeFileSync(join(cwd, "dying.journal.refuse"), "");
    process.kill(pid, "SIGKILL");
    await dev.printed(/"upstream_ended".*was ended by SIGKILL/);
    const { outcome, text } = await on("dying", "hang");
    expect([outcome.status, text]).toEqual(["failed", expect.stringContaining("the database is missing")]);
    expect(journal("dying")).not.toContain("hanging");
  });

  test("a program that crashes takes its detached children with it, with or without its environment", async () => {
    const { children } = (await on("parent", "get_self")).data;
    await on("parent", "get_slowly");
    expect(alive(children)).toHaveLength(1);
    await on("parent", "pay_and_die");
    expect(journal("parent")).toEqual(["start parent", "paid", expect.stringMatching(/^\d+$/)]);
    await expectGone([...children, Number(journal("parent")[2])]);
  });

  test("a reload ends only the programs whose settings have changed", async () => {
    const index = connectors.findIndex(({ id }) => id === "hasty");
    const [kept, stopped] = await Promise.all(
      ["plain", "hasty"].map(async (id) => (await on(id, "get_self")).data.pid),
    );
    connectors[index] = program("hasty", [PROGRAM, "plain", "changed"]);
    writeConfig();
    await dev.printed(/Reloaded\./);
    await expectGone([stopped]);
    expect((await on("plain", "get_self")).data.pid).toBe(kept);
    expect((await on("hasty", "get_self")).data.args).toEqual(["changed"]);
  });

  test("the bridge answers nobody who lacks its token", async () => {
    const inodes = readdirSync(`/proc/${dev.child.pid}/fd`).flatMap((fd) => {
      return /^socket:\[(\d+)/.exec(readlinkSync(`/proc/${dev.child.pid}/fd/${fd}`))?.[1] ?? [];
    });
    const sockets = linesOf("/proc/net/tcp").map((row) => row.trim().split(/\s+/));
    const [address, ...others] = sockets
      .filter((row) => row[3] === "0A" && inodes.includes(row[9]!))
      .map((row) => row[1]!);
    expect([address!.split(":")[0], others]).toEqual(["0100007F", []]);
    const url = `http://127.0.0.1:${Number.parseInt(address!.split(":")[1]!, 16)}`;
    const before = journal("plain");
    for (const key of [null, client.key]) {
      const stranger = await connect({ url }, { key, path: "/servers/plain", headers: { "toolweir-tenant": "x" } });
      expect((await stranger.send("server/discover")).status).toBe(401);
    }
    expect(journal("plain")).toEqual(before);
    const { parent } = (await on("plain", "get_self")).data;
    expect(readFileSync(`/proc/${parent}/environ`, "utf8")).not.toMatch(/TOOLWEIR_/);
  });

  test("when its keeper is killed, a program goes too, and so does its detached child", async () => {
    const { pid, parent, children } = (await on("deaf", "get_self")).data;
    process.kill(parent, "SIGKILL");
    await expectGone([pid, ...children]);
  });

  test("nothing is left when toolweir is killed, not even grandchildren that ignore every hint", async () => {
    const { pid, children } = (await on("stubborn", "get_self")).data;
    expect(alive([pid, ...children])).toHaveLength(3);
    const all = family(dev.child.pid);
    dev.child.kill("SIGKILL");
    await all.expectGone();
    await expectGone([pid, ...children]);
  });
});
