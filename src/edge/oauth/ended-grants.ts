import { seal, unseal } from "../../state/seal.ts";
import type { Arrival } from "../http/arrival.ts";
import { revokeGrant } from "./grants.ts";
import { TOKEN_PREFIX, type TokenProps } from "./provider.ts";

const BINDING = "oauth grant";
const ISSUED = new RegExp(`^(${TOKEN_PREFIX}\\w{1,64}:[\\w-]{1,64}):`);

/** A grant's metadata, which says whose it is. It is sealed because KV stores metadata unencrypted. */
export async function sealedOwner({ env }: Arrival, props: TokenProps): Promise<{ owner: string }> {
  return { owner: await seal(env, BINDING, props) };
}

/**
 * Runs `work`, and revokes the tenant's grant if the OAuth library deleted its own copy meanwhile. The library does that
 * without telling us when a code is replayed or a refresh token is revoked. Revoking it in the tenant stops its tokens
 * within seconds, and shows in the console.
 */
export async function followingGrant(
  { env }: Arrival,
  presented: string | null,
  work: () => Promise<Response>,
): Promise<Response> {
  const id = ISSUED.exec(presented ?? "")?.[1];
  if (id === undefined) return work();
  const entry = async (): Promise<{ metadata?: { owner?: string } } | null | undefined> =>
    env.OAUTH_KV?.get(`grant:${id}`, "json");
  const sealed = (await entry())?.metadata?.owner;
  const response = await work();
  const owner = sealed && !(await entry()) && (await unseal<TokenProps>(env, BINDING, sealed));
  if (owner) await revokeGrant({ env, caller: owner }, owner.grant);
  return response;
}
