import type { Deployment } from "../../../core/scope.ts";
import { EVERY_TOOL, type FreezeChange, frozenText } from "../../../state/freeze.ts";
import { changeOf, freezeTenant } from "../../freeze.ts";
import { HttpError, readableError } from "../../http/http-error.ts";
import { form } from "../session/forms.ts";
import { type Html, html, type Part } from "../ui/html.ts";
import { card, field, heading, notice } from "../ui/parts.ts";
import { redirect } from "../ui/responses.ts";
import { baseOf, isOperator } from "./base.ts";
import { framed, type PageRequest } from "./frame.ts";
import { stopsOf } from "./stopped.ts";

export const ABOUT_FREEZE =
  "A freeze refuses writes within five seconds, until it is lifted. Reads, the history, and undoing from these pages go on.";

export async function freezePage(request: PageRequest, problem?: HttpError): Promise<Response> {
  const { scope, token, fields } = request;
  const { suspended, owner, operator, everywhere } = await stopsOf(scope);
  const base = baseOf(scope);
  const liftable = isOperator(scope) ? [...new Set([...owner, ...operator])] : owner;
  const own = isOperator(scope) ? operator : owner;
  const above = isOperator(scope)
    ? everywhere.length > 0 && html`<a href="/admin/freeze">The freeze of every tenant</a> is lifted on its own page.`
    : operator.length + everywhere.length > 0 && "Only the operator can lift the operator's freeze.";
  const suspension =
    isOperator(scope) &&
    html`<section class="card item"><div class="heading"><h2>Suspension</h2>
      <p>${suspended ? "This tenant is suspended." : "Suspending refuses reads as well, and shuts the owner out."}</p></div>
      <a class="button" href="${base}/suspension">${suspended ? "Resume" : "Suspend"}…</a></section>`;
  const body = [
    heading("Freeze writes", ABOUT_FREEZE),
    problem && notice("bad", problem.message),
    freezeCards(token, `${base}/freeze`, { own, liftable, typed: fields.get("tools") ?? "" }),
    above && notice("plain", above),
    suspension,
  ];
  const address = `${base}/freeze`;
  return framed(request, {
    section: "Activity",
    title: "Freeze",
    body,
    status: problem?.status,
    width: "medium",
    address,
  });
}

export async function submitFreeze(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  try {
    const change = changeIn(scope.deployment, fields);
    await freezeTenant(scope, change);
    return redirect(change.to === "frozen" ? baseOf(scope) : `${baseOf(scope)}?done=lifted`);
  } catch (error) {
    const problem = readableError(error);
    if (problem) return freezePage(request, problem);
    throw error;
  }
}

export function changeIn(deployment: Deployment, fields: URLSearchParams): FreezeChange {
  const asked = fields.get("do");
  if (asked === "lift") return { to: "lifted" };
  if (asked !== "freeze") throw new HttpError(400, "The form did not say what to do.");
  return changeOf(deployment, "frozen", fields.get("tools")?.trim() || undefined);
}

/**
 * The forms that set and lift a freeze. Their buttons are at the left, and the links that lead here are at the right,
 * so that the second click of a double click presses neither.
 */
export function freezeCards(
  token: string,
  action: string,
  { own, liftable, typed }: { own: string[]; liftable: string[]; typed: string },
): Part {
  const tools = html`<input id="tools" name="tools" value="${typed}" placeholder="Every write" autocapitalize="off" spellcheck="false" aria-describedby="about-tools">
    <p class="hint" id="about-tools">Leave it empty to stop every write. Or name tools, with commas between them and * for any run of letters.</p>`;
  const button = (value: string, style: string, text: string): Html =>
    html`<div class="row"><button name="do" value="${value}" class="${style}">${text}</button></div>`;
  return [
    !own.includes(EVERY_TOOL) &&
      form(token, action, [field("tools", "Only these tools", tools), button("freeze", "primary", "Freeze")], "card"),
    liftable.length > 0 &&
      card(
        `Frozen: ${frozenText(liftable)}`,
        "Before you lift it, revoke the key of any agent that must not write again.",
        form(token, action, button("lift", "", "Lift the freeze")),
      ),
  ];
}
