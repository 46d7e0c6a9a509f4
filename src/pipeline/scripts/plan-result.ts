import { type Done, type Outcome, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { fitsIn } from "../../lib/bytes.ts";
import { counted } from "../../lib/text.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import { linkTo, type offer } from "../confirm/ask.ts";
import type { Call } from "../types.ts";

/** Room in a result for its token and its link. */
const SPARE_BYTES = 300;
const TO_RUN = "call again with the same code and without plan";

/** Nobody may agree to writes that they could not be shown. */
export function fitsInResult({ scope }: Call, writes: ShownWrite[]): boolean {
  return fitsIn(JSON.stringify(writes), scope.deployment.limits.resultBytes - SPARE_BYTES);
}

/** The plan as the model gets it. What the script returned comes last, where a cut would fall. */
export function planResult(
  call: Call,
  returned: Done,
  writes: ShownWrite[],
  way: Awaited<ReturnType<typeof offer>>,
): Outcome {
  const { token, approval } = way;
  const link = typeof approval === "string" ? linkTo(call, approval) : undefined;
  const listing = { writes, confirm: token, approve_at: link };
  const whole = { ...listing, result: returned.data };
  const data = fitsIn(JSON.stringify(whole), call.scope.deployment.limits.resultBytes) ? whole : listing;
  const next =
    approval instanceof Refusal
      ? approval.message
      : link
        ? `Ask the user to approve it at ${link} and then ${TO_RUN}.`
        : token
          ? `Show it to the user. If they agree, ${TO_RUN} within five minutes, adding "_confirm": "${token}".`
          : `To run it, ${TO_RUN}. The user is then asked, once.`;
  return withNotes(
    { ...returned, data, confirm: token },
    `${summaryOf(writes)} ${writes.length > 0 ? next : ""}`.trim(),
  );
}

function summaryOf(writes: ShownWrite[]): string {
  const [refused, undecided, lasting] = [
    writes.filter(({ rules }) => rules === "refused"),
    writes.filter(({ rules }) => rules === "undecided"),
    writes.filter(({ no_reversal }) => no_reversal),
  ];
  return [
    `This is a plan of ${counted(writes.length, "write")}, and none was sent.`,
    refused.length > 0 && `${refused.length} would be refused, which stops the script unless it catches that.`,
    undecided.length > 0 && `${undecided.length} will be judged only when made, and may ask again.`,
    lasting.length > 0 && `${lasting.length} could not be undone.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function tooLong(writes: ShownWrite[]): Refusal {
  return new Refusal(
    "invalid_arguments",
    `A plan of these ${writes.length} writes is too long to show. Split the script into smaller ones.`,
  );
}

/** The writes that a script had come to when its plan broke off. */
export function unfinishedNote(writes: ShownWrite[]): string {
  const tools = [...new Set(writes.map(({ tool }) => tool))].join(", ");
  const reached = ` It had come to ${counted(writes.length, "write")} (${tools}), whose replies a plan can only guess at.`;
  return `This was a plan, so no write was sent.${writes.length > 0 ? reached : ""}`;
}
