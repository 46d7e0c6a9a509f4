import type { Acting } from "../state/tenant-stub.ts";
import { revokeKey } from "./auth/issued-keys.ts";
import { revokeGrant } from "./oauth/grants.ts";

/** Revokes the issued key or the grant with this id. The history calls both a key, so whoever has an id need not know which. */
export async function revokeAgent(ref: Acting, id: string): Promise<void> {
  if (!(await revokeGrant(ref, id))) await revokeKey(ref, id);
}
