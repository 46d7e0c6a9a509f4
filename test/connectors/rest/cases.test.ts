import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "./api.ts";

const FOLDER = join(import.meta.dirname, "../../cases");
const cases = readdirSync(FOLDER)
  .filter((file) => file.endsWith(".json"))
  .map((file) => ({ ...JSON.parse(readFileSync(join(FOLDER, file), "utf8")), id: file.slice(0, -5) }));

const prefixOf = (id: string) => `${id.replaceAll("-", "_")}_`;

function pointedAt(url: string, openapi: any) {
  if (openapi.swagger) return { ...openapi, host: new URL(url).host, schemes: ["http"] };
  return JSON.parse(JSON.stringify(openapi).replaceAll("https://api.example.test", url));
}

const api = serve((url) =>
  cases.map(({ id, openapi }) => ({ prefix: prefixOf(id), openapi: pointedAt(url, openapi) })),
);

test.for(cases)("$id: $about", async ({ id, arguments: args, expect: wanted, reply, result }) => {
  const tool = `${prefixOf(id)}op`;
  if (wanted.rejected) return void (await api.refused(tool, args));
  if (reply) api.upstream.answer(() => ({ ...reply, body: Buffer.from(reply.body, reply.bodyEncoding) }));

  const called = await api.call(tool, args);

  const seen = api.upstream.last;
  const headers = { ...wanted.headers };
  // A case gives a multipart type without its boundary.
  const type = headers["content-type"];
  if (type?.startsWith("multipart/")) headers["content-type"] = expect.stringMatching(`^${type}; ?boundary=.`);
  expect(seen, called.text).toMatchObject({ method: wanted.method, url: wanted.path, headers });
  expect(typeof wanted.body === "string" ? seen.text : seen.json).toEqual(wanted.body);
  expect(called.isError).toBe(result?.isError ?? false);
  for (const text of result?.contains ?? []) expect(called.raw).toContain(text);
  for (const text of result?.omits ?? []) expect(called.raw).not.toContain(text);
});
