import { html } from "../console/ui/html.ts";
import { page } from "../console/ui/page.ts";
import { heading } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";
import type { Arrival } from "../http/arrival.ts";
import { destinationOf } from "./destination.ts";

/**
 * Answers a form by sending its sender to another site. Browsers hold every hop of a redirect to the form's
 * `form-action`, and we cannot know where that site redirects next, so a browser gets a page that moves on by itself.
 */
export async function leaveFor(arrival: Arrival, target: URL): Promise<Response> {
  if (arrival.request.headers.get("sec-fetch-mode") !== "navigate") return redirect(target.href);
  const title = `Going to ${destinationOf(target)}`;
  const body = [heading(title), html`<p><a class="button" href="${target.href}">Continue</a></p>`];
  const response = await page(arrival, { title, body, width: "narrow" });
  response.headers.set("refresh", `0; url=${target.href}`);
  return response;
}
