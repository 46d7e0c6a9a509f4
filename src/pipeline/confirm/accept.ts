import { inputResponse } from "@modelcontextprotocol/server";
import type { Confirmer } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { sha256 } from "../../lib/crypto.ts";
import { approvals, confirmations } from "../../state/confirmations.ts";
import type { RecordRef } from "../../state/tenant/ledger.ts";
import type { Case, Terms } from "../guards/guard.ts";
import { digestOf } from "../identity.ts";
import { confirmSetting } from "../needs-confirmation.ts";
import type { Call } from "../types.ts";

/** The key of our question among a round's input requests. */
export const QUESTION = "confirm";

/** The records that could confirm this call: the caller's token, and a person's approval. */
export async function offeredRecords(call: Call): Promise<RecordRef[]> {
  const { token } = call.consent;
  const offered: RecordRef[] = [];
  if (token !== undefined) offered.push({ kind: confirmations.kind, id: await sha256(token.trim()) });
  if (confirmSetting(call.tool).by === "person") offered.push({ kind: approvals.kind, id: await digestOf(call) });
  return offered;
}

/** The terms on which the call counts as confirmed, if it does. Throws a `Refusal` when the user has declined. */
export async function accept({ call, tenant: { offered } }: Case, by: Confirmer): Promise<Terms | undefined> {
  const { scope, consent, tool, via } = call;
  const digest = await digestOf(call);
  const [tokenRecord, approvalRecord] = [confirmations, approvals].map(({ kind }) =>
    offered.find((record) => record.kind === kind),
  );
  const token = tokenRecord && confirmations.read(scope, tokenRecord);
  for (const read of token?.meta.reads ?? []) consent.reads.add(read);
  if ((via === "step" || via === "lookup") && consent.reads.has(digest)) return { confirmedBy: by };

  const answer = answerOf(call);
  if (answer === "no") {
    if (token) await confirmations.take(scope, token.id);
    throw declined();
  }
  const confirmed = (confirmedBy: Confirmer, spend: RecordRef): Terms => {
    if (tool.effect === "read") consent.reads.add(digest);
    return { confirmedBy, spend };
  };
  // A token that went to the client with a question counts only with the client's yes.
  if (token?.meta.fingerprint === digest && (token.meta.person ? answer === "yes" : by === "caller")) {
    consent.isUsed = true;
    return confirmed(token.meta.person ? "person" : "caller", { kind: confirmations.kind, id: token.id });
  }
  const state = approvalRecord && approvals.read(scope, approvalRecord).meta.state;
  if (state === "declined") throw declined();
  return state === "approved" ? confirmed("person", { kind: approvals.kind, id: digest }) : undefined;
}

function answerOf({ scope }: Call): "yes" | "no" | undefined {
  const round = scope.client?.round;
  const answer = round?.state.confirmation === undefined ? undefined : inputResponse(round.responses, QUESTION);
  if (answer?.kind !== "elicit") return undefined;
  return answer.action === "accept" && (answer.content?.confirm ?? true) === true ? "yes" : "no";
}

function declined(): Refusal {
  return new Refusal("confirmation_required", "The user declined. Do not try this again unless they ask.");
}
