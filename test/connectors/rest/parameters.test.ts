import { describe, expect, test } from "vitest";
import { description, exact, info, integer, listOf, objectOf, parameter, pathsOf, serve, string } from "./api.ts";

const VALUES = { text: "blue", list: ["blue", "black"], object: { R: 100, G: 200 } };
const SCHEMAS = { text: string, list: listOf(string), object: objectOf({ R: integer, G: integer }) };
type Kind = keyof typeof VALUES;

/** The specification's table: place, style, explode, then a string, an array and an object on the wire. */
const STYLES: [string, string, boolean, ...(string | null)[]][] = [
  ["path", "simple", false, "blue", "blue,black", "R,100,G,200"],
  ["path", "simple", true, "blue", "blue,black", "R=100,G=200"],
  ["path", "label", false, ".blue", ".blue,black", ".R,100,G,200"],
  ["path", "label", true, ".blue", ".blue.black", ".R=100.G=200"],
  ["path", "matrix", false, ";color=blue", ";color=blue,black", ";color=R,100,G,200"],
  ["path", "matrix", true, ";color=blue", ";color=blue;color=black", ";R=100;G=200"],
  ["query", "form", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
  ["query", "form", true, "color=blue", "color=blue&color=black", "R=100&G=200"],
  ["query", "spaceDelimited", false, null, "color=blue%20black", "color=R%20100%20G%20200"],
  ["query", "spaceDelimited", true, null, "color=blue&color=black", null],
  ["query", "pipeDelimited", false, null, "color=blue%7Cblack", "color=R%7C100%7CG%7C200"],
  ["query", "pipeDelimited", true, null, "color=blue&color=black", null],
  ["query", "deepObject", true, null, "color%5B0%5D=blue&color%5B1%5D=black", "color%5BR%5D=100&color%5BG%5D=200"],
  ["header", "simple", false, "blue", "blue,black", "R,100,G,200"],
  ["header", "simple", true, "blue", "blue,black", "R=100,G=200"],
  ["cookie", "form", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
  ["cookie", "form", true, "color=blue", "color=blue; color=black", "R=100; G=200"],
  ["cookie", "cookie", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
  ["cookie", "cookie", true, "color=blue", "color=blue; color=black", "R=100; G=200"],
];
const styled = STYLES.flatMap(([place, style, explode, ...wires], row) =>
  (Object.keys(VALUES) as Kind[]).flatMap((kind, column) => {
    const wire = wires[column];
    return wire ? { tool: `style${row}_${kind}`, place, style, explode, kind, wire } : [];
  }),
);

const FORMATS = { csv: "a,b", ssv: "a%20b", tsv: "a%09b", pipes: "a%7Cb", multi: "a&tag=b" };
const tags = (place: string, collectionFormat?: string) => ({
  parameters: [{ name: "tag", in: place, required: true, ...listOf(string), collectionFormat }],
});
const json = (place: string, name: string) => ({
  name,
  in: place,
  content: { "application/json": { schema: { type: "object" } } },
});

const api = serve((url) => [
  {
    openapi: description(
      `${url}/{stage}`,
      {
        ...Object.fromEntries(
          styled.map(({ tool, place, style, explode, kind }) => [
            `${tool} GET /${tool}${place === "path" ? "/{color}" : ""}`,
            { parameters: [parameter(place, "color", SCHEMAS[kind], { style, explode })] },
          ]),
        ),
        "find_trees GET /trees": {
          parameters: [
            { $ref: "#/components/parameters/Limit" },
            parameter("query", "filter", { type: "object", additionalProperties: true }),
            parameter("query", "where", { type: "object" }, { style: "deepObject", explode: true }),
            parameter("query", "next", string, { allowReserved: true }),
            parameter("query", "StartTime<"),
            parameter("query", "StartTime>"),
            parameter("query", "owner"),
            parameter("header", "X-Note"),
            parameter("cookie", "theme"),
            parameter("cookie", "lang"),
            json("query", "near"),
            json("header", "X-Args"),
          ],
        },
        "read_tree GET /trees/{id}": {
          parameters: ["path", "query"].map((place) => parameter(place, "id", { ...integer, format: "int64" })),
        },
        "read_plot GET /plots/{id}:survey?beta=true": {
          parameters: [parameter("path", "id"), parameter("query", "q")],
        },
        "read_file GET /file": { servers: [{ url: `${url}/files` }] },
      },
      {
        servers: [{ url: `${url}/{stage}`, variables: { stage: { default: "v1", enum: ["v1", "v2"] } } }],
        components: { parameters: { Limit: parameter("query", "limit", integer) } },
      },
    ),
    operations: { "GET /trees": { force: { owner: "us" } } },
  },
  {
    openapi: {
      swagger: "2.0",
      info,
      host: new URL(url).host,
      schemes: ["http"],
      basePath: "/old",
      paths: pathsOf({
        ...Object.fromEntries(Object.keys(FORMATS).map((name) => [`in_${name} GET /${name}`, tags("query", name)])),
        "in_default GET /default": tags("query"),
        "in_path GET /path/{tag}": tags("path", "pipes"),
        "in_header GET /header": tags("header", "ssv"),
        "in_form POST /form": { ...tags("formData", "csv"), consumes: ["application/x-www-form-urlencoded"] },
      }),
    } as any,
  },
]);

const argumentsOf = async (tool: string) =>
  Object.keys((await api.client.tools()).find(({ name }) => name === tool).inputSchema.properties);

test.for(styled)("$place $style, explode $explode: $kind", async ({ tool, place, kind, wire }) => {
  const { url, headers } = await api.sent(tool, { color: VALUES[kind] });
  const afterRoute = url.slice(`/v1/${tool}/`.length);
  expect({ path: afterRoute, query: afterRoute, header: headers.color, cookie: headers.cookie }[place]).toBe(wire);
});

describe("Swagger collection formats", () => {
  const tag = ["a", "b"];
  test.for([...Object.entries(FORMATS), ["default", "a,b"]])("%s in a query", async ([name, wire]) => {
    expect((await api.sent(`in_${name}`, { tag })).url).toBe(`/old/${name}?tag=${wire}`);
  });

  test("in a path, a header and a form", async () => {
    expect((await api.sent("in_path", { tag })).url).toBe("/old/path/a%7Cb");
    expect((await api.sent("in_header", { tag })).headers.tag).toBe("a b");
    expect((await api.sent("in_form", { body: { tag } })).text).toBe("tag=a,b");
  });
});

describe("a query", () => {
  test.for<[string, object, string]>([
    ["a referenced parameter", { limit: 5 }, "limit=5&"],
    ["a free-form object", { filter: { kind: ["a", "b"], gone: null, "a&b": "=" } }, "kind=a&kind=b&a%26b=%3D&"],
    ["a nested deepObject", { where: { a: { b: [{ c: 1 }] } } }, "where%5Ba%5D%5Bb%5D%5B0%5D%5Bc%5D=1&"],
    ["allowReserved", { next: "/a?b:c%2F&d#e+f g" }, "next=/a?b:c%2F%26d%23e%2Bf%20g&"],
    ["nothing for an empty object", { filter: {}, where: {} }, ""],
  ])("carries %s", async ([, args, wire]) => {
    expect((await api.sent("find_trees", args)).url).toBe(`/v1/trees?${wire}owner=us`);
  });

  test("carries JSON content", async () => {
    expect((await api.sent("find_trees", { near: { x: 1 } })).url).toContain("near=%7B%22x%22%3A1%7D");
  });

  test("carries odd names, given by their aliases", async () => {
    const [before, after] = (await argumentsOf("find_trees")).filter((name) => name.startsWith("StartTime"));
    const { url } = await api.sent("find_trees", { [before!]: "1", [after!]: "2" });
    expect(url).toContain("StartTime%3C=1&StartTime%3E=2");
  });

  test("keeps the one in the path's key", async () => {
    expect((await api.sent("read_plot", { id: "id", q: "x" })).url).toBe("/v1/plots/id:survey?beta=true&q=x");
  });

  test.for(["owner", "OWNER", "owner[]", "limit", "_method"])(
    "cannot be given %s by a free-form object",
    async (key) => {
      expect((await api.refused("find_trees", { filter: { [key]: "them" } })).text).toContain("filter cannot hold");
    },
  );

  test("refuses text that is not Unicode", async () => {
    expect((await api.refused("find_trees", { next: "\ud800" })).text).toContain("surrogate");
  });
});

describe("headers", () => {
  test("cookies are joined, and a value cannot add one", async () => {
    const { headers } = await api.sent("find_trees", { theme: "dark; admin=1", lang: "fr" });
    expect(headers.cookie).toBe("theme=dark%3B%20admin%3D1; lang=fr");
  });

  test("JSON content escapes what a header cannot carry", async () => {
    expect((await api.sent("find_trees", { "X-Args": { a: "é" } })).headers["x-args"]).toBe('{"a":"\\u00e9"}');
  });

  test.for(["hush\r\nX-Admin: 1", "hush\0", "hush木"])("%j is refused without being quoted", async (note) => {
    const { text, raw } = await api.refused("find_trees", { "X-Note": note });
    expect(text).toContain("X-Note");
    expect(raw).not.toContain("hush");
  });
});

test("one name in two places, with 64-bit integers as a number and as text", async () => {
  const alias = (await argumentsOf("read_tree")).find((name) => name !== "id" && name !== "_select")!;
  const { url } = await api.sent("read_tree", { id: exact("9223372036854775807"), [alias]: "9007199254740993" });
  expect(url).toBe("/v1/trees/9223372036854775807?id=9007199254740993");
});

test("an operation's own server replaces the description's", async () => {
  expect((await api.sent("read_file")).url).toBe("/files/file");
});
