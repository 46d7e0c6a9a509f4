import { describe, expect, test } from "vitest";
import { connect, GENERATIONS } from "../../support/mcp.ts";
import { api, notes, useDeployment, wiki, worker } from "./deployment.ts";
import { FIVE, namesOf, received, tokensOf } from "./support.ts";

useDeployment();

describe("shapeshift", () => {
  test("under 2026-07-28 the list stays at five and nothing is stored", async () => {
    const client = await connect(worker);
    expect((await client.call("shapeshift", { server: "notes" })).text).toContain("echo(text?)");
    expect(await namesOf(client)).toEqual(FIVE);
    expect((await client.call("call", { tool: "echo" })).text).toContain("ambiguous");
  });

  test("a failed mount leaves the earlier one in place", async () => {
    const client = await connect(worker, { generation: "legacy" });
    await client.call("shapeshift", { server: "notes" });
    const before = await namesOf(client);
    wiki.answer(() => ({ status: 503 }));
    const failures = [
      [{ server: "wiki" }, "unavailable"],
      [{ server: "billing" }, "credential_required"],
      [{ server: "shp" }, "invalid_arguments"],
      [{ server: "shop", tools: ["get_me", "get_mee"] }, "invalid_arguments"],
      [{ tools: ["echo"] }, "invalid_arguments"],
    ] as const;
    for (const [args, code] of failures) expect((await client.call("shapeshift", args)).outcome.code).toBe(code);
    expect(await namesOf(client)).toEqual(before);
    expect(received(notes, "DELETE")).toEqual([]);
  });

  test.each(GENERATIONS)(
    "%s: unmounting ends the upstream session and drops the list, unless kept",
    async (generation) => {
      const client = await connect(worker, { generation });
      const counts = () => ["tools/list", "DELETE"].map((method) => received(notes, method).length);
      await client.call("shapeshift", { server: "notes" });
      await client.call("shapeshift", { keep: true });
      await client.call("shapeshift", { server: "notes" });
      expect(counts()).toEqual([1, 0]);
      await client.call("shapeshift");
      await client.call("shapeshift", { server: "notes" });
      expect(counts()).toEqual([2, 1]);
    },
  );

  test("a large server's signatures stay within the budget, and say what is left out", async () => {
    const { text } = await (await connect(worker)).call("shapeshift", { server: "warehouse" });
    expect(tokensOf(text)).toBeLessThanOrEqual(1500);
    expect(text).toMatch(/… and \d+ more.*Tags: group0, group1, group2/);
  });

  test("a mounted tool cannot take the name of one of the five", async () => {
    const client = await connect(worker, { generation: "legacy" });
    await client.call("shapeshift", { server: "notes" });
    expect(await namesOf(client)).toEqual([...FIVE, "echo", "notes_search", "fail"]);
    expect((await client.call("notes_search")).text).toBe("search at /notes");
    for (const tool of ["search", "notes_search"])
      expect((await client.call("call", { tool })).text).toBe("search at /notes");
  });
});

describe("call", () => {
  test("resolves by server, then the mount, then a unique name", async () => {
    const client = await connect(worker, { generation: "legacy" });
    const echo = async (text: string, server?: string) =>
      (await client.call("call", { tool: "echo", arguments: { text }, server })).text;
    expect(await echo("1")).toMatch(/^ValidationError: echo is ambiguous.*on notes.*on wiki/);
    expect([...received(notes, "tools/call"), ...received(wiki, "tools/call")]).toEqual([]);
    await client.call("shapeshift", { server: "wiki" });
    expect(await echo("2")).toBe("echo at /wiki");
    expect(await echo("3", "notes")).toBe("echo at /notes");
    expect((await client.call("call", { tool: "fail" })).isError).toBe(true);
  });

  test("does not send a write to the only server that happens to be up", async () => {
    notes.answer(() => ({ status: 503 }));
    const client = await connect(worker);
    expect((await client.call("call", { tool: "echo" })).outcome.code).toBe("unavailable");
    expect(received(wiki, "tools/call")).toEqual([]);
    expect((await client.call("call", { tool: "get_me" })).isError).toBe(false);
  });

  test("an unknown name lists candidates, and bad arguments bring the schema", async () => {
    const client = await connect(worker);
    expect((await client.call("call", { tool: "get_campain" })).text).toContain("Candidates: get_campaign");
    const invalid = await client.call("call", { tool: "get_campaign" });
    expect(invalid.text).toMatch(/^ValidationError: id/);
    expect(JSON.parse(/takes: (.*)/.exec(invalid.notes)![1]!).required).toEqual(["id"]);
  });

  test.each([
    ["call", {}],
    ["call", { tool: "get_me", arguments: [] }],
    ["call", { tool: "get_ad", id: "1" }],
    ["call", { tool: "get_me", arguments: { _select: "a" }, _select: "b" }],
    ["search", { query: " " }],
    ["search", { qeury: "ads" }],
    ["auth", {}],
    ["shapeshift", { server: {} }],
    ["status", { verbose: true }],
  ])("%s refuses %j", async (name, args) => {
    const { isError, outcome } = await (await connect(worker)).call(name, args);
    expect([isError, outcome.code, api.seen]).toEqual([true, "invalid_arguments", []]);
  });
});
