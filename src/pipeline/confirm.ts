import { inputRequired, inputResponse } from "@modelcontextprotocol/server";
import type { Outcome } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Client } from "../core/scope.ts";
import { byteLength } from "../lib/bytes.ts";
import { randomHex, sha256 } from "../lib/crypto.ts";
import { cutJson } from "../lib/results/cut.ts";
import { MINUTE } from "../lib/time.ts";
import { type ApprovalRequest, approvals, confirmations } from "../state/confirmations.ts";
import type { Identity, RecordRef } from "../state/tenant/ledger.ts";
import type { Claim } from "../state/tenant/quotas.ts";
import type { StoredRecord } from "../state/tenant/records.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { confirmSetting, needsConfirmation } from "./needs-confirmation.ts";
import { overQuota } from "./policy/rules.ts";
import { describeRequest, PREVIEW_BYTES, previewText } from "./preview.ts";
import type { CallRequest, ReadyCall } from "./types.ts";

const TOKEN_LIFE = 5 * MINUTE;
const APPROVAL_LIFE = 60 * MINUTE;
const MOST_APPROVALS = 100;
const LARGEST_APPROVAL = 1_000_000;
const QUESTION = "confirm";

/** The write may go on. `spend` is used up when it is admitted. */
export interface Confirmed {
  by?: CallRequest["confirmedBy"];
  spend?: RecordRef;
}

interface Situation {
  identity: Identity;
  claim: Claim;
  /** The record that `offeredConfirmation` named, if it exists. */
  offered: StoredRecord | undefined;
  /** A strategy asks for confirmation, whatever the config says. */
  asked: boolean;
}

/** The record that could confirm this call: the client's answer, a person's approval or the model's token. */
export async function offeredConfirmation(
  { scope, tool, controls }: ReadyCall,
  { fingerprint }: Identity,
): Promise<RecordRef | undefined> {
  const elicited = scope.client?.round?.state.confirmation;
  if (elicited === undefined && confirmSetting(tool).by === "person") return { kind: approvals.kind, id: fingerprint };
  const token = elicited ?? controls.confirm;
  return token === undefined ? undefined : { kind: confirmations.kind, id: await sha256(token.trim()) };
}

export async function confirm(call: ReadyCall, situation: Situation): Promise<Confirmed | Outcome> {
  const { scope, tool, confirmedBy, previewOnly } = call;
  const { by } = confirmSetting(tool);
  if (!previewOnly) {
    if (confirmedBy === "person" || confirmedBy === by) return { by: confirmedBy };
    if (!situation.asked && !needsConfirmation(tool, call.args)) return {};
    const confirmed = await accept(call, situation, by);
    if (confirmed) return confirmed;
  }

  const { claim, identity } = situation;
  const quota =
    claim.writesPerHour !== undefined || claim.totals.length > 0 ? await tenantOf(scope).overQuota(claim) : undefined;
  if (quota) throw overQuota(quota);
  const request = await describeRequest(call);
  if (previewOnly) {
    const token = by === "caller" ? await issue(call, identity, false) : undefined;
    return {
      status: "ok",
      data: { token, expiresAt: new Date(Date.now() + TOKEN_LIFE).toISOString(), detail: request.detail },
    };
  }
  // A person is asked in the client only when the client can show them the whole request.
  const fits = by === "caller" || cutJson(request.arguments, PREVIEW_BYTES).cut === undefined;
  if (canElicit(scope.client) && fits) return elicit(call, request, await issue(call, identity, true));
  throw by === "person"
    ? await awaitApproval(call, situation, request)
    : tokenRefusal(call, request, await issue(call, identity, false));
}

async function accept(
  { scope }: ReadyCall,
  { offered, identity }: Situation,
  by: "caller" | "person",
): Promise<Confirmed | undefined> {
  const round = scope.client?.round;
  if (round?.state.confirmation !== undefined) {
    const answer = inputResponse(round.responses, QUESTION);
    if (answer.kind !== "elicit") return undefined;
    if (answer.action !== "accept" || (answer.content?.confirm ?? true) !== true) {
      if (offered) await confirmations.take(scope, offered.id);
      throw declined();
    }
  }
  if (!offered) return undefined;
  const spend = { kind: offered.kind, id: offered.id };
  if (offered.kind === approvals.kind) {
    const { state } = approvals.read(scope, offered).meta;
    if (state === "declined") throw declined();
    return state === "approved" ? { by: "person", spend } : undefined;
  }
  const { fingerprint, person } = confirmations.read(scope, offered).meta;
  return fingerprint === identity.fingerprint && (person || by === "caller")
    ? { by: person ? "person" : "caller", spend }
    : undefined;
}

function declined(): Refusal {
  return new Refusal("confirmation_required", "The user declined. Do not try this again unless they ask.");
}

async function issue({ scope }: ReadyCall, { fingerprint }: Identity, person: boolean): Promise<string> {
  const token = `cf_${randomHex(12)}`;
  await confirmations.put(scope, await sha256(token), {
    meta: { fingerprint, person },
    expiresAt: Date.now() + TOKEN_LIFE,
  });
  return token;
}

/** An empty `elicitation` capability means forms, as it did before there were two modes. */
function canElicit(client: Client | undefined): boolean {
  const elicitation = client?.capabilities.elicitation;
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

function elicit({ tool }: ReadyCall, request: ApprovalRequest, token: string): Outcome {
  const question = inputRequired.elicit({
    message: `Allow ${tool.name}?${tool.effect === "destructive" ? " It is destructive." : ""}\n${previewText(request)}`,
    requestedSchema: { type: "object", properties: { confirm: { type: "boolean", title: "Allow", default: true } } },
  });
  return { status: "input_required", requests: { [QUESTION]: question }, state: { confirmation: token } };
}

function tokenRefusal({ tool, controls }: ReadyCall, request: ApprovalRequest, token: string): Refusal {
  const argument = tool.connector.config.confirmAlias ?? "_confirm";
  const stale =
    controls.confirm === undefined ? "" : " The token given has expired, been used, or was for other arguments.";
  return new Refusal(
    "confirmation_required",
    `${tool.name} needs confirmation.${stale}\n${previewText(request)}\nShow this to the user. If they agree, repeat the same call within five minutes, adding "${argument}": "${token}".`,
    { confirm: token },
  );
}

async function awaitApproval(
  { scope, tool }: ReadyCall,
  { identity }: Situation,
  request: ApprovalRequest,
): Promise<Refusal> {
  const needs = `${tool.name} needs a person's approval`;
  if (scope.caller.kind === "anonymous")
    return new Refusal("credential_required", `${needs}, which cannot be given without a key.`);
  if (byteLength(JSON.stringify(request)) > LARGEST_APPROVAL)
    return new Refusal("policy", `${needs}, and is too large to show them.`);
  const { fingerprint } = identity;
  const record = {
    meta: { state: "waiting" as const, tool: tool.name, askedAt: Date.now() },
    secret: request,
    expiresAt: Date.now() + APPROVAL_LIFE,
  };
  const stored = await approvals.put(scope, fingerprint, record, { ifVersion: null, capacity: MOST_APPROVALS });
  if (!stored && !(await approvals.get(scope, fingerprint))) {
    return new Refusal("rate_limited", `${needs}, and ${MOST_APPROVALS} requests are already waiting for one.`, {
      retryAfter: 300,
    });
  }
  return new Refusal(
    "confirmation_required",
    `${needs}, and no token can stand in for it.\n${previewText(request)}\nAsk the user to approve it at ${scope.origin}/console/approvals/${fingerprint} and then repeat exactly the same call.`,
  );
}
