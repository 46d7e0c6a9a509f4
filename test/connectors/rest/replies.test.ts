import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cutJson } from "../../../src/lib/results/cut.ts";
import { RESULT_BYTES, serveReplies, typed } from "./replying.ts";

const { answered } = serveReplies();

const BYTES = Buffer.from(Array.from({ length: 5120 }, (_, at) => at % 256));
const signed = (signature: string) => Buffer.concat([Buffer.from(signature, "latin1"), BYTES]);

describe("JSON is delivered compact", () => {
  const text = '{\n  "name": "érable"\n}';
  test.for<[string, string | null, string | Uint8Array]>([
    ["with a BOM", "application/json", `\ufeff${text}`],
    ["in UTF-16", "application/json", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["in a declared charset", 'application/hal+json; charset="ISO-8859-1"', Buffer.from(text, "latin1")],
    ["in an unknown charset", "application/json; charset=binary", text],
    ["labelled as HTML", "text/html", text],
    ["labelled as bytes", "application/octet-stream", text],
    ["labelled as an image", "image/png", text],
    ["unlabelled", null, text],
  ])("%s, though it disagrees with its schema", async ([, type, body]) => {
    expect(await answered(typed(type, body))).toMatchObject({ isError: false, text: '{"name":"érable"}' });
  });

  test("when compressed", async () => {
    const headers = { "content-type": "application/json", "content-encoding": "gzip" };
    expect((await answered({ headers, body: gzipSync(text) })).data).toEqual({ name: "érable" });
  });

  test.for(["null", "false", "0", "[]", "[-9223372036854775808,0.1234567890123456789,1e999]", '{"__proto__":{"a":1}}'])(
    "as exactly %s",
    async (body) => {
      expect((await answered(typed("application/json", body))).text).toBe(body);
    },
  );
});

test.for<[string, string, Uint8Array?]>([
  ["text/plain", "007"],
  ["text/plain; charset=shift_jis", "日本", Buffer.from([0x93, 0xfa, 0x96, 0x7b])],
  ["text/csv", "café,1", Buffer.from("café,1", "latin1")],
  ["text/html", "<p>A page that was asked for</p>"],
  ["application/xml", "<a>1</a>"],
  ["application/x-ndjson", '{"a":1}\n{"a":2}\n'],
  ["application/octet-stream", "\u001b[32mbuilt\u001b[0m 木\n"],
  ["image/svg+xml", "<svg/>"],
  ["application/json", '{"broken":'],
  ["application/json", `${"[".repeat(900)}${"]".repeat(900)}`],
])("text stays text: %s, case %#", async ([type, text, bytes]) => {
  expect(await answered(typed(type, bytes ?? text))).toMatchObject({ isError: false, text });
});

describe("a binary arrives intact, whatever the limit on text", () => {
  test.for<[string, string, string, Buffer]>([
    ["image/tiff", "image", "image/tiff", BYTES],
    ["application/octet-stream", "image", "image/png", signed("\x89PNG\r\n\x1a\n")],
    ["image/png", "image", "image/jpeg", signed("\xff\xd8\xff")],
    ["audio/mpeg", "audio", "audio/mpeg", BYTES],
  ])("%s as %s %s", async ([label, type, mimeType, bytes]) => {
    const { result } = await answered(typed(label, bytes));
    expect(result.content).toContainEqual({ type, mimeType, data: bytes.toString("base64") });
  });

  test.for<[string, Buffer]>([
    ["application/zip", BYTES],
    ["application/pdf", Buffer.from("%PDF-1.4 all in ASCII")],
    ["application/octet-stream", Buffer.from([0xff, 0xfe, 0x80, 0x81])],
    ["text/plain", BYTES],
  ])("%s as a resource", async ([mimeType, bytes]) => {
    const { result, isError } = await answered(typed(mimeType, bytes));
    const resource = { uri: expect.any(String), mimeType, blob: bytes.toString("base64") };
    expect([isError, result.content]).toEqual([false, expect.arrayContaining([{ type: "resource", resource }])]);
  });
});

test.for<[number, string]>([
  [200, ""],
  [200, "\n"],
  [201, ""],
  [204, ""],
])("an empty %i is a success", async ([status, body]) => {
  const { outcome, isError, text } = await answered(typed("application/json", body, status), {}, "add_thing");
  expect([outcome.status, isError]).toEqual(["ok", false]);
  expect(text).not.toMatch(/^$|undefined/);
});

test("an HTML error page becomes one line", async () => {
  const page = `<!DOCTYPE html><html><head><title>Access\ndenied</title><script>if (a<b) track()</script></head>
    <!-- <b>note</b> --><body><h1>Ask Tom &amp; Ann</h1>${"<p>More words.</p>\n".repeat(9000)}</body></html>`;
  const { text, isError } = await answered(typed("text/html", page, 403));
  expect(isError).toBe(true);
  expect(text).toMatch(/^ApiError \(403.*Access denied: Ask Tom & Ann More words[^<\n]{0,300}$/);
});

test.for<[Record<string, string>, string]>([
  [
    {
      link: '<https://a.test/x?page=1>; rel="prev", <https://a.test/x?ids=1,2&page=3>; rel="next"',
      "x-total-count": "57",
    },
    "Paging: total 57; next link https://a.test/x?ids=1,2&page=3",
  ],
  [{ link: '</x?after=abc>; title="a, <b>"; REL=next' }, "Paging: next link /x?after=abc"],
  [{ "x-next-page": "3", "x-total-pages": "9", "x-total": "0" }, "Paging: next page 3; pages 9; total 0"],
  [{ "content-range": "0-24/319" }, "Paging: range 0-24/319"],
  [{ link: '</style.css>; rel="preload"', "x-next-page": "" }, ""],
])("paging headers are shown: %j", async ([headers, note]) => {
  expect((await answered({ headers, json: [] })).notes.split("\n")[0]).toBe(note);
});

describe("a result over the limit", () => {
  const rows = Array.from({ length: 500 }, (_, id) => ({ id, name: `é木 ${id}` }));

  test("keeps whole leading items and what follows the list, and says how to narrow it", async () => {
    const { data, notes, outcome } = await answered({ json: { page: { rows }, next: "abc", total: 500 } });
    const kept = data.page.rows.length;
    expect(kept).toBeGreaterThan(50);
    expect(data).toEqual({ page: { rows: rows.slice(0, kept) }, next: "abc", total: 500 });
    expect(notes).toContain(`the first ${kept} of 500 items at page.rows`);
    expect(notes).toContain("_select");
    expect(outcome.status).toBe("ok");
  });

  test("shares the room between large fields", async () => {
    const { data, notes } = await answered({ json: [{ a: rows, log: "😀".repeat(5000), id: 1 }, 2] });
    expect(data).toEqual([
      { a: expect.arrayContaining(rows.slice(0, 20)), log: expect.stringMatching(/^😀+…$/u), id: 1 },
    ]);
    expect(notes).toMatch(/1 of 2 items.*characters at \[0\]\.log/);
  });

  test("keeps whole entries of a large map", async () => {
    const map = Object.fromEntries(rows.map(({ id }) => [`k${id}`, rows.slice(0, 20)]));
    const { data, notes } = await answered({ json: map });
    expect(data).toEqual({ k0: map.k0, k1: map.k1, k2: map.k2 });
    expect(notes).toContain("3 of 500 fields");
  });

  test("is cut at a line's end when it is text", async () => {
    const { text, notes } = await answered(typed("text/plain", "é木 line\n".repeat(1000)));
    expect(text).toMatch(/^(é木 line\n){150,181}$/);
    expect(notes).toContain("of 8000 characters");
  });

  test("is cut from a reply near the largest allowed", async () => {
    const { data } = await answered({ json: Array(90_000).fill({ text: "x".repeat(90) }) });
    expect(data[0]).toEqual({ text: "x".repeat(90) });
  });

  const filler = fc.string({ unit: fc.constantFrom("a", "é", "木", "😀", '"', "\\", "\n", "\u0001"), size: "large" });
  const { large } = fc.letrec((tie) => ({
    large: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(filler, fc.jsonValue({ maxDepth: 2 })),
      fc.array(tie("large")),
      fc.dictionary(fc.string(), tie("large")),
    ),
  }));

  test("always parses", async () => {
    const parses = async (value: unknown) => {
      const { text, notes } = await answered({ json: { value, tail: "x".repeat(RESULT_BYTES) } });
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(RESULT_BYTES);
      expect(JSON.parse(text)).toHaveProperty("tail");
      expect(notes).toContain("was cut");
    };
    await fc.assert(fc.asyncProperty(large, parses), { seed: 3, numRuns: 40 });
  });

  test("always parses, at any limit", () => {
    const parses = (value: any, limit: number) => {
      const { text, cut } = cutJson(value, limit);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(limit);
      expect(JSON.stringify(JSON.parse(text)) === JSON.stringify(value)).toBe(cut === undefined);
    };
    fc.assert(fc.property(large, fc.integer({ min: 1, max: 3000 }), parses), { seed: 3, numRuns: 400 });
  });
});
