// A double click sends a form twice, and the browser shows only the second answer. So the first submission does the
// work and leaves its answer behind, and the second is given that answer.

import { logFault } from "../../../core/log.ts";
import { sha256 } from "../../../lib/crypto.ts";
import { DAY, SECOND } from "../../../lib/time.ts";
import { RecordSet } from "../../../state/record-set.ts";
import type { TenantRef } from "../../../state/tenant-stub.ts";
import type { Arrival } from "../../http/arrival.ts";
import { html } from "../ui/html.ts";
import { errorPage, page } from "../ui/page.ts";
import { heading } from "../ui/parts.ts";
import { FORM_ID } from "./forms.ts";

/** An answer can hold a revealed secret or a new key, so it is kept only briefly. */
const ANSWER_LIFE = 30 * SECOND;
/** A form that failed or changed nothing may be sent again after this, so that reloading the page is a retry. */
const RETRY_AFTER = 5 * SECOND;
/** A claim outlives its answer, so that a reload hours later does not issue a second key. */
const CLAIM_LIFE = DAY;
/** How long after the first submission a second one still waits for its answer. */
const LONGEST_WAIT = 45 * SECOND;
const FIRST_PAUSE = 25;
const LONGEST_PAUSE = SECOND;

interface Claim {
  claimedAt: number;
  isAnswered: boolean;
}

interface Answer {
  status: number;
  headers: [string, string][];
  body: string;
}

const claims = new RecordSet<Claim>("form_answer");
const answers = new RecordSet<null, Answer>("form_answer");

interface Submission {
  arrival: Arrival;
  /** The tenant that keeps the answer. */
  scope: TenantRef;
  /** The CSRF token that the form has passed. It belongs to one session, so no other can get the answer. */
  token: string;
  fields: URLSearchParams;
}

const harmless = new WeakSet<Response>();

/** Marks the answer to a form that changed nothing, such as a preview, which is then free to be sent again. */
export function changedNothing(response: Response): Response {
  harmless.add(response);
  return response;
}

/** Runs `work` for the first submission of a form, and gives a repeat of it the same answer. */
export function answerOnce(submission: Submission, work: () => Promise<Response>): Promise<Response> {
  // A program that posts the fields itself sends no id, and means each request that it sends.
  const answered = submission.fields.get(FORM_ID) ? claimOrWait(submission, work) : work();
  // The browser drops the first connection when it sends the second, which would otherwise cancel the work halfway.
  submission.arrival.waitUntil(answered.catch(() => {}));
  return answered;
}

async function claimOrWait(submission: Submission, work: () => Promise<Response>): Promise<Response> {
  const { arrival, scope, token, fields } = submission;
  // Every field counts, because another button of the same form, or an edited value, is another request.
  const id = await sha256(JSON.stringify([token, arrival.url.pathname, arrival.url.search, [...fields]]));
  const meta = { claimedAt: Date.now(), isAnswered: false };
  if (await claims.put(scope, id, { meta, expiresAt: meta.claimedAt + CLAIM_LIFE }, { ifVersion: null })) {
    const response = await work().catch((error: unknown) => errorPage(arrival, error));
    // The work is done, so its answer is sent even if it cannot be kept.
    await keep(submission, id, meta, response).catch((error: unknown) => logFault("console", error, arrival.requestId));
    return response;
  }
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const claim = (await claims.get(scope, id))?.meta;
    if (!claim) return claimOrWait(submission, work);
    if (claim.isAnswered || Date.now() > claim.claimedAt + LONGEST_WAIT) {
      const answer = await (await answers.get(scope, answerId(id)))?.open();
      return answer ? new Response(answer.body, answer) : alreadySent(arrival, claim);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

async function keep({ scope }: Submission, id: string, claim: Claim, response: Response): Promise<void> {
  const { status, headers } = response;
  const secret = { status, headers: [...headers], body: await response.clone().text() };
  const mayRetry = status >= 400 || harmless.has(response);
  const now = Date.now();
  try {
    await answers.put(scope, answerId(id), { meta: null, secret, expiresAt: now + ANSWER_LIFE });
  } finally {
    const expiresAt = now + (mayRetry ? RETRY_AFTER : CLAIM_LIFE);
    await claims.put(scope, id, { meta: { ...claim, isAnswered: true }, expiresAt });
  }
}

function answerId(claimId: string): string {
  return `${claimId}:answer`;
}

function alreadySent(arrival: Arrival, { isAnswered }: Claim): Promise<Response> {
  const title = "This form was already sent";
  const about = isAnswered
    ? "It was handled the first time, and nothing was done again. A key or a secret that it showed cannot be shown again."
    : "It has not been answered, and may still take effect. Nothing was done again. Check before you try once more.";
  const body = [heading(title, about), html`<p><a class="button" href="/console">Go to the console</a></p>`];
  return page(arrival, { title, body, status: 409, width: "narrow" });
}
