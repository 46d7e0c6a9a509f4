import { deploymentSettings } from "../../state/directory-stubs.ts";
import { eventRow } from "../console/pages/activity/events.ts";
import { ABOUT_FREEZE, changeIn, freezeCards } from "../console/pages/freeze.ts";
import { html } from "../console/ui/html.ts";
import { card, heading, notice } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";
import { freezeDeployment } from "../freeze.ts";
import { HttpError } from "../http/http-error.ts";
import { type OperatorRequest, operatorsPage } from "./serve.ts";

const EVENTS_SHOWN = 25;

export async function freezeAllPage(request: OperatorRequest, problem?: HttpError): Promise<Response> {
  const { arrival, token, fields } = request;
  const settings = deploymentSettings(arrival.env);
  const [frozen, events] = await Promise.all([settings.frozen(), settings.events(EVENTS_SHOWN)]);
  const body = [
    heading("Freeze every tenant", `${ABOUT_FREEZE} It holds for new tenants too, and no tenant can lift it.`),
    problem && notice("bad", problem.message),
    freezeCards(token, "/admin/freeze", { own: frozen, liftable: frozen, typed: fields.get("tools") ?? "" }),
    events.length > 0 && card("Earlier changes", undefined, html`<ol class="list">${events.map(eventRow)}</ol>`),
  ];
  return operatorsPage(request, { title: "Freeze every tenant", body, status: problem?.status, width: "medium" });
}

/** Freezing twice or lifting twice changes nothing more, so a second submission is harmless. */
export async function submitFreezeAll(request: OperatorRequest): Promise<Response> {
  const { arrival, fields } = request;
  try {
    const change = changeIn(arrival.deployment, fields);
    await freezeDeployment(arrival, change);
    return redirect(change.to === "frozen" ? "/admin" : "/admin?done=lifted");
  } catch (error) {
    if (error instanceof HttpError) return freezeAllPage(request, error);
    throw error;
  }
}
