// An issue tracker with an account for each key, behind a Worker that has scripts.

import type { Config, ConnectorConfig } from "../../../src/index.ts";
import { type ConnectOptions, connect, newKey } from "../../support/mcp.ts";
import { type Answer, type Handler, type Seen, startUpstream } from "../../support/upstream.ts";

const [text, integer] = [{ type: "string" }, { type: "integer" }];
const object = (properties: object) => ({ type: "object", properties });
const json = (schema: object) => ({ content: { "application/json": { schema } } });
const id = [{ name: "id", in: "path", required: true, schema: integer }];
const ISSUE = object({ title: text, label: text, parent: integer, password: text });

function operation(operationId: string, body?: object, more: object = {}) {
  return { operationId, requestBody: body && json(body), responses: { 200: { description: "Done" } }, ...more };
}

const DESCRIPTION: any = {
  openapi: "3.1.0",
  info: { title: "Tracker", version: "1" },
  paths: {
    "/issues": {
      get: operation("listIssues", undefined, { parameters: [{ name: "page", in: "query", schema: integer }] }),
      post: operation("createIssue", ISSUE, {
        responses: { 201: { description: "Made", ...json(object({ id: integer })) } },
      }),
    },
    "/issues/{id}": {
      parameters: id,
      get: operation("getIssue"),
      patch: operation("updateIssue", ISSUE),
      delete: operation("deleteIssue"),
    },
    "/payments": { post: operation("pay", object({ amount: { type: "number" }, note: text })) },
    "/tokens": { post: operation("createToken", object({})) },
  },
};

export function trackerConfig(
  baseUrl: string,
  connector: Partial<ConnectorConfig> = {},
  more: Partial<Config> = {},
): Config {
  const operations = { "POST /tokens": { showOnce: true } };
  const tracker = { id: "tracker", openapi: DESCRIPTION, baseUrl, undoCreates: true, operations, ...connector };
  return { scripts: true, ...more, connectors: [tracker, ...(more.connectors ?? [])] };
}

export interface Account {
  key: string;
  issues: Map<number, any>;
  seen: Seen[];
  /** Each write that arrived, as its method, its path and its body. */
  writes: string[];
  /** Answers in place of the tracker, when it gives anything. `"hang"` never answers. */
  intercept?(seen: Seen, apply: () => Answer): Answer | "hang" | undefined | Promise<Answer | "hang" | undefined>;
}

export type Tracker = Awaited<ReturnType<typeof startTracker>>;

export async function startTracker() {
  const accounts = new Map<string, Account>();
  const handle: Handler = async (seen) => {
    const account = accounts.get(seen.headers.authorization?.replace("Bearer ", "") ?? "");
    if (!account) return { status: 401, json: { message: "Who?" } };
    account.seen.push(seen);
    if (seen.method !== "GET") account.writes.push(`${seen.method} ${seen.url} ${seen.text}`.trim());
    const answer = await account.intercept?.(seen, () => serve(account, seen));
    return answer === "hang" ? undefined : (answer ?? serve(account, seen));
  };
  const upstream = await startUpstream(handle);

  /** A new tenant whose account has this many issues. */
  async function open(worker: { url: string }, issues = 3, options: ConnectOptions = {}) {
    const ids = Array.from({ length: issues }, (_, index) => index + 1);
    const made = ids.map((id) => [id, { id, title: `Issue ${id}`, label: "new" }] as const);
    const account: Account = { key: newKey(), issues: new Map(made), seen: [], writes: [] };
    accounts.set(account.key, account);
    const client = await connect(worker, { key: account.key, ...options });
    const run = (code: string, more: object = {}) => client.call("toolweir_run", { code, ...more });
    return { account, client, run };
  }
  return { url: upstream.url, open, close: upstream.close };
}

function serve({ issues }: Account, { method, url, json: body }: Seen): Answer {
  if (url === "/payments") return { json: { paid: body.amount } };
  if (url === "/tokens") return { status: 201, json: { token: "tok_8fK2mQ9xLp4Zr7Vb1NcYw6Td" } };
  if (method === "POST") {
    const issue = { id: 100 + issues.size, ...body };
    issues.set(issue.id, issue);
    return { status: 201, json: issue };
  }
  const id = Number(/^\/issues\/(\d+)/.exec(url)?.[1]);
  if (!id) return { json: [...issues.values()] };
  if (!issues.has(id)) return { status: 404, json: { message: "No such issue" } };
  if (method === "DELETE") return { status: issues.delete(id) ? 204 : 404 };
  if (method === "PATCH") issues.set(id, { ...issues.get(id), ...body });
  return { json: issues.get(id) };
}

export const LABEL_ALL = `const issues = await tools.list_issues();
for (const { id } of issues) await tools.update_issue({ id, body: { label: "stale" } });
return issues.length;`;

export const DELETE_ALL = "for (const { id } of await tools.list_issues()) await tools.delete_issue({ id });";

export async function historyOf(worker: { url: string }, key: string, query = ""): Promise<any[]> {
  const response = await fetch(`${worker.url}/api/v1/history?${query}`, {
    headers: { authorization: `Bearer ${key}` },
  });
  return (await response.text())
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
