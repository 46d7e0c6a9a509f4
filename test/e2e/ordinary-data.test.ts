// How much ordinary data redaction changes. Set SHOW_CHANGED=1 to read every value that it does.

import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parseDocument } from "../../src/compile/openapi/parse.ts";
import { tokenFieldsOf } from "../../src/core/token-fields.ts";
import { tryParseJson } from "../../src/lib/json.ts";
import { api } from "../compile/support.ts";
import { connect } from "../support/mcp.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";
import { startGitea } from "./gitea-server.ts";

const SHARED = resolve(import.meta.dirname, "../../../shared/openapi");
const limits = { callsPerMinute: 100_000, resultBytes: 5_000_000 };
const get = (operationId: string) => ({ get: { operationId, responses: { 200: { description: "OK" } } } });

const upstream = await startUpstream();
const openapi = api({ "/records": get("records"), "/tokens": get("tokens") });
const worker = await startWorker({
  config: { name: "examples", limits, connectors: [{ id: "api", openapi, baseUrl: upstream.url }] },
});
afterAll(() => Promise.all([worker.close(), upstream.close()]));

/** Fields whose examples are meant as secrets, so that masking them is right. */
const IS_SECRET = /(?:password|secret|token|credential|api_?key|private_?key|authorization)(?:\.value)?$/i;

class Tally {
  values = 0;
  secrets: string[] = [];
  changed: string[] = [];

  add(before: any, after: any, path: string): void {
    if (typeof before === "object" && before !== null) {
      for (const [key, inner] of Object.entries(before)) this.add(inner, after?.[key], `${path}.${key}`);
    } else if (before !== after && IS_SECRET.test(path)) this.secrets.push(`${path}: ${before}`.slice(0, 200));
    else if (typeof before === "string" || typeof before === "number") {
      this.values++;
      if (before !== after)
        this.changed.push(`${path}: ${JSON.stringify([before, after].map((each) => near(each, before, after)))}`);
    }
  }

  check(what: string, atLeast: number): void {
    const list = process.env.SHOW_CHANGED ? [...this.changed, "", ...this.secrets].join("\n") : "";
    console.log(
      `${what}: ${this.changed.length} of ${this.values} values changed, beside ${this.secrets.length} under a secret's name.\n${list}`,
    );
    expect(this.values).toBeGreaterThan(atLeast);
    expect(this.changed.length / this.values).toBeLessThan(0.001);
  }
}

function near(value: unknown, before: unknown, after: unknown): string {
  const at = [...String(before)].findIndex((letter, index) => letter !== String(after)[index]);
  return String(value).slice(Math.max(0, at - 40), at + 60);
}

/** Some descriptions give a whole reply as the text of an example. */
function opened(example: unknown): unknown {
  return typeof example === "string" && example.startsWith("{") ? (tryParseJson(example) ?? example) : example;
}

/** Every example of a description, under the name of the field that it is an example of. */
function* examplesIn(node: any, name = "example", route = ""): Generator<[example: unknown, route: string]> {
  if (typeof node !== "object" || node === null) return;
  const field = typeof node.name === "string" && "in" in node ? node.name : name;
  for (const [key, inner] of Object.entries<any>(node)) {
    if (/^(?:x-)?examples?$/.test(key) && name !== "properties") {
      const all = key.endsWith("s") && typeof inner === "object" ? Object.values<any>(inner ?? {}) : [inner];
      for (const each of all.filter((one) => !one?.$ref)) yield [{ [field]: opened(each?.value ?? each) }, route];
    } else {
      const isWrapper = /^(?:schema|items|allOf|anyOf|oneOf|\d+)$/.test(key) && name !== "properties";
      yield* examplesIn(inner, isWrapper ? field : key, key.startsWith("/") ? key : route);
    }
  }
}

test("under one in a thousand of the descriptions' example values changes", { timeout: 300_000 }, async () => {
  const client = await connect(worker);
  const tally = new Tally();
  for (const file of readdirSync(SHARED).filter((name) => /\.(?:json|yaml)$/.test(name))) {
    const description = await parseDocument(readFileSync(join(SHARED, file), "utf8"), file);
    for (const [example, route] of examplesIn(description)) {
      const json = JSON.parse(JSON.stringify(example));
      upstream.reset();
      upstream.answer(() => ({ json }));
      const { data } = await client.call(tokenFieldsOf(route).includes("key") ? "tokens" : "records");
      tally.add(json, data, `${file} ${route}`);
    }
  }
  tally.check("Examples", 20_000);
});

test("under one in a thousand of a real Gitea's values changes", { timeout: 300_000 }, async () => {
  const gitea = await startGitea();
  const [user] = gitea.users;
  // Each reply is recorded on its way, so that the comparison is with the very bytes that were redacted.
  let reply = "";
  const relay = await startUpstream(async ({ url }) => {
    const response = await gitea.direct(user, "GET", url);
    reply = await response.text();
    return {
      status: response.status,
      headers: { "content-type": response.headers.get("content-type") ?? "" },
      body: reply,
    };
  });
  const gateway = await startWorker({
    config: { name: "gitea", limits, connectors: [{ id: "gitea", openapi: gitea.description, baseUrl: relay.url }] },
  });
  try {
    const post = (path: string, body: object) => gitea.direct(user, "POST", path, body);
    const here = "/repos/first/site";
    await post("/orgs", { username: "acme" });
    await post("/user/repos", {
      name: "site",
      auto_init: true,
      gitignores: "Node",
      license: "MIT",
      issue_labels: "Default",
    });
    await post(`${here}/milestones`, { title: "Password reset" });
    await post(`${here}/hooks`, {
      type: "gitea",
      active: false,
      config: { url: "http://127.0.0.1:1/hook", content_type: "json" },
    });
    // The project's own manual is real prose, and speaks of keys and passwords throughout.
    const docs = resolve(import.meta.dirname, "../../docs");
    for (const name of readdirSync(docs).filter((each) => each.endsWith(".md"))) {
      const text = readFileSync(join(docs, name), "utf8");
      await post(`${here}/contents/${name}`, { content: Buffer.from(text).toString("base64"), message: `Add ${name}` });
      await post(`${here}/issues`, {
        title: text.split("\n", 1)[0],
        body: text.split("\n\n")[1],
        labels: [1],
        milestone: 1,
      });
      await post(`${here}/issues/1/comments`, { body: text.split("\n\n").at(-1) });
    }
    await post(`${here}/releases`, { tag_name: "v1", name: "First" });
    await post(`${here}/contents/new.txt`, { content: "aGk=", new_branch: "topic" });
    await post(`${here}/pulls`, { title: "Rotate the secret", head: "topic", base: "main" });

    const client = await connect(gateway, { key: user.token, headers: { "x-mcp-surface": "direct" } });
    const known: Record<string, unknown> = {
      owner: "first",
      username: "first",
      repo: "site",
      org: "acme",
      index: 1,
      id: 1,
    };
    Object.assign(known, { sha: "main", ref: "main", branch: "main", tag: "v1", filepath: "README.md" });
    const tally = new Tally();
    for (const { name, annotations, inputSchema } of await client.tools()) {
      const required: string[] = inputSchema.required ?? [];
      if (!annotations?.readOnlyHint || name.startsWith("toolweir_") || !required.every((each) => each in known))
        continue;
      const result = await client.call(name, Object.fromEntries(required.map((each) => [each, known[each]])));
      if (!result.isError && /^[[{]/.test(reply)) tally.add(JSON.parse(reply), result.data, name);
    }
    tally.check("Gitea", 10_000);
  } finally {
    await Promise.all([gateway.close(), relay.close(), gitea.close()]);
  }
});
