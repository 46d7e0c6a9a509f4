import { forwardedTo } from "../../../connectors/headers.ts";
import { refused } from "../../../core/outcome.ts";
import { Refusal } from "../../../core/refusal.ts";
import { toResult } from "../../../mcp/result.ts";
import { applyUndo, describePlan, planUndo, type UndoPlan } from "../../../pipeline/undo/apply.ts";
import type { ApprovalRequest } from "../../../state/confirmations.ts";
import { sha256 } from "../../../support/crypto.ts";
import { canonicalJson } from "../../../support/json.ts";
import { form } from "../../session/forms.ts";
import { type Html, html } from "../../ui/html.ts";
import { hidden, notice, visible } from "../../ui/parts.ts";
import type { PageRequest } from "../frame.ts";
import { requestView } from "../request.ts";

interface Shown {
  request: ApprovalRequest;
  caveats: string[];
  /** Comes back with the form, as proof of what was on the screen. */
  digest: string;
}

function planOrRefusal({ scope, id }: PageRequest): Promise<UndoPlan | Refusal> {
  return planUndo(scope, id).catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}

async function show(plan: UndoPlan): Promise<Shown> {
  const { tool, scope } = plan;
  const described = describePlan(plan);
  const request = {
    connector: tool.connector.id,
    summary: tool.route ?? tool.name,
    arguments: described.arguments ?? {},
    headers: forwardedTo(tool.connector.config, scope),
  };
  const caveats = (described.caveats ?? []) as string[];
  return { request, caveats, digest: await sha256(canonicalJson([described, request])) };
}

/** The request that would reverse an action, with the button that sends it, or why there is none. */
export async function undoOffer(request: PageRequest): Promise<Html> {
  const plan = await planOrRefusal(request);
  if (plan instanceof Refusal) return html`<p class="muted">${visible(plan.message)}</p>`;
  const shown = await show(plan);
  const style = plan.tool.effect === "destructive" ? "danger" : "primary";
  const button = html`${hidden("seen", shown.digest)}<button class="${style}">Undo this action</button>`;
  return html`<p class="muted">This request is sent in your name, under the same rules as any write.</p>
    ${requestView(plan.tool.name, shown.request)}
    ${shown.caveats.map((caveat) => notice("warn", visible(caveat)))}
    ${form(request.token, `/console/activity/${plan.action}`, button)}`;
}

/** Gives `undefined` when the action is undone, and otherwise what the model would have been told. */
export async function runUndo(request: PageRequest): Promise<{ accepted: boolean; lines: string[] } | undefined> {
  const plan = await planOrRefusal(request);
  if (!(plan instanceof Refusal) && request.fields.get("seen") !== (await show(plan)).digest)
    return {
      accepted: false,
      lines: ["Nothing was sent, because that is not the request shown below. Check it again."],
    };
  const outcome = plan instanceof Refusal ? refused(plan) : await applyUndo(plan, { by: "person" });
  if (outcome.status === "ok") return undefined;
  if (outcome.status === "input_required")
    return {
      accepted: false,
      lines: ["The server asks a question that only an MCP client can answer. Undo it there."],
    };
  const { content, isError } = toResult(outcome);
  return { accepted: !isError, lines: content.flatMap((block) => (block.type === "text" ? block.text : [])) };
}
