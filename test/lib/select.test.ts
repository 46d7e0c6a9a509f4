import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { serveReplies, typed } from "../connectors/rest/replying.ts";
import type { Answer } from "../support/upstream.ts";

const { api, answered } = serveReplies();

const ISSUES = typed(
  "application/json",
  `{"items":[
    {"id":9007199254740993,"votes":10,"at":"2026-03-01","state":"open"},
    {"id":9007199254740992,"votes":9,"at":"2026-05-01","state":"closed"},
    {"id":7,"votes":100,"at":"2026-01-01","state":"open"}]}`,
);

test.for([
  ["items[?state=='open'].{id: id, n: votes}", '[{"id":9007199254740993,"n":10},{"id":7,"n":100}]'],
  ["items[?id==`9007199254740993`].votes", "[10]"],
  ["items[?id>`9007199254740992`].votes", "[10]"],
  ["items[?at>='2026-03-01'].votes", "[10,9]"],
  ["sort_by(items, &id)[].votes", "[100,9,10]"],
  ["sort(items[].votes)", "[9,10,100]"],
  ["[max(items[].id), max_by(items, &at).votes, sum(items[].votes)]", "[9007199254740993,9,119]"],
  ["items[0].id | [type(@), to_string(@), rawJSON, *]", '["number","9007199254740993",null,null]'],
  ["let $n = items[0].votes in map(&votes - $n, items)", "[0,-1,90]"],
  ["keys(group_by(items, &state))", '["open","closed"]'],
  ["[trim('  a '), '`9007199254740993`']", '["a","`9007199254740993`"]'],
  ["[constructor, __proto__, items.length, items[0].toString]", "[null,null,null,null]"],
  ["missing", "null"],
])("%s gives %s", async ([_select, text]) => {
  expect(await answered(ISSUES, { _select })).toMatchObject({ isError: false, text });
  expect(api.upstream.last.url).toBe("/thing");
});

test("it comes before the limit on size", async () => {
  const json = Array.from({ length: 5000 }, (_, id) => ({ id, body: "x".repeat(200) }));
  expect(await answered({ json }, { _select: "[-1].id" })).toMatchObject({ text: "4999", notes: "" });
});

describe("a fault after the reply leaves a success, with a note", () => {
  const doubled = (step: string) => Array(60).fill(step).join("|");
  test.for([
    ["items[", "not valid JMESPath"],
    ["constructor(@)", "no function constructor()"],
    ["a".repeat(3000), "over 2000 characters"],
    ["length(items[0].votes)", "length()"],
    ["sum(items[].id)", "would round"],
    [doubled("[@,@]"), "too much work"],
    [doubled("[@,@][]"), "too much work"],
    [`'ab'|${doubled("join('',[@,@])")}`, "too much work"],
    [`'aa'|${doubled("replace(@,'a',@)")}`, "too much work"],
    [`${doubled("[@,@]")}|@[0]==@[1]`, "too much work"],
    ["pad_left('a',`500000000`)", "too much work"],
    ["replace('a','a','a',`4000000000`)", "too much work"],
    ['map(`{"expref":true,"type":"Slice","start":0,"stop":1,"step":1e-12}`,[items])', "&expression"],
  ])("case %#", async ([_select, reason]) => {
    const { outcome, notes, data } = await answered(ISSUES, { _select }, "add_thing");
    expect(outcome.status).toBe("ok");
    expect(notes).toContain(reason);
    expect(data.items).toHaveLength(3);
  });
});

test("a planted secret survives in no output", async () => {
  const SECRET = "Zq7vK2mXw9LpR4tYb6NcJ8hD";
  const name = fc.constantFrom("password", "apiKey", "API_KEY", "client-secret", "accessToken", "nodeSecret");
  const planted = fc.oneof(
    name.map((key) => ({ [key]: SECRET })),
    name.map((key) => [{ name: key, value: SECRET }]),
    fc.constant(`echo of ${api.client.key}.`),
    fc.constant({ [api.client.key]: 1 }),
  );
  const wrappers: ((inner: unknown) => unknown)[] = [
    (inner) => ({ data: inner }),
    (inner) => [1, inner],
    (inner) => ({ errors: [inner], message: "No" }),
    (inner) => ({ filler: "x".repeat(3000), inner }),
  ];
  const text = fc
    .tuple(planted, fc.array(fc.constantFrom(...wrappers), { maxLength: 3 }))
    .map(([secret, layers]) => JSON.stringify(layers.reduce((inner: unknown, wrap) => wrap(inner), secret)));
  const framings: ((json: string, status: number) => Answer)[] = [
    ...["application/json", "text/plain", "application/octet-stream", "image/png"].map(
      (type) => (json: string, status: number) => typed(type, json, status),
    ),
    (json, status) => typed("application/json", `${json}]`, status),
    (json, status) => typed("application/x-ndjson", `${json}\n${json}\n`, status),
    (json, status) => typed("application/json", Buffer.from(`\ufeff${json}`, "utf16le"), status),
    (json, status) =>
      typed("text/html", `<html><p>${json.replaceAll('"', "&quot;")}</p></html>`, Math.max(status, 400)),
    (json, status) => ({ status, body: json, headers: { link: `</x?key=${api.client.key}>; rel=next` } }),
  ];
  const selects = [
    undefined,
    "@",
    "to_string(@)",
    "*",
    "[].*",
    "{a: data.password}",
    "keys(@)",
    "abs(@)",
    "[1][0].value",
  ];
  const secrets = [SECRET, api.client.key].map((secret) => secret.slice(4, -5));

  const staysHidden = async (json: string, frame: (typeof framings)[number], status: number, _select?: string) => {
    const { raw, result } = await answered(frame(json, status), { _select });
    expect(api.upstream.last.url).toBe("/thing");
    expect(result.content.map(({ type }: any) => type)).toEqual(result.content.map(() => "text"));
    for (const secret of secrets) expect(raw).not.toContain(secret);
  };
  const [frame, status] = [fc.constantFrom(...framings), fc.constantFrom(200, 200, 400, 404, 422)];
  await fc.assert(fc.asyncProperty(text, frame, status, fc.constantFrom(...selects), staysHidden), {
    seed: 3,
    numRuns: 200,
  });
  for (const secret of secrets) expect(api.worker.logs.join("\n")).not.toContain(secret);
});
