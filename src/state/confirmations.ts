import type { Json } from "../lib/json.ts";
import { RecordSet } from "./record-set.ts";

/** By the hash of its token. `person` is set when the token went only to the client, sealed, and not to the model. */
export const confirmations = new RecordSet<{ fingerprint: string; person: boolean }>("confirmation");

export interface ApprovalMeta {
  state: "waiting" | "approved" | "declined";
  tool: string;
  askedAt: number;
}

/** What a person is asked to approve, redacted. */
export interface ApprovalRequest {
  connector: string;
  summary: string;
  arguments: Json;
  headers: Record<string, string>;
  detail?: Json;
}

/** Writes that wait for a person in the console, by their fingerprint. */
export const approvals = new RecordSet<ApprovalMeta, ApprovalRequest>("approval");
