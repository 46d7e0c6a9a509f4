import { inputRequired } from "@modelcontextprotocol/server";
import { actorOf } from "../../core/actor.ts";
import type { Confirmer, Outcome } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Client } from "../../core/scope.ts";
import { byteLength } from "../../lib/bytes.ts";
import { randomHex, sha256 } from "../../lib/crypto.ts";
import { MINUTE } from "../../lib/time.ts";
import { type ApprovalRequest, approvals, confirmations } from "../../state/confirmations.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { raise } from "../alerts.ts";
import type { Case } from "../guards/guard.ts";
import { digestOf } from "../identity.ts";
import { describeRequest, fitsInPreview, previewText } from "../preview.ts";
import type { Call, Need } from "../types.ts";
import { DECLINED, QUESTION } from "./accept.ts";
import { warningOf } from "./sent-before.ts";

const TOKEN_LIFE = 5 * MINUTE;
export const APPROVAL_LIFE = 60 * MINUTE;
const MOST_APPROVALS = 100;
const LARGEST_APPROVAL = 1_000_000;

interface Question {
  request: ApprovalRequest;
  /** Says that an identical write has been sent already. */
  warning?: string;
  because?: string;
}

/** Asks in the client where it can. Otherwise this throws a `Refusal` with a token, or with the console's link. */
export async function ask(judged: Case, { by, because }: Need): Promise<Outcome> {
  const { call } = judged;
  const question = { ...(await questionOf(judged)), because };
  if (asksInClient(call, question.request, by)) return elicit(call, question, await issue(call, true));
  if (by === "caller") throw tokenRefusal(call, question, await issue(call, false));
  const needs = `${call.tool.name} needs ${by === "owner" ? "the owner's" : "a person's"} approval`;
  const approval = await putToOwner(judged, question.request, needs);
  if (approval instanceof Refusal) throw approval;
  throw new Refusal(
    "confirmation_required",
    `${needs}, and no token can stand in for it.${notSent(question)}\n${previewText(question.request)}\nAsk the user to approve it at ${linkTo(call, approval)} and then repeat exactly the same call.`,
    { approval },
  );
}

/** A person is asked in the client only when the client can show them the whole request. */
function asksInClient({ scope }: Call, request: ApprovalRequest, by: Confirmer): boolean {
  return by !== "owner" && canElicit(scope.client) && (by === "caller" || fitsInPreview(request));
}

/** For a plan: what will let `call` through when it comes, which is a token or an approval. A client is asked only then. */
export async function offer(
  judged: Pick<Case, "call" | "identity">,
  by: Confirmer | undefined,
): Promise<{ token?: string; approval?: string | Refusal }> {
  // Where the client would have been asked about a write, the plan's token must not let the model answer in its place.
  const isAsked = by !== undefined && canElicit(judged.call.scope.client);
  if (by === undefined || by === "caller") return { token: await issue(judged.call, isAsked) };
  const request = await describeRequest(judged.call);
  if (asksInClient(judged.call, request, by)) return {};
  return { approval: await putToOwner(judged, request, "The plan needs approval") };
}

/** Some clients decline without asking anyone, so the console is left as a way. A token would let the model overrule a no. */
export async function afterDecline(judged: Case): Promise<Refusal> {
  const question = await questionOf(judged);
  const approval = await putToOwner(judged, question.request, "");
  if (approval instanceof Refusal) return new Refusal("confirmation_required", DECLINED + notSent(question));
  const way = `\nIf the client did not ask them, they can approve it at ${linkTo(judged.call, approval)} and you can then repeat exactly the same call.`;
  return new Refusal("confirmation_required", DECLINED + notSent(question) + way, { approval });
}

async function questionOf({ call, identity }: Case): Promise<Question> {
  const [request, before] = await Promise.all([
    describeRequest(call),
    identity && tenantOf(call.scope).sentBefore(identity),
  ]);
  return { request, warning: before && warningOf(before) };
}

function notSent({ warning, because }: Question): string {
  return (because ? ` ${because}` : "") + (warning ? ` This call was not sent. ${warning}` : "");
}

/** What `context.preview` gives a connector's code. */
export async function preview(call: Call, by: Confirmer): Promise<Outcome> {
  const { detail } = await describeRequest(call);
  const token = by === "caller" && !call.isOwnersUndo ? await issue(call, false) : undefined;
  return { status: "ok", data: { token, expiresAt: new Date(Date.now() + TOKEN_LIFE).toISOString(), detail } };
}

async function issue(call: Call, person: boolean): Promise<string> {
  const token = `cf_${randomHex(12)}`;
  const { reads } = call.consent;
  await confirmations.put(call.scope, await sha256(token), {
    meta: { fingerprint: await digestOf(call), person, reads: reads.size > 0 ? [...reads] : undefined },
    expiresAt: Date.now() + TOKEN_LIFE,
  });
  return token;
}

/** An empty `elicitation` capability means forms, as it did before there were two modes. */
function canElicit(client: Client | undefined): boolean {
  const elicitation = (client?.confirmsBy ?? client?.capabilities)?.elicitation;
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

function elicit({ scope, tool }: Call, { request, warning, because }: Question, token: string): Outcome {
  const question = inputRequired.elicit({
    message: `Allow ${tool.name}?${tool.effect === "destructive" ? " It is destructive." : ""}${because ? ` ${because}` : ""}${warning ? ` ${warning}` : ""}\n${previewText(request)}`,
    requestedSchema: { type: "object", properties: { confirm: { type: "boolean", title: "Allow", default: false } } },
  });
  // A rule may have been added between two rounds. The answers that the upstream is waiting for are kept meanwhile.
  const round = scope.client?.round;
  const held = round && round.state.confirmation === undefined ? { responses: round.responses } : {};
  const state = { ...round?.state, ...held, confirmation: token };
  return { status: "input_required", requests: { [QUESTION]: question }, state };
}

function tokenRefusal({ scope, tool, consent, via }: Call, question: Question, token: string): Refusal {
  const argument = (via === "task" || scope.isInScript ? undefined : tool.connector.config.confirmAlias) ?? "_confirm";
  const isStale = consent.token !== undefined && !consent.isUsed;
  const stale = isStale ? " The token given has expired, been used, or was for other arguments." : "";
  return new Refusal(
    "confirmation_required",
    `${tool.name} needs confirmation.${stale}${notSent(question)}\n${previewText(question.request)}\nShow this to the user. If they agree, repeat the same call within five minutes, adding "${argument}": "${token}".`,
    { confirm: token },
  );
}

/** Puts the request before the owner, and gives its id, or else why it cannot be. `needs` begins that sentence. */
async function putToOwner(
  { call, identity }: Pick<Case, "call" | "identity">,
  request: ApprovalRequest,
  needs: string,
): Promise<string | Refusal> {
  const { scope, tool } = call;
  if (scope.caller.kind === "anonymous")
    return new Refusal("credential_required", `${needs}, which cannot be given without a key.`);
  if (byteLength(JSON.stringify(request)) > LARGEST_APPROVAL)
    return new Refusal("policy", `${needs}, and is too large to show them.`);
  const digest = await digestOf(call);
  const record = {
    meta: {
      state: "waiting" as const,
      tool: tool.name,
      askedAt: Date.now(),
      askedBy: actorOf(scope.caller),
      write: identity?.fingerprint,
    },
    secret: request,
    expiresAt: Date.now() + APPROVAL_LIFE,
  };
  const stored = await approvals.put(scope, digest, record, { ifVersion: null, capacity: MOST_APPROVALS });
  if (!stored && !(await approvals.get(scope, digest))) {
    return new Refusal("rate_limited", `${needs}, and ${MOST_APPROVALS} requests are already waiting for one.`, {
      retryAfter: 300,
    });
  }
  if (stored) raise(call, { type: "approval.requested", request: request.summary, approval: digest });
  return digest;
}

export function linkTo({ scope }: Call, approval: string): string {
  return `${scope.origin}/console/approvals/${approval}`;
}
