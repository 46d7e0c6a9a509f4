import { isUsableKey } from "../../../core/keys.ts";
import type { Scope, UserRef } from "../../../core/scope.ts";
import type { Arrival } from "../../http/arrival.ts";
import { HttpError } from "../../http/http-error.ts";
import { ration } from "../../oauth/requests.ts";
import { toProvider } from "../../oauth/to-provider.ts";
import { type Html, html } from "../ui/html.ts";
import { page } from "../ui/page.ts";
import { field, heading, hidden, notice } from "../ui/parts.ts";
import { redirect } from "../ui/responses.ts";
import { form, readForm, visitorToken } from "./forms.ts";
import { keepDraft } from "./kept-draft.ts";
import { type Credentials, endSession, openSession, type Started, startSession } from "./session.ts";

const SIGN_IN = "/console/sign-in";

/** Redirects to the sign-in page, which then leads back to the page that was asked for, or whose form was posted. */
export function toSignIn(arrival: Arrival): Response {
  const { request, url } = arrival;
  const next = landing(arrival, request.method === "POST" ? pageOfForm(request) : url.href);
  return redirect(next === "/console" ? SIGN_IN : `${SIGN_IN}?${new URLSearchParams({ next })}`);
}

/** The page that a form was on, without its notice of success, which would now seem to be about this form. */
function pageOfForm({ headers }: Request): string | null {
  const referer = URL.parse(headers.get("referer") ?? "");
  if (referer?.searchParams.has("done")) referer.searchParams.delete("done");
  return referer?.href ?? null;
}

/**
 * Answers a form that holds a draft and came after its session had ended. With no session there is no tenant to keep
 * the draft, so the sign-in form carries it.
 */
export function signInWithDraft(arrival: Arrival, draft: URLSearchParams): Promise<Response> {
  const sent = new URLSearchParams({ next: arrival.url.href, draft: draft.toString() });
  return signInPage(arrival, sent, new HttpError(401, "Your session has ended, so nothing was saved."));
}

/**
 * Where to go after signing in. Anything but a page of ours becomes /console, so that a link cannot redirect elsewhere.
 */
function landing({ url }: Arrival, asked: string | null): string {
  const target = URL.parse(asked ?? "", url.origin);
  const isOurs = target?.origin === url.origin && /^\/(console$|(console|oauth)\/(?!sign-))/.test(target.pathname);
  return isOurs ? target.pathname + target.search : "/console";
}

/** The headers that can change which tenant a key belongs to. */
function accountHeaders({ deployment }: Arrival): string[] {
  const { verify, forwardHeaders = [] } = deployment.callerConnector?.config ?? {};
  return verify?.tenant === undefined ? [] : forwardHeaders;
}

/**
 * The form fields for a key and its account headers, which `credentialsIn` reads. The key is never written back into a
 * page.
 */
export function keyFields(arrival: Arrival, sent?: URLSearchParams): Html {
  const api = arrival.deployment.callerConnector?.id;
  const headers = accountHeaders(arrival).map((name) => {
    const id = `header:${name}`;
    return field(id, name, html`<input id="${id}" name="${id}" value="${sent?.get(id) ?? ""}" spellcheck="false">`);
  });
  const key = html`<input id="key" name="key" type="password" autocomplete="current-password" aria-describedby="which" required autofocus>
    <p class="hint" id="which">${api === undefined ? "An" : `Your own API key for ${api}, or an`} owner key from the operator. An agent key does not work here.</p>`;
  const more = html`<details><summary>If your client also sends headers</summary>
    <div class="stack"><p class="hint">Give the same values, to reach the same account.</p>${headers}</div></details>`;
  return html`${field("key", "Owner key", key)}${headers.length > 0 && more}`;
}

export function signInPage(arrival: Arrival, sent?: URLSearchParams, failure?: HttpError): Promise<Response> {
  const { token, cookie } = visitorToken(arrival);
  const draft = sent?.get("draft");
  // The button is at the right, where no page that follows has one that approves, reveals, saves or revokes. The second
  // click of a double click could otherwise press it.
  const shared = html`${hidden("next", landing(arrival, (sent ?? arrival.url.searchParams).get("next")))}
    ${draft ? html`${hidden("draft", draft)}<p>Sign in here, and your draft comes back.</p>` : undefined}`;
  const problem = failure && notice("bad", failure.message);
  const { signIn } = arrival.deployment.config;
  const byKey = html`${shared}${keyFields(arrival, sent)}
    <div class="item"><p class="hint">The key is kept for eight hours, in an encrypted cookie.</p><button class="${!signIn && "primary"}">${signIn ? "Use this key" : "Sign in"}</button></div>`;
  const ways = signIn
    ? [
        form(
          token,
          SIGN_IN,
          html`${problem}${shared}<div class="item"><p>You will sign in at <strong>${new URL(signIn.issuer).host}</strong>.</p><button class="primary">Sign in</button></div>`,
          "card",
        ),
        html`<details ${Boolean(sent?.get("key")) && "open"}><summary>Use an owner key instead</summary><div class="stack">${form(token, SIGN_IN, byKey, "card")}</div></details>`,
      ]
    : form(token, SIGN_IN, [problem, byKey], "card");
  const body = [
    heading("Sign in", "See what your agent did, approve what it may not do alone, and hand over credentials."),
    ways,
  ];
  return page(arrival, { title: "Sign in", body, status: failure?.status, width: "narrow", cookies: [cookie] });
}

export async function signIn(arrival: Arrival): Promise<Response> {
  const sent = await readForm(arrival, visitorToken(arrival).token);
  const { signIn: provider } = arrival.deployment.config;
  return orAskAgain(arrival, sent, async () => {
    if (!provider || sent.get("key"))
      return enter(arrival, sent, await startSession(arrival, credentialsIn(arrival, sent)));
    await ration(arrival, "oauth");
    return toProvider(arrival, provider, "console", sent);
  });
}

/** Finishes a sign-in for which the person has been to the operator's provider. */
export function enterAsPerson(
  arrival: Arrival,
  sent: URLSearchParams,
  signedIn: () => Promise<Scope>,
): Promise<Response> {
  return orAskAgain(arrival, sent, async () => {
    const scope = await signedIn();
    return enter(arrival, sent, await openSession(arrival, scope, { user: scope.caller.person?.signedIn as UserRef }));
  });
}

async function enter(arrival: Arrival, sent: URLSearchParams, started: Started): Promise<Response> {
  const next = landing(arrival, sent.get("next"));
  const draft = sent.get("draft");
  return redirect(draft ? await keepDraft(started, new URL(next, arrival.url), draft) : next, [started.cookie]);
}

function orAskAgain(arrival: Arrival, sent: URLSearchParams, attempt: () => Promise<Response>): Promise<Response> {
  return attempt().catch((error: unknown) =>
    error instanceof HttpError ? signInPage(arrival, sent, error) : Promise.reject(error),
  );
}

export async function signOut(arrival: Arrival): Promise<Response> {
  return redirect(SIGN_IN, [await endSession(arrival)]);
}

export function credentialsIn(arrival: Arrival, sent: URLSearchParams): Credentials {
  const key = sent.get("key")?.trim();
  if (!key) throw new HttpError(400, "Enter your key.");
  const headers: Record<string, string> = {};
  for (const name of accountHeaders(arrival)) {
    const value = sent.get(`header:${name}`)?.trim();
    if (value && !isUsableKey(value)) throw new HttpError(400, `${name} must be printable ASCII.`);
    if (value) headers[name] = value;
  }
  return { key, headers };
}
