import { RecordSet } from "./record-set.ts";

export interface CredentialMeta {
  /** `oauth` is a token that a remote server gave us, which can be refreshed. */
  kind: "key" | "oauth";
  storedAt: number;
}

/** One for each tenant and connector, by the connector's id. `key` is what goes upstream. */
export const credentials = new RecordSet<CredentialMeta, { key: string }>("credential");
