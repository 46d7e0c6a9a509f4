import { actorOf } from "../core/actor.ts";
import { RecordSet } from "./record-set.ts";
import type { SettingsEvent } from "./settings-log.ts";
import type { Acting } from "./tenant-stub.ts";

export interface CredentialMeta {
  /** `oauth` is a token that a remote server gave us, which can be refreshed. */
  kind: "key" | "oauth";
  storedAt: number;
}

/** One for each tenant and connector, by the connector's id. `key` is what goes upstream. */
export const credentials = new RecordSet<CredentialMeta, { key: string }>("credential");

export function vaultEvent({ caller }: Acting, what: "stored" | "removed", connector: string): SettingsEvent {
  return { type: `credential.${what}`, by: actorOf(caller), connector };
}
