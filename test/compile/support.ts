import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { onTestFinished } from "vitest";
import { type CompileOptions, checkConfig, compile } from "../../src/compile/index.ts";
import type { CatalogConnector } from "../../src/core/catalog.ts";

/** An OpenAPI 3.0 description with these paths. */
export function api(paths: object, rest: object = {}): any {
  return {
    openapi: "3.0.3",
    info: { title: "Forest" },
    servers: [{ url: "https://api.example.test" }],
    paths,
    ...rest,
  };
}

export const query = (name: string, schema: object = { type: "string" }, rest: object = {}) => ({
  name,
  in: "query",
  schema,
  ...rest,
});
export const content = (schema: unknown, mediaType = "application/json") => ({ content: { [mediaType]: { schema } } });
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const text = { type: "string" };
export const object = (properties: object, ...required: string[]) => ({ type: "object", properties, required });

/** Compiles one connector. `tool` finds a tool by name or route, with its detail parsed. */
export async function build(openapi: unknown, connector: object = {}, dir = "/", options?: CompileOptions) {
  const config = checkConfig({ connectors: [{ id: "forest", openapi, verify: { route: "GET /me" }, ...connector }] });
  const { catalog, report, files } = await compile(config, dir, options);
  const entry = catalog.connectors[0]!;
  const tool = (key?: string): any => {
    const found = entry.tools.find(({ name, route }) => key === undefined || key === name || key === route)!;
    const detail = JSON.parse(found.detail);
    return { ...found, ...detail, accepts: (args: unknown) => validatorOf(detail.input, entry).validate(args).valid };
  };
  return { ...report, entry, files, tool, names: entry.tools.map(({ name }) => name) };
}

/** The one tool of a description whose operation takes this JSON body. */
export async function withBody(schema: unknown, schemas: object = {}, rules: object = {}) {
  const paths = { "/trees": { post: { operationId: "plant", requestBody: { required: true, ...content(schema) } } } };
  const built = await build(api(paths, { components: { schemas } }), { operations: { "POST /trees": rules } });
  const tool = built.tool();
  return { ...tool, warnings: built.warnings, takes: (body: unknown) => tool.accepts({ body }) };
}

export function validatorOf(input: object, { definitions }: CatalogConnector): Validator {
  const $defs = Object.fromEntries(Object.entries(definitions).map(([name, json]) => [name, JSON.parse(json)]));
  return new Validator({ ...input, $defs }, "2020-12");
}

/** A folder of these files, for the length of the test. Anything but text and bytes is written as JSON. */
export function folder(files: Record<string, unknown>): string {
  const dir = mkdtempSync(join(tmpdir(), "toolweir-compile-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof data === "string" || Buffer.isBuffer(data) ? data : JSON.stringify(data));
  }
  return dir;
}

const TYPES = ["string", "number", "integer", "boolean", "object", "array"];
const PLAIN_KEYWORD =
  /^(type|description|properties|required|items|enum|default|additionalProperties|m(in|ax)(imum|Length|Items)|exclusiveM(in|ax)imum)$/;

/** The ways in which a published schema would upset some client. */
export function publishingFaults(root: any): string[] {
  const visit = (schema: any, at: string): string[] => [
    ...(TYPES.includes(schema.type) ? [] : [`${at} has no single type`]),
    ...(schema.type === "array" && !schema.items ? [`${at} has no items`] : []),
    ...Object.keys(schema).flatMap((key) => (PLAIN_KEYWORD.test(key) ? [] : `${at} has ${key}`)),
    ...(schema.required ?? []).flatMap((name: string) => (name in schema.properties ? [] : `${at} lacks ${name}`)),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, child]) => visit(child, `${at}.${name}`)),
    ...[schema.items, schema.additionalProperties].flatMap((child) => (child ? visit(child, `${at}.*`) : [])),
  ];
  return [
    ...(root.type === "object" && root.properties ? [] : ["the root is not an object"]),
    ...Object.keys(root.properties).flatMap((name) => (/^[\w.-]{1,64}$/.test(name) ? [] : `odd name ${name}`)),
    ...(Buffer.byteLength(JSON.stringify(root)) > 7000 ? ["too large"] : []),
    ...visit(root, "$"),
  ];
}
