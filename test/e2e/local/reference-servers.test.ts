import { generateKeyPairSync } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { CLI, scratchFolders } from "../../cli/run.ts";
import { connect } from "../../support/mcp.ts";
import { SDKS } from "../../support/official.ts";
import { family } from "../processes.ts";
import { official, overStdio } from "./support.ts";

const PLANTED = "Zq81vLw0pXk42mRt";
const TOKEN = "c0ffee-from-the-file-91";
const { folder, remove } = scratchFolders();
afterAll(remove);

describe.each(SDKS)("server-filesystem and server-memory from one file, through `stdio` with %s", (sdk) => {
  const files = realpathSync(folder({ ".env": `DB_PASSWORD=${PLANTED}\nPORT=8080\n`, "out/old.txt": "", note: TOKEN }));
  const at = (path: string) => `${files}/${path}`;
  const home = folder({
    "mcp.json": {
      mcpServers: {
        files: { command: process.execPath, args: [official("filesystem"), files] },
        memory: {
          command: process.execPath,
          args: [official("memory")],
          env: { MEMORY_FILE_PATH: at("memory.jsonl"), ACME_TOKEN: TOKEN },
        },
        toolweir: { command: process.execPath, args: [CLI, "stdio", "--mcp-config", "mcp.json"] },
      },
    },
    "STRATEGY.md": `## Guardrails\n\n${[
      "write_file.path",
      "edit_file.path",
      "create_directory.path",
      "move_file.source",
      "move_file.destination",
    ]
      .map((argument) => `- allowed(*${argument}): \`${at("out/*")}\`\n`)
      .join("")}`,
  });
  let session: Awaited<ReturnType<typeof overStdio>>;

  beforeAll(async () => {
    session = await overStdio(sdk, ["--mcp-config", join(home, "mcp.json")], folder(), { XDG_STATE_HOME: folder() });
  });
  afterAll(() => session.client.close());

  test("lists five tools with no key, and starts no server until one is used", async () => {
    expect((await session.client.listTools()).tools).toHaveLength(5);
    await session.call("toolweir_history");
    expect(family(session.transport.pid).commands).not.toContain("keeper");
    // A server may take longer to start than `status` waits for it.
    for (const server of ["files", "memory"]) await session.tool("shapeshift", { server });
    const { text } = await session.tool("status");
    expect(text).toMatch(/- files: 14 tools; no credential needed[\s\S]*- memory: 9 tools/);
    expect(session.stderr).toContain('The server "toolweir" is left out, because it is toolweir itself.');
  });

  test("a rule confines writes to one folder", async () => {
    expect((await session.call("write_file", { path: at("out/a.txt"), content: "in" })).isError).toBe(false);
    expect(readFileSync(at("out/a.txt"), "utf8")).toBe("in");
    const outside = [at("b.txt"), at("out/../b.txt"), at("out//../b.txt"), at("out/./../b.txt"), at("outer"), "b.txt"];
    for (const path of outside)
      expect((await session.call("write_file", { path, content: "out" })).outcome.code, path).toBe("policy");
    for (const [source, destination] of [
      [at("out/a.txt"), at("b.txt")],
      [at(".env"), at("out/env")],
    ])
      expect((await session.call("move_file", { source, destination })).outcome.code).toBe("policy");
    expect([at("b.txt"), at("outer"), at("out/env")].filter(existsSync)).toEqual([]);
  });

  test("a planted .env comes back masked, and so does another server's secret", async () => {
    const { raw, text } = await session.call("read_text_file", { path: at(".env") });
    expect(text).toMatch(/^DB_PASSWORD=\S*\*{4}\S*\nPORT=8080/);
    expect(raw).not.toContain(PLANTED);
    expect((await session.call("read_text_file", { path: at("note") })).text).toBe("c0f****e-91");
  });

  test("a file that is read as media, or from its end, is masked too", async () => {
    const { result } = await session.call("read_media_file", { path: at(".env") });
    const copies = [result.content[0], result.structuredContent.content[0]].map(({ resource }) => atob(resource.blob));
    expect(copies).toEqual(Array(2).fill("DB_PASSWORD=Zq8****2mRt\nPORT=8080\n"));
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 1024 });
    writeFileSync(at("id_rsa"), privateKey.export({ type: "pkcs1", format: "pem" }));
    const { text, raw } = await session.call("read_text_file", { path: at("id_rsa"), tail: 5 });
    expect(text).toMatch(/^\S{4,11}\n-----END RSA PRIVATE KEY-----/);
    for (const line of readFileSync(at("id_rsa"), "utf8").split("\n").slice(-5, -3)) expect(raw).not.toContain(line);
  });

  test("the history has each write, and no read", async () => {
    await session.call("create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] });
    expect((await session.call("read_graph")).text).toContain("Ada");
    await session.call("move_file", { source: at("out/old.txt"), destination: at("out/new.txt") });
    const { actions } = (await session.call("toolweir_history")).data;
    expect(actions.map(({ tool }: any) => tool)).toEqual(["move_file", "create_entities", "write_file"]);
  });

  test("a JSON file that holds a secret can be edited by quoting it", async () => {
    const path = at("out/app.json");
    const file = (port: number, password: string) =>
      `{\n  "ratio": 1.0,\n  "port": ${port},\n  "password": "${password}"\n}\n`;
    writeFileSync(path, file(3000, "abcdefgh12"));
    const { text, result } = await session.call("read_text_file", { path });
    expect([text, result.structuredContent.content]).toEqual(Array(2).fill(file(3000, "****")));
    await session.call("edit_file", { path, edits: [{ oldText: '"port": 3000', newText: '"port": 4000' }] });
    expect(readFileSync(path, "utf8")).toBe(file(4000, "abcdefgh12"));
  });

  test("a new rule applies with no restart, and a broken edit keeps it", async () => {
    const strategy = join(home, "STRATEGY.md");
    const add = async (rule: string, said: RegExp) => {
      writeFileSync(strategy, `${readFileSync(strategy, "utf8")}- ${rule}\n`);
      await vi.waitFor(() => expect(session.stderr).toMatch(said), 60_000);
      return (await session.call("create_directory", { path: at("out/new") })).outcome.code;
    };
    expect(await add("blocked_operations: create_directory", /Reloaded\./)).toBe("policy");
    expect(await add("read_onyl: true", /Not reloaded: .*line 9.*\nThe last good rules/)).toBe("policy");
    expect((await session.call("read_graph")).text).toContain("Ada");
  });

  test("the Worker's port takes only the key that was kept for the owner", async () => {
    const [, url, keyFile] = /console is at (\S+)\/console\. Sign in with the key in (.+)\./.exec(session.stderr)!;
    expect(statSync(keyFile!).mode & 0o077).toBe(0);
    const statusAs = async (key?: string | null) =>
      (await (await connect({ url: url! }, { key })).request("tools/list")).status;
    expect([await statusAs(), await statusAs(null), await statusAs(readFileSync(keyFile!, "utf8"))]).toEqual([
      401, 401, 200,
    ]);
  });

  test("logs the servers' standard error, keeps it off the protocol's stream, and leaves nothing running", async () => {
    expect(session.stderr).toMatch(/"event":"upstream_stderr".*"connector":"memory".*running on stdio/);
    expect(session.errors).toEqual([]);
    const { commands, expectGone } = family(session.transport.pid);
    expect(commands.match(/server-(filesystem|memory)/g)).toHaveLength(2);
    expect(commands).not.toContain(TOKEN);
    await session.client.close();
    await expectGone();
  });
});
