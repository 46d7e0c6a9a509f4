import { randomUUID } from "node:crypto";
import { shopDescription } from "../../support/shop.ts";
import type { Answer, Seen } from "../../support/upstream.ts";
import { ADMIN_TOKEN, type TestWorker } from "../../support/worker.ts";

/** A key is `<account>.<anything>`, and X-Workspace chooses another account. One with no dot is rejected. */
export function accounts({ url, headers }: Seen): Answer {
  const [account, secret] = (headers.authorization ?? "").replace("Bearer ", "").split(".");
  if (!url.startsWith("/crm") && !secret) return { status: 401, json: { message: "Bad key" } };
  return { json: { id: headers["x-workspace"] ?? account } };
}

export const unique = () => `t${randomUUID().slice(0, 8)}`;

export function keysConfig(baseUrl: string, more: object = {}, shop: object = {}) {
  const openapi = shopDescription as any;
  const verify = { route: "GET /me", tenant: "id" };
  return {
    surface: "lean" as const,
    ...more,
    connectors: [
      { id: "shop", openapi, baseUrl, verify, forwardHeaders: ["X-Workspace"], ...shop },
      { id: "crm", prefix: "crm_", openapi, baseUrl: `${baseUrl}/crm` },
      { id: "open", prefix: "open_", openapi, baseUrl, credential: "none" as const },
    ],
  };
}

export async function http(worker: TestWorker, route: string, key: string, body?: string) {
  const [method, path] = route.split(" ");
  const response = await fetch(worker.url + path, { method, body, headers: { authorization: `Bearer ${key}` } });
  return { status: response.status, text: await response.text() };
}

export async function issue(worker: TestWorker, tenant: string, role = "owner"): Promise<string> {
  const { text } = await http(worker, `POST /admin/v1/tenants/${tenant}/keys`, ADMIN_TOKEN, JSON.stringify({ role }));
  return JSON.parse(text).key;
}
