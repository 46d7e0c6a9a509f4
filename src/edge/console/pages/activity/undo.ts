import { errorText } from "../../../../core/error-text.ts";
import { isFailed, type Outcome, refused, StepEnded } from "../../../../core/outcome.ts";
import { Refusal } from "../../../../core/refusal.ts";
import { randomHex, sha256 } from "../../../../lib/crypto.ts";
import { canonicalJson } from "../../../../lib/json.ts";
import { previewRequest } from "../../../../pipeline/call.ts";
import { inOwnersWords } from "../../../../pipeline/owners-words.ts";
import { applyUndo, reversalRequest } from "../../../../pipeline/undo/apply.ts";
import { describePlan, planUndo, type UndoPlan } from "../../../../pipeline/undo/plan.ts";
import type { ApprovalRequest } from "../../../../state/confirmations.ts";
import { isInDoubt } from "../../../../state/tenant/attempts.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { form } from "../../session/forms.ts";
import { type Html, html } from "../../ui/html.ts";
import { hidden, notice, visible } from "../../ui/parts.ts";
import { baseOf } from "../base.ts";
import type { PageRequest } from "../frame.ts";
import { requestView } from "../request.ts";

interface Offer {
  plan: UndoPlan;
  request: ApprovalRequest;
  /** Comes back with the form, as proof that this request was on the screen. */
  digest: string;
}

async function offerOf({ scope, id }: PageRequest): Promise<Offer | Refusal> {
  try {
    const hasKey = isInDoubt((await tenantOf(scope).attempt(id))?.undo?.status);
    const plan = await planUndo(scope, id, { hasKey, isOwners: true });
    const request = await previewRequest(reversalRequest(plan));
    const seen = { ...request, action: id, doubt: plan.doubt, detail: undefined };
    return { plan, request, digest: await sha256(canonicalJson(seen)) };
  } catch (error) {
    if (error instanceof Refusal) return error;
    if (!(error instanceof StepEnded)) throw error;
    const reason = isFailed(error.outcome) ? errorText(error.outcome) : error.message;
    return new Refusal("unavailable", `The undo could not be prepared. ${reason}`);
  }
}

/** The request that would reverse an action, with the button that sends it, or why there is none. */
export async function undoOffer(request: PageRequest): Promise<Html> {
  const offer = await offerOf(request);
  if (offer instanceof Refusal) return html`<p class="muted">${visible(inOwnersWords(offer.message))}</p>`;
  const { plan, digest } = offer;
  const caveats = (describePlan(plan).caveats ?? []) as string[];
  const style = plan.tool.effect === "destructive" ? "danger" : "primary";
  const button = html`${hidden("seen", digest)}${plan.doubt && hidden("try", randomHex(8))}<button class="${style}">${plan.doubt ? "Retry the undo" : "Undo this action"}</button>`;
  return html`<p class="muted">This request is sent in your name. A freeze, the hours and the hourly counts do not stop it.</p>
    ${requestView(plan.tool.name, offer.request)}
    ${caveats.map((caveat) => notice("warn", visible(caveat)))}
    ${form(request.token, `${baseOf(request.scope)}/activity/${plan.action}`, button)}`;
}

export async function runUndo(request: PageRequest): Promise<Outcome> {
  const offer = await offerOf(request);
  if (offer instanceof Refusal) return refused(offer);
  const { plan, digest } = offer;
  // The key is the same for every click on one page, so a retry is sent once.
  const idempotencyKey = plan.doubt && `retry of ${plan.doubt}: ${request.fields.get("try")}`;
  if (request.fields.get("seen") === digest) return applyUndo(plan, { idempotencyKey });
  return refused(new Refusal("conflict", "The request has changed since the page was loaded. Check it again."));
}

/** Why an undo did not finish, in words for the owner. */
export function outcomeText(outcome: Outcome): string[] {
  if (outcome.status === "refused") return [...inOwnersWords(outcome.message).split("\n"), "Nothing was sent."];
  if (outcome.status === "input_required") return ["The server asks a question that only an MCP client can answer."];
  if (!isFailed(outcome)) return ["The upstream has accepted the undo, and has not finished it."];
  return [
    errorText(outcome),
    ...(outcome.status === "failed" ? [] : ["The undo may have happened, wholly or in part."]),
  ];
}
