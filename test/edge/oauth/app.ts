import { createHash, randomUUID } from "node:crypto";
import { shopConfig } from "../../support/shop.ts";
import type { Handler } from "../../support/upstream.ts";
import { visitor } from "./visitor.ts";

export const REDIRECT = "https://app.example/callback";

export const newOwnerKey = (account: string = randomUUID()) => `sk.${account}.${randomUUID()}`;

/** A key is `sk.<account>.<anything>`, and X-Workspace chooses a part of its account. Anything else is echoed. */
export const accounts: Handler = ({ url, headers }) => {
  const account = /^Bearer sk\.([\w-]+)\./.exec(headers.authorization ?? "")?.[1];
  if (!account) return { status: 401, json: { message: "Bad key" } };
  return { json: url === "/me" ? { id: [account, headers["x-workspace"]].filter(Boolean).join("-") } : { done: url } };
};

export function oauthConfig(baseUrl: string, more: object = {}) {
  const connector = { verify: { route: "GET /me", tenant: "id" }, forwardHeaders: ["X-Workspace"] };
  return shopConfig(baseUrl, connector, { oauth: true, ...more });
}

export async function register(origin: string, metadata: object = {}, headers: Record<string, string> = {}) {
  const body = { client_name: "Notes", redirect_uris: [REDIRECT], token_endpoint_auth_method: "none", ...metadata };
  const response = await fetch(`${origin}/oauth/register`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  return { status: response.status, headers: response.headers, json: (await response.json()) as any };
}

type Fields = Record<string, string | undefined>;

const given = (fields: Fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined) as [string, string][]);

/** A newly registered OAuth client, made of plain requests. `undefined` leaves a parameter out. */
export async function newApp(origin: string, metadata: object = {}) {
  const { client_id } = (await register(origin, metadata)).json;
  const verifier = randomUUID() + randomUUID();
  const shared = { client_id, redirect_uri: REDIRECT, resource: `${origin}/mcp` };

  function authorizeUrl(changes: Fields = {}): string {
    const pkce = {
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
    };
    return `${origin}/oauth/authorize?${given({ ...shared, ...pkce, response_type: "code", state: "s1", ...changes })}`;
  }

  async function post(fields: Fields, at = origin) {
    const response = await fetch(`${at}/oauth/token`, { method: "POST", body: given({ client_id, ...fields }) });
    return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
  }

  const consent = (key: string, form: Record<string, string> = {}, query: Fields = {}) =>
    visitor(origin).submit(authorizeUrl(query), { key, decision: "allow", access: "write", ...form });
  const codeFor = async (...args: Parameters<typeof consent>) =>
    (await consent(...args)).location.searchParams.get("code")!;
  const exchange = (code: string, changes: Fields = {}, at = origin) =>
    post({ ...shared, grant_type: "authorization_code", code, code_verifier: verifier, ...changes }, at);

  return {
    authorizeUrl,
    consent,
    codeFor,
    exchange,
    post,
    refresh: (refresh_token: string, changes: Fields = {}) =>
      post({ grant_type: "refresh_token", refresh_token, ...changes }),
    tokensFor: async (...args: Parameters<typeof consent>) => exchange(await codeFor(...args)),
  };
}
