import { OAuthError, refreshAuthorization } from "@modelcontextprotocol/client";
import type { Refreshed, Renewal } from "../../tokens/refresh.ts";
import { guardedFetch, reasonOf } from "./fetch.ts";
import { type Tokens, type TokensMeta, tokensFrom, vault } from "./tokens.ts";

const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];

/** How the tenant's sign-in to a connector's server is refreshed. */
export function renewalOf(id: string, stale: Tokens): Renewal<TokensMeta, Tokens> {
  return {
    records: vault,
    id,
    name: id,
    isOurs: ({ kind }, tokens) => kind === "oauth" && tokens.authority.server === stale.authority.server,
    canAsk: ({ refreshToken }) => refreshToken !== undefined,
    ask,
  };
}

async function ask({ key, scope, authority, refreshToken = "" }: Tokens): Promise<Refreshed<Tokens>> {
  const { server, resource, metadata, client } = authority;
  try {
    const request = { metadata, clientInformation: client, refreshToken, resource, fetchFn: guardedFetch(server) };
    const reply = await refreshAuthorization(metadata.issuer, request);
    return { kind: "fresh", tokens: { ...tokensFrom(reply, authority, scope), previousKey: key } };
  } catch (error) {
    const isFinal = error instanceof OAuthError && FINAL.includes(error.code);
    return isFinal ? { kind: "ended" } : { kind: "failed", problem: reasonOf(error) };
  }
}
