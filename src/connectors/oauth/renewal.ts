import { clientSdk } from "../client-sdk.ts";
import type { Target } from "../target.ts";
import type { Refreshed, Renewal } from "../tokens/refresh.ts";
import { tokenFetch } from "./by-hand.ts";
import { reasonOf } from "./fetch.ts";
import { type Tokens, type TokensMeta, tokensFrom, vault } from "./tokens.ts";

const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];

/** How the tenant's sign-in to a connector's server is refreshed. */
export function renewalOf(target: Target, stale: Tokens): Renewal<TokensMeta, Tokens> {
  const { id } = target.config;
  return {
    records: vault,
    id,
    name: id,
    isOurs: ({ kind }, tokens) => kind === "oauth" && tokens.authority.server === stale.authority.server,
    canAsk: ({ refreshToken }) => refreshToken !== undefined,
    ask: (tokens) => ask(target, tokens),
  };
}

async function ask(target: Target, { key, scope, authority, refreshToken = "" }: Tokens): Promise<Refreshed<Tokens>> {
  const { OAuthError, refreshAuthorization } = await clientSdk();
  const { resource, metadata, client } = authority;
  try {
    const request = {
      metadata,
      clientInformation: client,
      refreshToken,
      resource,
      fetchFn: tokenFetch(target, authority),
    };
    const reply = await refreshAuthorization(metadata.issuer, request);
    return { kind: "fresh", tokens: { ...tokensFrom(reply, authority, scope), previousKey: key } };
  } catch (error) {
    // A wrong secret for the operator's client is the operator's to fix, and must not sign every tenant out.
    const final = authority.byHand ? ["invalid_grant"] : FINAL;
    const isFinal = error instanceof OAuthError && final.includes(error.code);
    return isFinal ? { kind: "ended" } : { kind: "failed", problem: await reasonOf(error) };
  }
}
