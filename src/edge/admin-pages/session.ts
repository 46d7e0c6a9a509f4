import { randomHex, sameSecret, sha256 } from "../../lib/crypto.ts";
import { HOUR } from "../../lib/time.ts";
import { deploymentSettings } from "../../state/directory-stubs.ts";
import { seal, unseal } from "../../state/seal.ts";
import { adminToken } from "../auth/admin-token.ts";
import { cookie, readCookie } from "../console/session/cookies.ts";
import { form, readForm, visitorToken } from "../console/session/forms.ts";
import { html } from "../console/ui/html.ts";
import { page } from "../console/ui/page.ts";
import { field, heading, hidden, notice } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";
import type { Arrival } from "../http/arrival.ts";

const SIGN_IN = "/admin/sign-in";
const SESSION_LIFE = 8 * HOUR;

/** What the operator's cookie holds. The admin token is not in it. */
interface OperatorSession {
  id: string;
  /** The CSRF token. */
  token: string;
}

/** The cookie is sealed to the admin token, so changing that token ends every session. */
async function bindingOf({ url, env }: Arrival): Promise<string> {
  return `admin:${url.origin}:${await sha256(adminToken(env))}`;
}

export async function operatorSession(arrival: Arrival): Promise<OperatorSession | undefined> {
  const session = await unseal<OperatorSession>(
    arrival.env,
    await bindingOf(arrival),
    readCookie(arrival, "admin") ?? "",
  );
  return session && (await deploymentSettings(arrival.env).hasSession(session.id)) ? session : undefined;
}

/** Redirects to the sign-in page, which then leads back to the page that was asked for, or whose form was posted. */
export function toSignIn(arrival: Arrival): Response {
  const { request, url } = arrival;
  const next = landing(arrival, request.method === "POST" ? request.headers.get("referer") : url.href);
  return redirect(next === "/admin" ? SIGN_IN : `${SIGN_IN}?${new URLSearchParams({ next })}`);
}

/** Anything but one of the operator's pages becomes /admin, so that a link cannot redirect elsewhere. */
function landing({ url }: Arrival, asked: string | null): string {
  const target = URL.parse(asked ?? "", url.origin);
  const isOurs = target?.origin === url.origin && /^\/admin($|\/(tenants|freeze))/.test(target.pathname);
  return isOurs ? target.pathname + target.search : "/admin";
}

export function signInPage(arrival: Arrival, rejected?: URLSearchParams): Promise<Response> {
  adminToken(arrival.env);
  const { token, cookie } = visitorToken(arrival);
  const input = html`<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>`;
  const fields = html`${hidden("next", landing(arrival, (rejected ?? arrival.url.searchParams).get("next")))}
    ${rejected && notice("bad", "That is not this deployment's admin token.")}
    ${field("token", "Admin token", input)}
    <div class="item"><p class="hint">It is the secret TOOLWEIR_ADMIN_TOKEN. You stay signed in for eight hours.</p><button class="primary">Sign in</button></div>`;
  const body = [
    heading("Operator", "See what every tenant's agents are doing, stop them, and roll back what they did."),
    form(token, SIGN_IN, fields, "card"),
    html`<p class="hint">To see your own account, <a href="/console">go to the console</a>.</p>`,
  ];
  return page(arrival, { title: "Operator", body, status: rejected && 401, width: "narrow", cookies: [cookie] });
}

export async function signIn(arrival: Arrival): Promise<Response> {
  const { env } = arrival;
  const sent = await readForm(arrival, visitorToken(arrival).token);
  if (!(await sameSecret(sent.get("token")?.trim() ?? "", adminToken(env)))) return signInPage(arrival, sent);
  const session: OperatorSession = { id: randomHex(16), token: randomHex(16) };
  await deploymentSettings(env).openSession(session.id, Date.now() + SESSION_LIFE);
  const sealed = await seal(env, await bindingOf(arrival), session);
  return redirect(landing(arrival, sent.get("next")), [cookie(arrival, "admin", sealed, SESSION_LIFE)]);
}

export async function signOut(arrival: Arrival): Promise<Response> {
  const session = await operatorSession(arrival);
  if (session) {
    await readForm(arrival, session.token);
    await deploymentSettings(arrival.env).endSession(session.id);
  }
  return redirect(SIGN_IN, [cookie(arrival, "admin", "", 0)]);
}
