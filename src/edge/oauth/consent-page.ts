import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { clip } from "../../lib/text.ts";
import { ownStrategyField } from "../console/pages/strategy/own.ts";
import { form, visitorToken } from "../console/session/forms.ts";
import { keyFields } from "../console/session/sign-in.ts";
import { type Html, html } from "../console/ui/html.ts";
import { page } from "../console/ui/page.ts";
import { code, facts, heading, notice, visible } from "../console/ui/parts.ts";
import type { Arrival } from "../http/arrival.ts";
import type { HttpError } from "../http/http-error.ts";
import { destinationOf, isWeb } from "./destination.ts";
import { READ, WRITE } from "./provider.ts";

const LONGEST_NAME = 80;

export function clientNameOf({ clientName }: ConsentDescription): string {
  return clip(clientName.trim().replace(/\s+/g, " "), LONGEST_NAME);
}

/** Whether the client asked for reading alone. One that names no scope of ours leaves the choice to the owner. */
export function asksOnlyToRead({ scope }: ConsentDescription): boolean {
  return scope.includes(READ) && !scope.includes(WRITE);
}

/**
 * The page on which an owner allows an app. It shows only the client's name and hosts, since a logo or a link could be
 * used to deceive.
 */
export function consentPage(
  arrival: Arrival,
  asking: ConsentDescription,
  sent?: URLSearchParams,
  failure?: HttpError,
): Promise<Response> {
  const { url, deployment } = arrival;
  const { token, cookie } = visitorToken(arrival);
  const { clientDomain, redirectUri, redirectIsLoopback } = asking;
  const { signIn } = deployment.config;
  const target = new URL(redirectUri);
  const goesTo = isWeb(target)
    ? html`<strong>${target.host}</strong>`
    : html`The app that opens <strong>${target.protocol}</strong> links${target.host && html`, as ${code(destinationOf(target))}`}`;
  const caution =
    redirectIsLoopback || !isWeb(target)
      ? "This gives access to a program on your computer, and any program can use this name."
      : "Any app can use this name, so check where the access goes.";
  const fields = html`${facts([
    ["App", html`<strong><bdi>${visible(clientNameOf(asking))}</bdi></strong>`],
    ["Published by", clientDomain],
    ["Access goes to", goesTo],
  ])}
    ${notice("warn", `${caution} Continue only if you have just asked it to connect.`)}
    ${failure && notice("bad", failure.message)}
    ${accessChoices(asksOnlyToRead(asking), sent?.get("access") === READ)}
    ${ownStrategyField("this app", sent)}
    ${signIn ? html`<p class="hint">If you allow it, you will sign in at <strong>${new URL(signIn.issuer).host}</strong>.</p>` : keyFields(arrival, sent)}
    <div class="row">
      <button name="decision" value="allow" class="primary">Allow</button>
      <button name="decision" value="deny" formnovalidate>Deny</button>
    </div>`;
  const title = "Allow this app?";
  const body = [
    heading(title, `It asks to use your ${deployment.catalog.name} account.`),
    form(token, url.pathname + url.search, fields, "card"),
    html`<p class="hint">${signIn ? "The app never sees your password or the provider's tokens. An owner" : "The app never sees your key. An API key is kept here, sealed, to make its calls. You"} can revoke its access in the console, under Connections.</p>`,
  ];
  const status = failure?.status;
  return page(arrival, { title, body, status, width: "narrow", cookies: [cookie], formTargets: [redirectUri] });
}

function accessChoices(onlyRead: boolean, choseRead: boolean): Html {
  const choice = (value: string, isChosen: boolean, name: string, about: string): Html =>
    html`<label><input type="radio" name="access" value="${value}" ${isChosen && "checked"}><span><strong>${name}</strong> <span class="hint">${about}</span></span></label>`;
  return html`<fieldset class="choices"><legend>Access</legend>
    ${!onlyRead && choice(WRITE, !choseRead, "Read and write", "It can make changes, within your guardrails.")}
    ${choice(READ, onlyRead || choseRead, "Read only", "It can look, and change nothing.")}
  </fieldset>`;
}
