import type { Actor } from "../core/actor.ts";
import type { Json } from "../lib/json.ts";
import { RecordSet } from "./record-set.ts";

interface ConfirmationMeta {
  /** The digest of the call that it is for. */
  fingerprint: string;
  /** The token went only to the client, sealed, and not to the model. */
  person: boolean;
  /** The digests of the reads that were confirmed on the way to this call, and that it covers too. */
  reads?: string[];
}

/** By the hash of its token. */
export const confirmations = new RecordSet<ConfirmationMeta>("confirmation");

export interface ApprovalMeta {
  state: "waiting" | "approved" | "declined";
  tool: string;
  askedAt: number;
  /** The write's fingerprint, by which the page finds an identical one that has been sent. */
  write?: string;
  askedBy?: Actor;
  decidedBy?: Actor;
}

/** What a person is asked to approve, redacted. */
export interface ApprovalRequest {
  connector: string;
  summary: string;
  /** The query string, without its `?`. */
  query?: string;
  arguments: Json;
  headers: Record<string, string>;
  detail?: Json;
  /** In place of one request, all those that a script or the undo of a run would send. */
  writes?: ShownWrite[];
}

/** One write of a plan, as the model and the owner see it. */
export type ShownWrite = {
  tool: string;
  /** The method, the path and the query. Absent when it could not be worked out. */
  request?: string;
  arguments: Json;
  before?: Json;
  after?: Json;
  detail?: Json;
  /** `held` repeats an earlier write. `undecided` needs the reply of another, so it is judged when it is made. */
  rules: "allowed" | "confirm" | "approve" | "refused" | "held" | "undecided";
  reason?: string;
  /** Why it could not be undone. */
  no_reversal?: string;
};

/** Writes that wait for a person in the console, by their digest. */
export const approvals = new RecordSet<ApprovalMeta, ApprovalRequest>("approval");
