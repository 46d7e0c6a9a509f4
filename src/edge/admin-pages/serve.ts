import { tenantOf } from "../../state/tenant-stub.ts";
import { doneNotice, operatorsHeader, type PageRequest } from "../console/pages/frame.ts";
import { answerOnce } from "../console/session/answer-once.ts";
import { readForm } from "../console/session/forms.ts";
import { html } from "../console/ui/html.ts";
import { type Page, page } from "../console/ui/page.ts";
import type { Handler, Routed } from "../http/dispatch.ts";
import { noSuchTenant, operatorScope } from "../tenants.ts";
import { operatorSession, toSignIn } from "./session.ts";

/** What the handler of one of the operator's pages is given. */
export interface OperatorRequest extends Routed, Pick<PageRequest, "session" | "token" | "fields"> {}

/** The handler of a page that runs only for the operator, and for a POST only once its form passes the CSRF check. */
export function forOperator(show: (request: OperatorRequest) => Response | Promise<Response>): Handler {
  return async ({ arrival, params }) => {
    const session = await operatorSession(arrival);
    if (!session) return toSignIn(arrival);
    const fields =
      arrival.request.method === "POST" ? await readForm(arrival, session.token) : arrival.url.searchParams;
    return show({ arrival, params, session: session.id, token: session.token, fields });
  };
}

/** Shows the operator one of the console's pages, for the tenant in the path. `streams` is as it is for `forOwner`. */
export function inTenant(
  show: (request: PageRequest) => Response | Promise<Response>,
  { streams = false } = {},
): Handler {
  return forOperator(async ({ params, ...signedIn }) => {
    const { arrival } = signedIn;
    const scope = operatorScope({ arrival, params });
    if (!(await tenantOf(scope).overview())) throw await noSuchTenant(scope);
    const request = { ...signedIn, scope, id: params.id ?? "", isUnverified: false };
    return arrival.request.method !== "POST" || streams
      ? show(request)
      : answerOnce(request, async () => show(request));
  });
}

/** A page that is about no one tenant. */
export function operatorsPage({ arrival, token }: OperatorRequest, content: Page): Promise<Response> {
  const body = [doneNotice(arrival.url), content.body];
  return page(arrival, { ...content, body, header: operatorsHeader(token), whose: html`Signed in as the operator` });
}
