import type { Actor } from "../core/actor.ts";
import { agentIn } from "./own-strategy.ts";
import { forgetSnapshot, snapshotOf } from "./snapshots.ts";
import type { StoredRecord } from "./tenant/records.ts";
import type { TenantRef } from "./tenant-stub.ts";

/** An issued key or a grant, as the history names it. */
export function actorIn({ id, meta }: StoredRecord): Actor {
  const { label, client, user } = JSON.parse(meta) as { label?: string; client?: string; user?: { name: string } };
  return { key: id, label: label || undefined, user: user?.name, app: client };
}

/** The key or grant with this id. One that is gone has only its id. */
export async function agentNamed(ref: TenantRef, id: string): Promise<Actor> {
  forgetSnapshot(ref);
  const record = agentIn((await snapshotOf(ref))?.records ?? [], id);
  return record ? actorIn(record) : { key: id };
}
