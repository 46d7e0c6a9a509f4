import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { connect } from "../../support/mcp.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { ADMIN_TOKEN, startWorker, type TestWorker } from "../../support/worker.ts";
import { accounts, newApp, newOwnerKey, oauthConfig } from "./app.ts";
import { signedIn } from "./visitor.ts";

export const REGISTRATIONS = 100;
export let upstream: Upstream;
export let worker: TestWorker;
export let app: Awaited<ReturnType<typeof newApp>>;
let account: string;
export let key: string;

/** One Worker with `oauth: true` for the file, and a new account, key and app for each test. */
export function useOAuth(): void {
  beforeAll(async () => {
    upstream = await startUpstream(accounts);
    worker = await startWorker({
      config: oauthConfig(upstream.url, { limits: { newTenantsPerMinute: REGISTRATIONS } }),
    });
  });
  beforeEach(async () => {
    upstream.reset();
    account = randomUUID();
    key = newOwnerKey(account);
    app = await newApp(worker.url);
  });
  afterAll(async () => {
    await worker?.close();
    await upstream.close();
  });
}

export const listWith = async (token: string | null, url = worker.url) =>
  (await connect({ url }, { key: token })).request("tools/list");
export const statusWith = async (token: string, url?: string) => (await listWith(token, url)).status;
export const json = async (path: string): Promise<any> => (await fetch(new URL(path, worker.url))).json();
export const grantIds = async () => {
  const { html } = await (await signedIn(worker.url, key)).open("/console/connections");
  return [...html.matchAll(/connections\?revoke=(\w+)"/g)].map(([, id]) => id!);
};

export async function admin(method: string, path: string, body?: object): Promise<any> {
  const init = { method, headers: { authorization: `Bearer ${ADMIN_TOKEN}` }, body: JSON.stringify(body) };
  const response = await fetch(
    `${worker.url}/admin/v1/tenants/${encodeURIComponent(`account:${account}`)}${path}`,
    init,
  );
  const text = await response.text();
  expect(response.ok, text).toBe(true);
  return text;
}
