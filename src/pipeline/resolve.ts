import { actorOf } from "../core/actor.ts";
import type { Reply } from "../core/outcome.ts";
import type { TenantAccess } from "../core/scope.ts";
import { parseJson } from "../lib/json.ts";
import { seal } from "../state/seal.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import type { StoredEntry } from "./entry.ts";
import { resultBinding } from "./repeat.ts";

/** What has been found out about a write: by the tenant's owner, or by reading its record. */
interface Resolution {
  happened: boolean;
  by: NonNullable<StoredEntry["settled_by"]>;
}

/** Ends the doubt about a write. Gives `false` when it was not in doubt, and then changes nothing. */
export async function resolveUnknown(ref: TenantAccess, id: string, { happened, by }: Resolution): Promise<boolean> {
  const attempt = await tenantOf(ref).attempt(id);
  if (!attempt) return false;
  const who = by === "owner" ? "The owner" : "A later read";
  const reply: Reply = happened
    ? { status: "ok", action: id, notes: [`${who} found that this write happened. Its reply was lost.`] }
    : { status: "failed", cause: "tool", text: `${who} found that this write did not happen.` };
  const entry = { ...(parseJson(attempt.entry) as unknown as StoredEntry), settled_by: by };
  const settlement = {
    status: happened ? "ok" : "failed",
    entry: JSON.stringify(happened ? { ...entry, error: undefined } : entry),
    result: await seal(ref.env, resultBinding(ref, id), reply),
  } as const;
  const event = { type: "action.settled", by: actorOf(ref.caller), action: id } as const;
  return tenantOf(ref).resolve(id, settlement, by === "owner" ? event : undefined);
}
