import {
  AuthorizationError,
  type AuthRequest,
  authorizationErrorRedirect,
  CimdFetchError,
  type ConsentDescription,
  type OAuthHelpers,
} from "@cloudflare/workers-oauth-provider";
import { passOnOwnKey } from "../../connectors/vault/store.ts";
import { requireVouched } from "../../connectors/vault/vouched.ts";
import type { Scope } from "../../core/scope.ts";
import { isLocalhost } from "../../lib/hosts.ts";
import { clip } from "../../lib/text.ts";
import { answerOnce } from "../console/session/answer-once.ts";
import { readForm, visitorToken } from "../console/session/forms.ts";
import { scopeOfKey } from "../console/session/session.ts";
import { credentialsIn } from "../console/session/sign-in.ts";
import { html } from "../console/ui/html.ts";
import { page } from "../console/ui/page.ts";
import { heading, visible } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";
import type { Arrival } from "../http/arrival.ts";
import { readableError } from "../http/http-error.ts";
import { firstStrategy } from "../strategies.ts";
import { asksOnlyToRead, clientNameOf, consentPage } from "./consent-page.ts";
import { destinationOf, isWeb, mayRedirectTo } from "./destination.ts";
import { sealedOwner } from "./ended-grants.ts";
import { createGrant } from "./grants.ts";
import { leaveFor } from "./leave.ts";
import { withPatientKv } from "./patient-kv.ts";
import { providerAt, READ, TOKEN_PREFIX, type TokenProps, WRITE } from "./provider.ts";
import { canonicaliseResource, ration } from "./requests.ts";
import { toProvider } from "./to-provider.ts";

/** A client's id becomes part of a key in KV, which refuses keys of over 512 bytes. */
const LONGEST_CLIENT_ID = 400;

interface Asked {
  helpers: OAuthHelpers;
  request: AuthRequest;
  asking: ConsentDescription;
}

/**
 * Shows the consent page, and takes its answer. The form posts back to the same URL, which is checked again, so nothing
 * is stored until the owner allows the app.
 */
export async function authorize(arrival: Arrival): Promise<Response> {
  await ration(arrival, "oauth");
  const { token } = visitorToken(arrival);
  const sent = arrival.request.method === "POST" ? await readForm(arrival, token) : undefined;
  const asked = await parse(arrival).catch((error: unknown) => refuse(arrival, error));
  if (asked instanceof Response) return asked;
  if (!sent) return consentPage(arrival, asked.asking);
  if (sent.get("decision") !== "allow")
    return leaveFor(arrival, new URL(authorizationErrorRedirect(asked.request, "access_denied")));
  const { signIn } = arrival.deployment.config;
  const askAgain = askingAgain(arrival, asked, sent);
  try {
    if (signIn && !sent.get("key")) return await toProvider(arrival, signIn, "consent", sent);
    const credentials = credentialsIn(arrival, sent);
    const scope = await scopeOfKey(arrival, credentials);
    const forwarded =
      Object.keys(credentials.headers).length > 0 ? Object.fromEntries(new Headers(credentials.headers)) : undefined;
    return await answerOnce({ arrival, scope, token, fields: sent }, () =>
      allow(arrival, scope, asked, sent, forwarded).catch(askAgain),
    );
  } catch (error) {
    return askAgain(error);
  }
}

/** Finishes a consent for which the person has been to the operator's provider. `arrival` has the consent page's URL. */
export async function consentAsPerson(
  arrival: Arrival,
  sent: URLSearchParams,
  signedIn: () => Promise<Scope>,
): Promise<Response> {
  const asked = await parse(arrival).catch((error: unknown) => refuse(arrival, error));
  if (asked instanceof Response) return asked;
  return signedIn()
    .then((scope) => allow(arrival, scope, asked, sent))
    .catch(askingAgain(arrival, asked, sent));
}

function askingAgain(
  arrival: Arrival,
  { asking }: Asked,
  sent: URLSearchParams,
): (error: unknown) => Promise<Response> {
  return (error) => {
    const failure = readableError(error);
    if (failure) return consentPage(arrival, asking, sent, failure);
    throw error;
  };
}

async function parse(arrival: Arrival): Promise<Asked> {
  const url = new URL(arrival.url);
  canonicaliseResource(arrival, url.searchParams);
  if (encodeURI(url.searchParams.get("client_id") ?? "").length > LONGEST_CLIENT_ID)
    throw new AuthorizationError("invalid_request", { description: "client_id is too long" });
  const helpers = providerAt(url).getOAuthApi(withPatientKv(arrival.env));
  const request = await helpers.parseAuthRequest(new Request(url));
  if (!mayRedirectTo(new URL(request.redirectUri)))
    throw new AuthorizationError("invalid_request", {
      description: "Its redirect URI has a scheme that is no app's own",
    });
  // The OAuth library waives PKCE for a client that has a secret, but MCP requires it of every client.
  if (!request.codeChallenge) {
    const { redirectUri, state, issuer } = request;
    throw new AuthorizationError("invalid_request", { description: "PKCE is required", redirectUri, state, issuer });
  }
  return { helpers, request, asking: await helpers.describeConsent(request) };
}

/** Records the consent, and sends the person to the client's redirect URI with the code. */
async function allow(
  arrival: Arrival,
  scope: Scope,
  { helpers, request, asking }: Asked,
  sent: URLSearchParams,
  forwarded?: Record<string, string>,
): Promise<Response> {
  requireVouched(scope, "OAuth");
  const readonly = asksOnlyToRead(asking) || sent.get("access") !== WRITE;
  const strategy = await firstStrategy(scope, sent.get("strategy") ?? "");
  const { signedIn, name = "" } = scope.caller.person ?? {};
  const host = destinationOf(new URL(request.redirectUri));
  const consent = { client: clientNameOf(asking), host, readonly, strategy, user: signedIn && { ...signedIn, name } };
  const grant = await createGrant(scope, consent, { forwarded, apiKey: await passOnOwnKey(scope) });
  const props: TokenProps = { tenant: scope.caller.tenant, grant };
  const { redirectTo } = await helpers.completeAuthorization({
    request,
    userId: TOKEN_PREFIX + grant,
    metadata: await sealedOwner(arrival, props),
    scope: readonly ? [READ] : [READ, WRITE],
    props,
    // Earlier grants stay, because several people of one account may use the same app.
    revokeExistingGrants: false,
  });
  return leaveFor(arrival, new URL(redirectTo));
}

/**
 * Answers an authorization request that is not valid. Anyone can register any redirect URI, so the browser is sent back
 * automatically only to localhost, and otherwise gets a link.
 */
async function refuse(arrival: Arrival, error: unknown): Promise<Response> {
  const isUnfetched = error instanceof CimdFetchError;
  if (!isUnfetched && !(error instanceof AuthorizationError)) throw error;
  const named = isUnfetched || error.redirectTo === undefined ? undefined : new URL(error.redirectTo);
  const back = named && mayRedirectTo(named) ? named : undefined;
  if (back && isWeb(back) && isLocalhost(back.hostname)) return redirect(back.href);
  const problem = isUnfetched ? "Its metadata document could not be fetched, or is not valid" : error.description;
  const title = "This app's request is not valid";
  const body = [
    heading(title, `${visible(clip(problem, 200)).replace(/\.$/, "")}. Nothing was granted.`),
    back
      ? html`<p><a class="button" href="${back.href}">Return to ${destinationOf(back)}</a></p>`
      : html`<p>Remove this server from the app, and add it again.</p>`,
  ];
  return page(arrival, { title, body, status: 400, width: "narrow" });
}
