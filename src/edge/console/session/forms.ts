import { randomHex, sameSecret } from "../../../lib/crypto.ts";
import { DAY } from "../../../lib/time.ts";
import type { Arrival } from "../../http/arrival.ts";
import { readText } from "../../http/body.ts";
import { HttpError } from "../../http/http-error.ts";
import { type Html, html, type Part } from "../ui/html.ts";
import { hidden } from "../ui/parts.ts";
import { cookie, readCookie } from "./cookies.ts";

const LARGEST_FORM = 500_000;

/** The field that is different in each form on each page, by which `answerOnce` knows a second submission. */
export const FORM_ID = "form_id";

/** A form that `readForm` will accept. */
export function form(token: string, action: string, body: Part, className = ""): Html {
  return html`<form method="post" action="${action}" class="${className}">${hidden("csrf", token)}${hidden(FORM_ID, randomHex(16))}${body}</form>`;
}

/** The CSRF token for a visitor who has no session, and the cookie that the page must set for it. */
export function visitorToken(arrival: Arrival): { token: string; cookie: string } {
  const token = /^[\da-f]{32}$/.exec(readCookie(arrival, "visitor") ?? "")?.[0] ?? randomHex(16);
  return { token, cookie: cookie(arrival, "visitor", token, DAY) };
}

/**
 * Refuses a form from another origin. SameSite cookies are not enough, because every Worker of one account, and every
 * port of localhost, is the same site.
 */
export function checkSameOrigin({ request, url }: Arrival): void {
  const origin = request.headers.get("origin") ?? url.origin;
  const site = request.headers.get("sec-fetch-site") ?? "same-origin";
  if (origin !== url.origin || (site !== "same-origin" && site !== "none"))
    throw new HttpError(403, "This form was sent from another site, so nothing was done.");
}

/** A posted form's fields, once it is known to come from a page that we gave this browser. */
export async function readForm(arrival: Arrival, token: string): Promise<URLSearchParams> {
  const fields = await readUncheckedForm(arrival);
  if (await hasToken(fields, token)) return fields;
  throw expiredForm();
}

/** A posted form's fields. Nothing may be changed on their word until `hasToken` has passed them. */
export async function readUncheckedForm(arrival: Arrival): Promise<URLSearchParams> {
  checkSameOrigin(arrival);
  return new URLSearchParams(await readText(arrival, LARGEST_FORM));
}

export function hasToken(fields: URLSearchParams, token: string): Promise<boolean> {
  return sameSecret(fields.get("csrf") ?? "", token);
}

export function expiredForm(): HttpError {
  return new HttpError(403, "This form has expired, or cookies are off. Go back, reload the page and try again.");
}
