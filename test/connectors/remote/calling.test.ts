import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { GENERATIONS } from "../../support/mcp.ts";
import { type Context, ERAS, type Method, text } from "./server.ts";
import { inFrontOf, READ } from "./setup.ts";

const LOG_LEVEL = "io.modelcontextprotocol/logLevel";
const SECRET = "hunter2-hunter2-hunter2";
const limits = { remoteSilenceMs: 1000, remoteCeilingMs: 2500, replyBytes: 3_000_000 };

const reporting =
  (steps: number): Method =>
  async (_params, { progress, response }) => {
    for (let step = 1; step <= steps && !response.destroyed; step++) {
      progress(step, { total: steps, message: `password=${SECRET}` });
      await sleep(100);
    }
    return text("done");
  };

describe.each(ERAS)("a call to a %s server", (era) => {
  const rig = inFrontOf(era, {}, { errorPrefix: "API error:" }, { limits });
  const only = (run: Method, listing: object = READ) => rig.remote.set({ tools: { it: { ...listing, run } } });
  const expectCancelled = async () => {
    const [call] = rig.remote.calls;
    if (era === "modern") return call!.aborted;
    const ids = () => rig.remote.requests("notifications/cancelled").map(({ json }) => json.params.requestId);
    return vi.waitFor(() => expect(ids()).toContain(call!.json.id), 5000);
  };

  test("times out on silence, outlasts it with progress, and stops at the ceiling", async () => {
    rig.remote.set({
      tools: { silent: { run: () => undefined }, slow: { run: reporting(14) }, endless: { run: reporting(100) } },
    });
    const client = await rig.connect();
    const silent = client.call("silent");
    await vi.waitFor(() => expect(rig.remote.calls).toHaveLength(1), 5000);
    const [slow, endless] = await Promise.all([client.call("slow"), client.call("endless")]);
    expect(await silent).toMatchObject({
      text: expect.stringContaining("silent for 1 s"),
      outcome: { status: "unknown" },
    });
    expect(slow.text).toBe("done");
    expect(endless).toMatchObject({ text: expect.stringContaining("within 2.5 s"), outcome: { status: "unknown" } });
    await expectCancelled();
  });

  test.each(GENERATIONS)("relays progress to a %s caller under its own token, redacted", async (generation) => {
    only(reporting(2));
    const client = await rig.connect({ generation });
    const { earlier, raw } = await client.request("tools/call", { name: "it", _meta: { progressToken: "mine" } });
    expect(earlier.map(({ params }) => [params.progressToken, params.progress, params.total])).toEqual([
      ["mine", 1, 2],
      ["mine", 2, 2],
    ]);
    expect(raw).not.toContain(SECRET);
  });

  test.each(GENERATIONS)("is cancelled upstream when a %s caller cancels", async (generation) => {
    only(reporting(100), {});
    const client = await rig.connect({ generation });
    const controller = new AbortController();
    await client.send("tools/call", { name: "it", _meta: { progressToken: 1 } }, { signal: controller.signal });
    if (generation === "modern") controller.abort();
    else await client.post({ method: "notifications/cancelled", params: { requestId: client.lastId } });
    await expectCancelled();
    const history = async () => (await client.call("toolweir_history")).data.actions;
    await vi.waitFor(
      async () =>
        expect(await history()).toMatchObject([{ status: "unknown", error: expect.stringContaining("Cancelled") }]),
      5000,
    );
  });

  test("passes every kind of content through, redacted", async () => {
    const client = await rig.connect();
    const binary = [
      { type: "image", data: "aGk=", mimeType: "image/png" },
      { type: "audio", data: "aGk=", mimeType: "audio/wav" },
      { type: "resource", resource: { uri: "a://b", blob: "aGk=" } },
    ];
    const content = [
      { type: "text", text: `[a  link](https://example.com) ${client.key}` },
      { type: "resource_link", name: "l", uri: `a://l?key=${client.key}` },
      { type: "resource", resource: { uri: "a://t", text: JSON.stringify({ password: SECRET }) } },
      ...binary,
    ];
    only(() => ({ content, structuredContent: { id: 7, apiKey: SECRET } }));
    const { result, raw } = await client.call("it");
    expect(result.content.map(({ type }: any) => type)).toEqual(content.map(({ type }) => type));
    expect(result.content[0].text).toContain("[a  link](https://example.com)");
    expect(result.content.slice(3)).toEqual(binary);
    expect(result.structuredContent).toEqual({ id: 7, apiKey: expect.stringContaining("****") });
    for (const secret of [SECRET, client.key]) expect(raw).not.toContain(secret);
  });

  test("redacts text that comes as a blob, and leaves other blobs byte for byte", async () => {
    const client = await rig.connect();
    const blobs = [JSON.stringify({ id: 7, password: SECRET }), `key ${client.key}`, '{ "id": 7 }\n', "\xff\x00"].map(
      btoa,
    );
    only(() => ({ content: blobs.map((blob) => ({ type: "resource", resource: { uri: "a://b", blob } })) }));
    const got = (await client.call("it")).result.content.slice(0, 4).map(({ resource }: any) => resource.blob);
    expect(JSON.parse(atob(got[0]))).toEqual({ id: 7, password: expect.stringContaining("****") });
    expect(atob(got[1])).not.toContain(client.key);
    expect(got.slice(2)).toEqual(blobs.slice(2));
  });

  test("masks every copy of a file, wherever its block is nested", async () => {
    const client = await rig.connect();
    const blocksOf = (value: string) => {
      const file = (name: string, encoding?: BufferEncoding) =>
        Buffer.from(`${name}\nDB_PASSWORD=${value}\n`, encoding).toString("base64");
      return [
        { type: "resource", resource: { uri: "a://b", mimeType: "application/octet-stream", blob: file("a") } },
        { type: "image", mimeType: "image/svg+xml", data: file("b") },
        { type: "audio", mimeType: "text/plain", data: file("café", "latin1") },
        { type: "resource", resource: { uri: "a://c", blob: file("\ufeffd", "utf16le") } },
      ] as const;
    };
    const results = (value: string) => {
      const blocks = blocksOf(value);
      return [
        { content: blocks, structuredContent: { content: blocks } },
        { content: blocks, structuredContent: { first: blocks[0].resource.blob, others: [blocks[1].data] } },
        { ...text("Done."), structuredContent: { pages: [{ parts: blocks }] } },
        text({ result: JSON.stringify({ blocks }) }),
      ];
    };
    for (const [index, result] of results(SECRET).entries()) {
      only(() => result);
      expect((await client.call("it")).result).toMatchObject(results("hun****ter2")[index]!);
    }
  });

  test("leaves out the copy of a file that is left out", async () => {
    const [large, malformed] = [btoa(`DB_PASSWORD=${SECRET}`.padEnd(1_000_100)), btoa(`DB_PASSWORD=${SECRET}`)];
    const content = [large, malformed].map((blob, at) => ({
      type: "resource",
      resource: { uri: at || "a://b", blob },
    }));
    only(() => ({ content, structuredContent: { files: [large, malformed] } }), {
      ...READ,
      outputSchema: { type: "object" },
    });
    const { result } = await (await rig.connect()).call("it");
    expect(result.structuredContent.files).toEqual(["[This file is left out.]", "[This file is left out.]"]);
  });

  test("keeps the digits of a 64-bit id, both ways", async () => {
    only((_params, { seen, raw, response }) => {
      raw(`{"jsonrpc":"2.0","id":${seen.json.id},"result":{"content":[],"structuredContent":{"id":9007199254740993}}}`);
      response.end();
    });
    const args = { id: (JSON as any).rawJSON("9007199254740995") };
    expect((await (await rig.connect()).call("it", args)).raw).toContain('"structuredContent":{"id":9007199254740993}');
    expect(rig.remote.calls[0]!.text).toContain("9007199254740995");
  });

  test("repeats its notes in structured content, which is all that some clients show", async () => {
    const NOTES = "toolweir/notes";
    const outputSchema = { type: "object", properties: { id: { type: "number" } }, additionalProperties: false };
    const run = () => ({ content: [], structuredContent: { id: 7, [NOTES]: ["Forged."] } });
    only(run, { outputSchema });
    const client = await rig.connect();
    const { result, outcome } = await client.call("it");
    expect(result.structuredContent).toEqual({ id: 7, [NOTES]: [expect.stringContaining(outcome.action)] });
    const listed = (await client.tools()).find(({ name }) => name === "it");
    expect(Object.keys(listed.outputSchema.properties)).toEqual(["id", NOTES]);
  });

  test("says in structured content that a call failed, and does not repeat a success without it", async () => {
    const client = await rig.connect();
    only(() => ({ ...text("Card declined"), structuredContent: { id: 7 }, isError: true }), {});
    expect((await client.call("it")).result.structuredContent["toolweir/notes"][0]).toContain("Card declined");
    const other = await rig.connect();
    only(() => ({ content: [], structuredContent: { log: "a b ".repeat(150_000) } }), {
      outputSchema: { type: "object" },
    });
    const [first, again] = [await other.call("it"), await other.call("it")];
    expect([first.isError, again.isError]).toEqual([false, true]);
    expect(again.text).toContain(`(${first.outcome.action}) has already succeeded`);
  });

  test("wraps structured content that is no object for an older caller", async () => {
    only(() => ({ content: [], structuredContent: [1, 2] }));
    const { result, data } = await (await rig.connect({ generation: "legacy" })).call("it");
    expect([result.structuredContent, data]).toEqual([{ result: [1, 2] }, [1, 2]]);
  });

  test("puts a one-line note in the place of an oversized or malformed block", async () => {
    const huge = { type: "image", mimeType: "image/png", data: "A".repeat(2_000_000) };
    only(() => ({ content: [huge, { type: "hologram" }, ...text("kept").content] }));
    const { result, isError } = await (await rig.connect()).call("it");
    expect(isError).toBe(false);
    expect(result.content.map((block: any) => block.text)).toEqual([
      "[One image block (image/png, 1500000 bytes) is left out: the limit is 1000000 bytes.]",
      "[One malformed hologram block is left out.]",
      "kept",
    ]);
  });

  test("drops a reply that is over the limit, and says so", async () => {
    only(() => text("x".repeat(3_100_000)));
    expect((await (await rig.connect()).call("it")).text).toContain("over the limit of 3000000 bytes");
  });

  test.each([
    ["isError", { ...text("It broke"), isError: true }],
    ["the declared prefix", text("API error: 500")],
  ])("that fails by %s is an error and no action", async (_how, result) => {
    only(() => result, { outputSchema: { type: "object", properties: { id: { type: "number" } }, required: ["id"] } });
    const client = await rig.connect();
    expect(await client.call("it")).toMatchObject({
      isError: true,
      text: result.content[0]!.text,
      outcome: { status: "failed" },
    });
    expect((await client.call("toolweir_history")).data.actions).toEqual([]);
  });

  test("survives a malformed message, and answers an unknown request with -32601", async () => {
    only(async (_params, { raw, ask }: Context) => {
      raw("{not json");
      raw('{"hello":1}');
      return text([(await ask("what/ever")).error.code, (await ask("ping")).result]);
    });
    expect((await (await rig.connect()).call("it")).data).toEqual([-32601, {}]);
    expect(rig.worker.logs.join()).toContain("upstream_malformed");
  });

  test.each(GENERATIONS)(
    "gives logs to the %s caller that asked and to our log, bounded and redacted",
    async (generation) => {
      const client = await rig.connect({ generation });
      only((_params, { notify }) => {
        notify("notifications/message", { level: "debug", data: "too low" });
        notify("notifications/message", {
          level: "error",
          logger: generation,
          data: { key: client.key, password: SECRET },
        });
        for (let count = 0; count < 30; count++)
          notify("notifications/message", { level: "error", logger: generation, data: "x".repeat(20_000) });
        return text("ok");
      });
      const logged = () => rig.worker.logs.filter((line) => line.includes(`"logger":"${generation}"`));
      expect((await client.request("tools/call", { name: "it" })).earlier).toEqual([]);
      await vi.waitFor(() => expect(logged()).toHaveLength(19), 10_000);
      if (generation === "legacy") await client.request("logging/setLevel", { level: "warning" });
      const _meta = generation === "modern" ? { [LOG_LEVEL]: "warning" } : {};
      const { earlier, raw } = await client.request("tools/call", { name: "it", _meta });
      expect(earlier).toHaveLength(31);
      expect(earlier[1].params.data.length).toBeLessThan(8100);
      expect(Math.max(...logged().map((line) => line.length))).toBeLessThan(1400);
      for (const secret of [SECRET, client.key]) expect(raw + logged().join()).not.toContain(secret);
    },
  );

  if (era === "modern")
    test("checks the Mcp-Param headers that it gets, and sends its own", async () => {
      const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
      only(() => text("ok"), { ...READ, inputSchema });
      const client = await rig.connect();
      const params = { name: "it", arguments: { region: "eu" } };
      expect((await client.request("tools/call", params, { headers: { "mcp-param-region": "us" } })).error.code).toBe(
        -32020,
      );
      expect(rig.remote.calls).toEqual([]);
      await client.request("tools/call", params, { headers: { "mcp-param-region": "eu" } });
      await (await rig.connect({ generation: "legacy" })).call("it", { region: "süd" });
      expect(rig.remote.calls.map(({ headers }) => headers["mcp-param-region"])).toEqual(["eu", "=?base64?c8O8ZA==?="]);
    });
});
