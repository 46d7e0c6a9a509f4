import { agentNamed } from "../../state/agents.ts";
import { revokeAgent } from "../agents.ts";
import { baseOf } from "../console/pages/base.ts";
import { framed, type PageRequest } from "../console/pages/frame.ts";
import { form } from "../console/session/forms.ts";
import { actorName } from "../console/ui/actor.ts";
import { html } from "../console/ui/html.ts";
import { heading } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";

export async function revokePage(request: PageRequest): Promise<Response> {
  const { scope, token, id } = request;
  const base = baseOf(scope);
  const title = "Revoke this key or app?";
  const buttons = html`<button class="danger">Revoke</button><a class="button" href="${base}">Cancel</a>`;
  const body = html`${heading(title)}<div class="card"><p><strong>${actorName(await agentNamed(scope, id))}</strong></p>
    <p>Every client that uses it will be refused within five seconds, and it cannot be restored. What it has already done stays as it is.</p>
    ${form(token, `${base}/revoke/${id}`, buttons, "row")}</div>`;
  return framed(request, { section: "Activity", title, body, width: "medium" });
}

export async function submitRevocation({ scope, id }: PageRequest): Promise<Response> {
  await revokeAgent(scope, id);
  return redirect(`${baseOf(scope)}?done=revoked`);
}
