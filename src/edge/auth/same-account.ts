import type { Caller } from "../../core/scope.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { isAccount } from "../../state/tenant-id.ts";
import { credentials } from "../../state/vault.ts";
import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";
import { callerOfOwnKey, type Recheck } from "./own-key.ts";

/**
 * One upstream key may reach several accounts, chosen by a forwarded header. A key that we issued for one of them
 * must not reach the others, whose rules it would not be under.
 */
export async function checkSameAccount(arrival: Arrival, caller: Caller, recheck?: Recheck): Promise<void> {
  const connector = arrival.deployment.callerConnector;
  const { verify, forwardHeaders = [] } = connector?.config ?? {};
  if (!connector || verify?.tenant === undefined || forwardHeaders.length === 0 || !isAccount(caller.tenant)) return;
  const ref = { env: arrival.env, caller };
  const key = caller.apiKey ?? (await credentials.inSnapshot(ref, await snapshotOf(ref), connector.id)?.open())?.key;
  if (key === undefined) return;
  const headers = forwardHeaders.join(", ");
  const reached = await callerOfOwnKey(arrival, key, caller.forwarded, recheck).catch((error: unknown) => {
    if (!(error instanceof HttpError) || error.status !== 401) throw error;
    // An owner must still get in, to replace a credential that has stopped working.
    if (caller.role === "owner") return caller;
    throw new HttpError(403, `${connector.id} rejected the stored credential. Check ${headers}, or store a new one.`);
  });
  if (reached.tenant !== caller.tenant)
    throw new HttpError(403, `This key is for one ${connector.id} account, and ${headers} must choose that one.`);
}
