import { inputResponse } from "@modelcontextprotocol/server";
import { type Approver, actorOf } from "../../core/actor.ts";
import { CONFIRMERS, type Confirmer } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { sha256 } from "../../lib/crypto.ts";
import { approvals, confirmations } from "../../state/confirmations.ts";
import type { RecordRef } from "../../state/tenant/ledger.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { digestOf } from "../identity.ts";
import type { Call } from "../types.ts";

/** The key of our question among a round's input requests. */
export const QUESTION = "confirm";
export const DECLINED = "The user declined. Do not try this again unless they ask.";

/** The records that could confirm this call: the caller's token, and the owner's approval. */
export async function offeredRecords(call: Call): Promise<RecordRef[]> {
  const { token } = call.consent;
  const offered: RecordRef[] = [];
  if (token !== undefined) offered.push({ kind: confirmations.kind, id: await sha256(token.trim()) });
  offered.push({ kind: approvals.kind, id: await digestOf(call) });
  return offered;
}

/**
 * The terms on which the call counts as confirmed, if it does, or `declined` when the client has just said no. Throws a
 * `Refusal` when the owner has.
 */
export async function accept(
  { call, tenant: { offered } }: Case,
  by: Confirmer,
): Promise<Terms | "declined" | undefined> {
  const { scope, consent, tool, via } = call;
  const digest = await digestOf(call);
  const [tokenRecord, approvalRecord] = [confirmations, approvals].map(({ kind }) =>
    offered.find((record) => record.kind === kind),
  );
  const token = tokenRecord && confirmations.read(scope, tokenRecord);
  for (const read of token?.meta.reads ?? []) consent.reads.add(read);
  if ((via === "step" || via === "script" || via === "lookup") && consent.reads.has(digest)) return { confirmedBy: by };

  const confirmed = (confirmedBy: Confirmer, spend: RecordRef): Terms => {
    if (tool.effect === "read") consent.reads.add(digest);
    return { confirmedBy, spend };
  };
  const { state, decidedBy } = approvalRecord ? approvals.read(scope, approvalRecord).meta : {};
  if (state === "declined") throw new Refusal("confirmation_required", DECLINED);
  if (state === "approved") {
    consent.approver = decidedBy;
    return confirmed("owner", { kind: approvals.kind, id: digest });
  }

  const answer = answerOf(call);
  // A token that went to the client with a question counts only with the client's yes.
  const agreed = token?.meta.person ? answer : "caller";
  if (answer === "no" || (answer === "caller" && by !== "caller")) {
    if (token) await confirmations.take(scope, token.id);
    return "declined";
  }
  if (token?.meta.fingerprint !== digest || !agreed || agreed === "no" || !standsFor(agreed, by)) return undefined;
  consent.isUsed = true;
  return confirmed(agreed, { kind: confirmations.kind, id: token.id });
}

/** An approval names its owner. Any other yes came through the caller's own connection. */
export function approverOf({ scope, consent, isOwnersUndo }: Call, as: Confirmer | undefined): Approver | undefined {
  return as && { ...(as === "owner" && !isOwnersUndo ? consent.approver : actorOf(scope.caller)), as };
}

export function standsFor(who: Confirmer | undefined, needed: Confirmer): boolean {
  return who !== undefined && CONFIRMERS.indexOf(who) >= CONFIRMERS.indexOf(needed);
}

/** Only a ticked box is a person's yes. A client that accepts and fills in nothing has shown no more than a token does. */
function answerOf({ scope }: Call): "person" | "caller" | "no" | undefined {
  const round = scope.client?.round;
  const answer = round?.state.confirmation === undefined ? undefined : inputResponse(round.responses, QUESTION);
  if (answer?.kind !== "elicit") return undefined;
  if (answer.action !== "accept") return "no";
  const box = answer.content?.confirm;
  return box === undefined ? "caller" : box === true ? "person" : "no";
}
