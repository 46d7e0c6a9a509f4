import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { scratchFolders, startDev } from "../cli/run.ts";
import { connect } from "../support/mcp.ts";
import { connectOfficial, SDKS } from "../support/official.ts";
import { type Gitea, startGitea } from "./gitea-server.ts";

type Client = Awaited<ReturnType<typeof connectOfficial>>;

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const { folder, remove } = scratchFolders();
let gitea: Gitea;
let dev: Awaited<ReturnType<typeof startDev>>;

beforeAll(async () => {
  gitea = await startGitea();
  dev = await startDev(["--openapi", gitea.description, "--upstream", gitea.api], { cwd: folder() });
});
afterAll(async () => {
  await dev?.stop();
  await gitea?.close();
  remove();
});

describe.each(SDKS)("%s", (sdk) => {
  const repo = sdk.replace(" ", "-");
  const here = { owner: "first", repo };
  let first: Client;
  let second: Client;

  const open = (token: string) =>
    connectOfficial(sdk, `${dev.url}/mcp`, {
      headers: { authorization: `Bearer ${token}`, "x-mcp-surface": "direct" },
    });
  const askGitea = (path: string) => gitea.direct(gitea.users[0], "GET", `/repos/first/${repo}${path}`);

  beforeAll(async () => {
    [first, second] = [await open(gitea.users[0].token), await open(gitea.users[1].token)];
  });
  afterAll(() => Promise.all([first.close(), second.close()]));

  test("lists every operation", async () => {
    const { tools } = await first.client.listTools();
    expect(tools.filter(({ name }: { name: string }) => !name.startsWith("toolweir_"))).toHaveLength(467);
  });

  test("creates a repository, and opens and lists issues", async () => {
    const body = { name: repo, description: "Original", private: true, auto_init: true };
    expect((await first.call("create_current_user_repo", { body })).data.full_name).toBe(`first/${repo}`);
    for (let n = 1; n <= 20; n++) {
      const opened = await first.call("issue_create_issue", {
        ...here,
        body: { title: `Fault ${n}`, body: "It broke." },
      });
      expect(opened.data.number).toBe(n);
    }
    const { data } = await first.call("issue_list_issues", { ...here, limit: 2 });
    expect(data).toHaveLength(2);
    expect((await askGitea("/issues")).headers.get("x-total-count")).toBe("20");
  });

  test("reports 401, 404 and 422 honestly", async () => {
    const stranger = await open("0123456789abcdef0123456789abcdef01234567");
    const failures = {
      401: await stranger.call("user_get_current"),
      404: await second.call("repo_get", here),
      422: await first.call("issue_create_issue", { ...here, body: { title: "" } }),
    };
    await stranger.close();
    for (const [status, failure] of Object.entries(failures)) {
      expect(failure).toMatchObject({ isError: true, outcome: { status: "failed" } });
      expect(failure.text).toMatch(new RegExp(`^ApiError \\(${status}`));
    }
    expect(failures[422].text).toMatch(/title/i);
  });

  test("keeps 200 interleaved calls of two users apart", async () => {
    const callers = Array.from({ length: 200 }, (_, n) => (n % 2 === 0 ? "first" : "second"));
    const results = await Promise.all(callers.map((name) => ({ first, second })[name].call("user_get_current")));
    expect(results.map(({ data }) => data.login)).toEqual(callers);
  });

  test("leaves the repository in place when asked to delete the topic ..", async () => {
    const { outcome } = await first.call("repo_delete_topic", { ...here, topic: ".." });
    expect(outcome).toMatchObject({ status: "refused", code: "invalid_arguments" });
    expect((await askGitea("")).status).toBe(200);
  });

  test("uploads an attachment, byte for byte", async () => {
    const attachment = { base64: PIXEL, filename: "pixel.png", contentType: "image/png" };
    const { data } = await first.call("issue_create_issue_attachment", { ...here, index: 1, body: { attachment } });
    expect(data.name).toBe("pixel.png");
    const stored = await fetch(data.browser_download_url, {
      headers: { authorization: `token ${gitea.users[0].token}` },
    });
    expect(Buffer.from(await stored.arrayBuffer()).toString("base64")).toBe(PIXEL);
  });

  test("downloads an image, byte for byte", async () => {
    const file = { ...here, filepath: "art/pixel.png" };
    expect((await first.call("repo_create_file", { ...file, body: { content: PIXEL } })).isError).toBe(false);
    const { result } = await first.call("repo_get_raw_file", file);
    expect(result.content).toContainEqual(
      expect.objectContaining({ type: "image", mimeType: "image/png", data: PIXEL }),
    );
  });

  test("selects three fields of 20 issues for under 5% of the tokens", async () => {
    const full = countTokens(await (await askGitea("/issues?limit=20")).text());
    const _select = "[].{number: number, title: title, state: state}";
    const { data, text, notes } = await first.call("issue_list_issues", { ...here, limit: 20, _select });
    expect(data).toHaveLength(20);
    expect(data).toContainEqual({ number: 7, title: "Fault 7", state: "open" });
    const selected = countTokens(text + notes);
    console.log(`_select: ${selected} of ${full} tokens (${((100 * selected) / full).toFixed(1)}%)`);
    expect(selected / full).toBeLessThan(0.05);
  });

  test("edits the repository and undoes it", async () => {
    const changed = { description: "Changed", website: "https://example.com", private: false };
    const { outcome } = await first.call("repo_edit", { ...here, body: changed });
    expect(await (await askGitea("")).json()).toMatchObject(changed);
    const undone = await first.call("toolweir_undo", { action: outcome.action, apply: true });
    expect(undone.outcome.status, undone.text).toBe("ok");
    expect(await (await askGitea("")).json()).toMatchObject({ description: "Original", website: "", private: true });
  });
});

test("two agents of one account have different rights, and one is confined to a repository", async () => {
  const [owner] = gitea.users;
  const connector = { id: "gitea", openapi: gitea.description, baseUrl: gitea.api, verify: { route: "GET /user" } };
  const cwd = folder({ "toolweir.config.ts": `export default ${JSON.stringify({ connectors: [connector] })}` });
  const server = await startDev([], { cwd });
  onTestFinished(async () => void (await server.stop()));
  async function agent(label: string, ...rules: string[]) {
    const strategy = `## Guardrails\n${rules.map((rule) => `- ${rule}\n`).join("")}`;
    const reply = await fetch(`${server.url}/api/v1/keys`, {
      method: "POST",
      headers: { authorization: `Bearer ${owner.token}` },
      body: JSON.stringify({ label, strategy }),
    });
    const key = (await reply.text()).trim();
    expect(reply.status, key).toBe(201);
    return connect(server, { key, headers: { "x-mcp-surface": "direct" } });
  }
  for (const name of ["docs", "payroll"]) await gitea.direct(owner, "POST", "/user/repos", { name, private: true });
  const triage = await agent(
    "triage",
    "allowed_operations: repo_get, issue_create_issue, issue_list_issues, issue_edit_issue",
    "allowed(*.owner): first",
    "allowed(*.repo): docs",
    "undo_own_only: true",
  );
  const admin = await agent("admin", "blocked_operations: repo_delete");
  const [docs, payroll] = ["docs", "payroll"].map((repo) => ({ owner: "first", repo }));
  const issue = { body: { title: "From an agent" } };

  expect((await triage.call("issue_create_issue", { ...docs, ...issue })).isError).toBe(false);
  expect((await admin.call("issue_create_issue", { ...payroll, ...issue })).isError).toBe(false);
  const { action } = (await admin.call("issue_edit_issue", { ...docs, index: 1, body: { title: "Renamed" } })).outcome;
  const refusals = [
    await triage.call("issue_create_issue", { ...payroll, body: { title: "Out of bounds" } }),
    await triage.call("issue_list_issues", payroll),
    await triage.call("issue_search_issues", { q: "agent" }),
    await triage.call("repo_get", { ...docs, repo: "Payroll" }),
    await triage.call("repo_edit", { ...docs, body: { private: false } }),
    await triage.call("toolweir_undo", { action, apply: true }),
    await admin.callConfirmed("repo_delete", payroll),
  ];
  expect(refusals.map(({ outcome }) => outcome.code)).toEqual(refusals.map(() => "policy"));
  expect((await triage.tools()).filter(({ name }) => !name.startsWith("toolweir_"))).toHaveLength(4);
  expect((await triage.call("toolweir_history")).raw).not.toContain("payroll");
  const titles = async (repo: string) =>
    ((await (await gitea.direct(owner, "GET", `/repos/first/${repo}/issues`)).json()) as any[]).map(
      ({ title }) => title,
    );
  expect([await titles("docs"), await titles("payroll")]).toEqual([["Renamed"], ["From an agent"]]);
});

test("no token reaches the log", () => {
  expect(dev.stdout).toContain("user_get_current");
  for (const { token } of gitea.users) expect(dev.stdout + dev.stderr).not.toContain(token);
});
