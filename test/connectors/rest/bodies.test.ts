import { describe, expect, test } from "vitest";
import { connect, GENERATIONS, newKey } from "../../support/mcp.ts";
import { setRules } from "../../support/shop.ts";
import type { Seen } from "../../support/upstream.ts";
import { body, description, exact, integer, listOf, objectOf, parameter, serve, string } from "./api.ts";
import { xmlApi } from "./xml-api.ts";

const FORM = "application/x-www-form-urlencoded";
const file = { type: "string", format: "binary" };
const anyObject = { type: "object" };
const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const base64 = BYTES.toString("base64");

const api = serve((url) => [
  {
    openapi: description(url, {
      "add_ids POST /ids": body(objectOf({ id: integer, ids: listOf(integer), wide: { ...string, format: "int64" } })),
      "drop_tags DELETE /tags": body(objectOf({ tags: listOf(string) })),
      "set_count PUT /count": body(integer),
      "add_anything POST /anything": body(anyObject, "*/*"),
      "add_maybe POST /maybe": { requestBody: { content: { "application/json": { schema: anyObject } } } },
      "read_with_body GET /read": { requestBody: { content: { [FORM]: { schema: objectOf({}) } } } },
      "add_markdown POST /markdown": body(string, "text/plain"),
      "add_charge POST /charges": body(
        objectOf({
          amount: integer,
          lines: listOf(anyObject),
          blocks: anyObject,
          extra: anyObject,
          ids: listOf(integer),
        }),
        FORM,
        {
          encoding: {
            lines: { style: "deepObject", explode: true },
            extra: { style: "form", explode: true },
            ids: { style: "pipeDelimited" },
          },
        },
      ),
      "add_upload POST /uploads": body(
        objectOf({ file, more: listOf(file), icon: file, note: string, tags: listOf(string), meta: anyObject }),
        "multipart/form-data",
        { encoding: { icon: { contentType: "image/png" } } },
      ),
      "add_batch POST /batch": body(string, "multipart/mixed; boundary=part"),
      "add_parts POST /parts": body(string, "multipart/form-data"),
      "set_blob PUT /blob": body(file, "application/octet-stream"),
      "add_comment POST /posts/{id}/comments": {
        parameters: [parameter("path", "id")],
        ...body(objectOf({ content: objectOf({ text: string, pinned: { type: "boolean" } }) })),
      },
    }),
    operations: { "POST /posts/{id}/comments": { arguments: { post_id: "id", message: "body.content.text" } } },
    tools: [
      {
        name: "planned",
        description: "Sends the plan that it is given.",
        effect: "write",
        input: objectOf({ plan: anyObject }) as any,
        request: (args: any) => args.plan,
      },
    ],
  },
  xmlApi(url),
]);

const formOf = ({ bytes, headers }: Seen) =>
  new Response(new Uint8Array(bytes), { headers: { "content-type": headers["content-type"]! } }).formData();

async function described(entry: unknown) {
  const { name, type } = entry as File;
  return { name, type, bytes: Buffer.from(await (entry as File).arrayBuffer()) };
}

describe("JSON", () => {
  test.for(GENERATIONS)("64-bit integers stay exact for a %s client, as numbers or as text", async (generation) => {
    const client = await connect(api.worker, { generation });
    const ids = ["-9223372036854775808", exact("9007199254740993")];
    await client.call("add_ids", { body: { id: exact("9223372036854775807"), ids, wide: exact("9007199254740995") } });
    expect(api.upstream.last.text).toBe(
      '{"id":9223372036854775807,"ids":[-9223372036854775808,9007199254740993],"wide":"9007199254740995"}',
    );
  });

  test("a 64-bit integer stays exact inside a body sent as text", async () => {
    expect((await api.sent("add_ids", { body: '{"id":9007199254740993}' })).text).toBe('{"id":9007199254740993}');
  });

  test("a DELETE has its body", async () => {
    expect(await api.sent("drop_tags", { body: { tags: ["a"] } })).toMatchObject({
      method: "DELETE",
      text: '{"tags":["a"]}',
    });
  });

  test("a body may be zero, absent or of any media type", async () => {
    expect((await api.sent("set_count", { body: 0 })).text).toBe("0");
    expect((await api.sent("add_maybe")).text).toBe("");
    expect((await api.sent("read_with_body")).text).toBe("");
    expect((await api.sent("add_anything", { body: { a: 1 } })).headers["content-type"]).toBe("application/json");
  });

  test("renamed arguments go back to their places", async () => {
    const seen = await api.sent("add_comment", { post_id: "p1", message: "hi", body: { content: { pinned: true } } });
    expect([seen.url, seen.json]).toEqual(["/posts/p1/comments", { content: { text: "hi", pinned: true } }]);
    expect((await api.refused("add_comment", { post_id: "..", message: "hi", body: {} })).text).toContain("post_id");
  });
});

test("text is sent as it is", async () => {
  expect(await api.sent("add_markdown", { body: '{"é": 1}\n' })).toMatchObject({
    headers: { "content-type": "text/plain" },
    text: '{"é": 1}\n',
  });
});

describe("a form", () => {
  test.for<[string, object, string]>([
    ["deepObject", { lines: [{ a: { b: "c d" } }] }, "lines%5B0%5D%5Ba%5D%5Bb%5D=c+d"],
    ["an object with no style as JSON", { blocks: { a: 1 } }, "blocks=%7B%22a%22%3A1%7D"],
    ["an exploded object", { extra: { a: 1, b: false } }, "a=1&b=false"],
    ["a delimited list", { ids: [1, exact("9007199254740993")] }, "ids=1%7C9007199254740993"],
  ])("encodes %s", async ([, fields, wire]) => {
    expect((await api.sent("add_charge", { body: fields })).text).toBe(wire);
  });

  test("cannot hold a second copy of a field, or change the method", async () => {
    await api.refused("add_charge", { body: { amount: 1, extra: { amount: 999 } } });
    await api.refused("add_charge", { body: { lines: [{ price: 1 }], "lines[0][price]": 999 } });
    await api.refused("add_charge", { body: { _method: "DELETE" } });
  });
});

describe("multipart", () => {
  test("carries files, text, lists and JSON", async () => {
    const fields = {
      file: { base64, filename: "all bytés.bin", contentType: "application/x-thing" },
      more: [{ text: "one\n", filename: "1.txt" }, "two"],
      icon: { base64: `data:image/png;base64,${BYTES.toString("base64url")}` },
      note: "é\nb",
      tags: ["a", "b"],
      meta: { n: 1 },
    };
    const seen = await api.sent("add_upload", { body: fields });
    const form = await formOf(seen);
    expect(await described(form.get("file"))).toEqual({
      name: "all bytés.bin",
      type: "application/x-thing",
      bytes: BYTES,
    });
    expect(await described(form.get("icon"))).toEqual({ name: "icon", type: "image/png", bytes: BYTES });
    expect(await Promise.all(form.getAll("more").map(described))).toMatchObject([
      { name: "1.txt", bytes: Buffer.from("one\n") },
      { name: "more", bytes: Buffer.from("two") },
    ]);
    expect([form.get("note"), form.getAll("tags")]).toEqual(["é\nb", ["a", "b"]]);
    expect(seen.text).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"n":1}\r\n');
  });

  test.for([
    ["../../etc/passwd", "passwd"],
    ["C:\\dir\\a.txt", "a.txt"],
    ["..", "file"],
    ['a"; name="note\r\nX: y', "a%22; name=%22noteX: y"],
  ])("the file name %j is sent as %j", async ([filename, safe]) => {
    const { text } = await api.sent("add_upload", { body: { file: { text: "x", filename } } });
    expect(text).toContain(`Content-Disposition: form-data; name="file"; filename="${safe}"\r\n`);
  });

  test.for<object>([
    { base64: "not base64!" },
    { base64: "AAAAA" },
    { text: "a", base64: "AA" },
    { filename: "empty.txt" },
    { text: "a", contentType: "text/plain\r\nX: y" },
  ])("the file %j is refused", async (upload) => {
    expect((await api.refused("add_upload", { body: { file: upload } })).text).toContain("body.file");
  });
});

test("a binary body arrives byte for byte", async () => {
  expect(await api.sent("set_blob", { body: { base64 } })).toMatchObject({
    bytes: BYTES,
    headers: { "content-type": "application/octet-stream" },
  });
  const typed = await api.sent("set_blob", { body: { text: "a,b", contentType: "text/csv" } });
  expect(typed).toMatchObject({ text: "a,b", headers: { "content-type": "text/csv" } });
});

describe("a code tool's plan", () => {
  const form = { method: "POST", path: "/product/{number}", params: { number: "P 1?x" }, encoding: "form" };

  test("encodes its path, query and form", async () => {
    const fields = { tag: ["a b", "c"], active: false, price: 0, gone: null, "paypal.subject": "x" };
    expect(await api.sent("planned", { plan: { ...form, query: { a: [1, 2], b: null }, body: fields } })).toMatchObject(
      {
        url: "/product/P%201%3Fx?a=1&a=2",
        text: "tag=a+b&tag=c&active=false&price=0&paypal.subject=x",
      },
    );
  });

  test("labels an empty form", async () => {
    expect(await api.sent("planned", { plan: form })).toMatchObject({ text: "", headers: { "content-type": FORM } });
  });

  test.for([{ number: "../token" }, { number: "" }, {}])("is held to the path guard: %j", async (params) => {
    expect((await api.refused("planned", { plan: { ...form, params } })).text).toContain("number");
  });
});

describe("multipart given as text", () => {
  const parts = (boundary: string, name = "a") =>
    `--${boundary}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n1\r\n--${boundary}--\r\n`;

  test.for([
    ["add_batch", "part", "multipart/mixed; boundary=part"],
    ["add_batch", "other", "multipart/mixed; boundary=other"],
    ["add_parts", "a=b", 'multipart/form-data; boundary="a=b"'],
  ])("%s with the boundary %s goes as %s", async ([tool, boundary, type]) => {
    const text = parts(boundary!);
    expect(await api.sent(tool!, { body: text })).toMatchObject({ text, headers: { "content-type": type } });
  });

  test("needs a boundary, and cannot change the method", async () => {
    expect((await api.refused("add_parts", { body: "a=1" })).text).toContain("--boundary");
    expect((await api.refused("add_parts", { body: parts("b", "_method") })).text).toContain("_method");
  });
});

describe("XML", () => {
  const NIL = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"';

  test.for<[string, unknown, string]>([
    [
      "add_order",
      { extra: [1, 2], amount: 1e21, plan: "a" },
      `<Order><plan>a</plan><Amt>1${"0".repeat(21)}</Amt><extra>1</extra><extra>2</extra></Order>`,
    ],
    [
      "add_order",
      { id: exact("9007199254740993"), note: '"<\n' },
      '<Order id="9007199254740993" xmlns:n="urn:notes" n:note="&quot;&lt;&#10;"></Order>',
    ],
    ["add_order", { plan: "</plan>&amp;\r😀" }, "<Order><plan>&lt;/plan&gt;&amp;amp;&#13;😀</plan></Order>"],
    ["add_order", { plan: null, urgent: false }, `<Order><plan ${NIL}></plan><urgent>false</urgent></Order>`],
    [
      "add_order",
      { tags: ["a", "b"], lines: [{ parts: [{ sku: "x" }] }] },
      "<Order><tag>a</tag><tag>b</tag><Lines><Line><Line><sku>x</sku></Line></Line></Lines></Order>",
    ],
    ["add_order", { price: { value: 5, currency: "EUR" } }, '<Order><price currency="EUR">5</price></Order>'],
    ["add_order", { script: { source: "a<b]]>" } }, "<Order><script><![CDATA[a<b]]]]><![CDATA[>]]></script></Order>"],
    [
      "add_order",
      { address: { city: "Ayr" }, labels: { é: "1" } },
      "<Order><city>Ayr</city><labels><é>1</é></labels></Order>",
    ],
    ["add_book", '{"title":"Emma"}', '<b:book xmlns:b="urn:books"><title>Emma</title></b:book>'],
    ["add_leaves", [{ size: 1 }], "<Leaves><Leaf><size>1</size></Leaf></Leaves>"],
    ["add_growth", { length: 2 }, '<Twig length="2"></Twig>'],
    ["add_wrapped", { Config: { size: 1 } }, "<Config><size>1</size></Config>"],
  ])("%s writes case %#", async ([tool, given, text]) => {
    expect(await api.sent(tool, { body: given })).toMatchObject({
      text,
      headers: { "content-type": "application/xml" },
    });
  });

  test("is published as an object", async () => {
    const { tools } = (await api.client.request("tools/list")).result;
    expect(tools.find(({ name }: any) => name === "add_book").inputSchema.properties.body).toMatchObject({
      type: "object",
      description: "May also be: string.",
      properties: { title: string },
    });
  });

  test.for<[object, string]>([
    [{ plan: "a\u0000" }, "body.plan holds a character that XML cannot carry"],
    [{ tags: ["\ud800"] }, "body.tags[0] holds a character"],
    [{ labels: { "a><b": "1" } }, "is not a name that an XML element can have"],
    [{ "x:plan": "1" }, "is not a name that an XML element can have"],
    [{ Amt: 999 }, "body.Amt would be read as amount"],
    [{ city: "Ayr" }, "body.city would be read as address.city"],
    [{ amount: "much" }, "body.amount must be a number"],
  ])("refuses %j", async ([given, message]) => {
    expect((await api.refused("add_order", { body: given })).text).toContain(message);
  });

  test.for([
    '<?xml version="1.0"?>\n<Plan> <plan>a</plan><!-- b --></Plan>',
    '<!DOCTYPE Plan SYSTEM "plan.dtd"><Plan/>',
    "<a>",
  ])("sends the text %j as given", async (text) => {
    expect((await api.sent("add_plan", { body: text })).text).toBe(text);
  });

  test("keeps forced, hidden and renamed fields, which text cannot get round", async () => {
    const { text } = await api.sent("lend_book", { title: "Emma", body: { owner: "me", plan: "gold" } });
    expect(text).toBe('<b:book xmlns:b="urn:books"><title>Emma</title><owner>us</owner></b:book>');
    expect((await api.refused("lend_book", { body: "<book><plan>gold</plan></book>" })).text).toContain("an object");
  });

  test("is held to a strategy's rules when given as text", async () => {
    const key = newKey();
    const client = await connect(api.worker, { key });
    await setRules(
      api.worker,
      key,
      "blocked(*.plan): gold",
      "blocked(add_plan.body.urgent): true",
      "max(add_plan.body.amount): 50 (if set)",
      "max(edit_plan.body.amount): 50",
    );
    const endOf = async (tool: string, text: string) => {
      const { outcome } = await client.call(tool, { body: text });
      return outcome.code ?? outcome.status;
    };
    const allowed = [
      "<Plan><plan>tin</plan><Amt> 50 </Amt></Plan>",
      '<Plan xmlns="urn:p"><plan><![CDATA[<!tin]]></plan></Plan>',
    ];
    const stopped = [
      ...[
        "<plan>gold</plan>",
        "<plan>&#103;old</plan>",
        "<plan><![CDATA[gold]]></plan>",
        "<plan>gold<!-- -->en</plan>",
        "<plan>tin</plan><plan>gold</plan>",
        '<x:plan xmlns:x="urn:x">gold</x:plan>',
        '<?a "?><plan>gold</plan><?b "?>',
        "<plan>gold</Plan>",
        "<urgent>1</urgent>",
        "<Amt>51</Amt>",
        "<Amt>5e2</Amt>",
        "<amt>51</amt>",
        `<Amt ${NIL}/>`,
      ].map((inner) => `<Plan>${inner}</Plan>`),
      '<Plan Amt="51"/>',
      "<Other><Plan><Amt>51</Amt></Plan></Other>",
      "<Plan/><Plan><Amt>51</Amt></Plan>",
      '<!DOCTYPE Plan [<!ENTITY e "gold">]><Plan><plan>&e;</plan></Plan>',
      '<?xml version="1.0" encoding="UTF-7"?><Plan><plan>+AGc-old</plan></Plan>',
    ];
    for (const tool of ["add_plan", "edit_plan"]) {
      for (const text of allowed) expect(await endOf(tool, text), text).toBe("ok");
    }
    for (const text of stopped) expect(await endOf("add_plan", text), text).toBe("policy");
    expect(await endOf("edit_plan", "<Plan><Amt>51</Amt></Plan>")).toBe("policy");
    expect(api.upstream.seen).toHaveLength(4);
  });

  test("keeps a secret out of the history, however the body is given or the call ends", async () => {
    const client = await connect(api.worker);
    const text = "<Order><plan>tin</plan><p>heron-marsh</p></Order>";
    const calls = [{ body: { pin: "heron-marsh" } }, { body: text }, { body: text, stray: 1 }, { body: `${text}<` }];
    const ends = [];
    for (const args of calls) ends.push((await client.call("add_order", args)).outcome.status);
    expect(ends).toEqual(["ok", "ok", "refused", "refused"]);
    const { raw, data } = await client.call("toolweir_history", { attempts: true });
    expect(data.attempts).toHaveLength(4);
    expect(raw).toContain("tin");
    expect(raw).not.toContain("heron");
  });
});
