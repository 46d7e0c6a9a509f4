// One exchange of `id:secret` for a token (RFC 6749, section 4.4).

import { clientCredentialsOf } from "../../core/config/auth.ts";
import { sha256 } from "../../lib/crypto.ts";
import { objectOf, toText, tryParseJson } from "../../lib/json.ts";
import type { Send } from "../../lib/network.ts";
import { errorCode, guardedFetch, reasonOf } from "../oauth/fetch.ts";
import { endpointUrl, issuerCarrierOf, type Target, upstreamUrl } from "../target.ts";
import { type ClientSecret, postAsClient } from "./client-auth.ts";
import { type Expiring, HEADER_SAFE, lifeOf, type Refreshed } from "./refresh.ts";

export interface Grant {
  /** A hash of everything that decides the token, so that none is used for another upstream, scope or secret. */
  id: string;
  url: string;
  fields: URLSearchParams;
  client: ClientSecret;
  send: Send;
}

/** The `problem` of an exchange that failed because of the key, and not of an outage or of the operator's settings. */
export const REJECTED = "its token endpoint rejected the client id and secret";

/** Gives `undefined` for a key that is not `id:secret`. */
export async function grantOf(target: Target, key: string): Promise<Grant | undefined> {
  const [, id, secret] = /^([^:]+):(.+)$/s.exec(key) ?? [];
  if (id === undefined || secret === undefined) return undefined;
  const { tokenUrl = "", scopes = [] } = clientCredentialsOf(target.auth) ?? {};
  const [url, upstream] = [endpointUrl(target, tokenUrl), upstreamUrl(target)];
  const fields = new URLSearchParams({ grant_type: "client_credentials" });
  if (scopes.length > 0) fields.set("scope", scopes.join(" "));
  // MCP has every token request name the server that the token is for (RFC 8707).
  if (target.config.mcp) fields.set("resource", upstream.replace(/[?#].*/, ""));
  const hash = await sha256(JSON.stringify([target.config.id, upstream, url, scopes, key]));
  return { id: hash, url, fields, client: { id, secret }, send: issuerCarrierOf(target) };
}

/** It never rejects. The reply is read leniently, since many APIs' own token endpoints leave out `token_type`. */
export async function requestToken({ url, fields, client, send }: Grant): Promise<Refreshed<Expiring>> {
  try {
    const response = await postAsClient(guardedFetch({ server: url, trusted: [url], send }), url, fields, client);
    const { access_token, token_type, expires_in, error } = objectOf(tryParseJson(await response.text()));
    const isBearer = !/^(?:dpop|mac)$/i.test(toText(token_type));
    if (response.ok && isBearer && typeof access_token === "string" && HEADER_SAFE.test(access_token))
      return { kind: "fresh", tokens: { key: access_token, life: lifeOf(Number(toText(expires_in)) || undefined) } };
    if (isRejection(response.status, error)) return { kind: "failed", problem: REJECTED };
    const answer = typeof error === "string" ? errorCode(error) : `${response.status} with no bearer token`;
    return { kind: "failed", problem: `its token endpoint answered ${answer}` };
  } catch (error) {
    return { kind: "failed", problem: await reasonOf(error) };
  }
}

function isRejection(status: number, error: unknown): boolean {
  if (error === "invalid_client" || error === "unauthorized_client" || error === "invalid_grant") return true;
  return (status === 401 || status === 403) && error !== "invalid_scope" && error !== "invalid_target";
}
