// How the end of one undo is put in a rollback's line.

import { logFault } from "../../core/log.ts";
import { type Outcome, refused, StepEnded } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { reasonOf } from "../entry.ts";
import { inOwnersWords } from "../owners-words.ts";

export type RollbackStatus = "planned" | "undone" | "conflict" | "no_reversal" | "refused" | "failed" | "unknown";

export interface Verdict {
  status: RollbackStatus;
  /** Why it is not undone, or what its undo leaves behind. */
  reason?: string;
  /** Set when another try may do better: the seconds that the upstream asked for, or 0 if it did not say. */
  retryAfter?: number;
}

export function verdictOn(outcome: Outcome): Verdict {
  switch (outcome.status) {
    case "refused": {
      const { code, message, retryAfter } = outcome;
      if (code === "conflict" && retryAfter !== undefined)
        return {
          status: "failed",
          reason: "Another write to this record may still be under way. Run the rollback again in a minute.",
          retryAfter,
        };
      const status = code === "conflict" ? "conflict" : code === "unavailable" ? "failed" : "refused";
      return { status, reason: inOwnersWords(message), retryAfter };
    }
    case "failed": {
      const { httpStatus, retryAfter } = outcome;
      if (isGone(outcome))
        return { status: "conflict", reason: "The record is no longer there. It may have been deleted or renamed." };
      return {
        status: "failed",
        reason: reasonOf(outcome),
        retryAfter: retryAfter ?? (httpStatus === 429 ? 0 : undefined),
      };
    }
    case "partial":
    case "unknown": {
      // The upstream accepted this undo, and only the read that checks it failed. Another try begins with that read.
      const wasAccepted = outcome.status === "unknown" && outcome.cause === "tool" && (outcome.httpStatus ?? 500) < 300;
      return { status: "unknown", reason: reasonOf(outcome), retryAfter: wasAccepted ? 0 : undefined };
    }
    default:
      return { status: "unknown", reason: "The upstream has accepted the undo, and has not finished it." };
  }
}

export function isGone(outcome: Outcome): boolean {
  return outcome.status === "failed" && (outcome.httpStatus === 404 || outcome.httpStatus === 410);
}

export function verdictOnError(scope: Scope, error: unknown): Verdict {
  if (error instanceof Refusal) return verdictOn(refused(error));
  if (error instanceof StepEnded) return verdictOn(error.outcome);
  logFault("rollback", error, scope.requestId);
  return { status: "unknown", reason: "It could not be checked or recorded. Run the rollback again." };
}
