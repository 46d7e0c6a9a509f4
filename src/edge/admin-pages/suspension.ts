import { forgetSnapshot } from "../../state/snapshots.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { baseOf } from "../console/pages/base.ts";
import { framed, type PageRequest } from "../console/pages/frame.ts";
import { form } from "../console/session/forms.ts";
import { html } from "../console/ui/html.ts";
import { code, heading } from "../console/ui/parts.ts";
import { redirect } from "../console/ui/responses.ts";
import { HttpError } from "../http/http-error.ts";

export async function suspensionPage(request: PageRequest): Promise<Response> {
  const { scope, token } = request;
  const base = baseOf(scope);
  const suspended = (await tenantOf(scope).overview())?.suspended;
  const [title, effect, button] = suspended
    ? [
        "Resume this tenant?",
        "Its keys and apps will work again, and its owner can sign in. Any freeze stays.",
        html`<button name="do" value="resume" class="primary">Resume</button>`,
      ]
    : [
        "Suspend this tenant?",
        "Within five seconds, all of its requests will be refused, reads included, and its owner will be shut out of the console. Its data is kept, and you can still roll back what it did.",
        html`<button name="do" value="suspend" class="danger">Suspend</button>`,
      ];
  const buttons = html`${button}<a class="button" href="${base}">Cancel</a>`;
  const body = html`${heading(title)}<div class="card"><p><strong>${code(scope.caller.tenant)}</strong></p><p>${effect}</p>
    ${form(token, `${base}/suspension`, buttons, "row")}</div>`;
  return framed(request, { section: "Activity", title, body, width: "medium" });
}

export async function submitSuspension({ scope, fields }: PageRequest): Promise<Response> {
  const asked = fields.get("do");
  if (asked !== "suspend" && asked !== "resume") throw new HttpError(400, "The form did not say what to do.");
  await tenantOf(scope).setSuspended(asked === "suspend");
  forgetSnapshot(scope);
  return redirect(baseOf(scope) + (asked === "resume" ? "?done=resumed" : ""));
}
