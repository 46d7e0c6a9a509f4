import { isObject } from "../../../lib/json.ts";
import { requestLine } from "../../../pipeline/preview.ts";
import type { ApprovalRequest, ShownWrite } from "../../../state/confirmations.ts";
import { type Html, html } from "../ui/html.ts";
import { badge, code, facts, jsonBlock, visible } from "../ui/parts.ts";
import { changeLines } from "./activity/change.ts";

const RULINGS: Record<ShownWrite["rules"], Html> = {
  allowed: badge("plain", "Allowed"),
  confirm: badge("warn", "To confirm"),
  approve: badge("warn", "To approve"),
  refused: badge("bad", "Refused"),
  held: badge("plain", "Repeat"),
  undecided: badge("plain", "Judged later"),
};

/**
 * Shows a request that a person is about to allow. Nothing in it is shortened, so that they see all that will be sent.
 */
export function requestView(tool: string, request: ApprovalRequest): Html {
  const headers = Object.entries(request.headers).map(([name, value]) => html`<p>${code(`${name}: ${value}`)}</p>`);
  return html`${facts([
    ["Request", html`<strong>${code(requestLine(request))}</strong>`],
    ["Tool", code(tool)],
    ["Connector", request.connector],
    ["Headers", headers.length > 0 && headers],
  ])}
  ${request.writes ? html`<ol class="list">${request.writes.map(writeRow)}</ol>` : html`<h3>Arguments</h3>${jsonBlock(request.arguments)}`}
  ${request.detail !== undefined && html`<h3>Impact</h3>${jsonBlock(request.detail)}`}
  <p class="hint">Secrets are masked, and values that the operator fixes are not shown. The credential is added when it is sent.</p>`;
}

function writeRow({
  tool,
  request,
  arguments: args,
  before,
  after,
  detail,
  rules,
  reason,
  no_reversal,
}: ShownWrite): Html {
  return html`<li class="attempt line">
    <span>${RULINGS[rules]}</span>
    <div class="what"><span class="name">${visible(tool)}</span>
      ${request && html`<p><strong>${code(request)}</strong></p>`}
      ${isObject(before) && isObject(after) && changeLines({ before, after })}
      ${reason && html`<p>${visible(reason)}</p>`}
      ${no_reversal && html`<p>It cannot be undone: ${visible(no_reversal)}.</p>`}
      ${jsonBlock(args)}
      ${detail !== undefined && html`<p>Impact</p>${jsonBlock(detail)}`}
      ${after === null && before !== undefined && html`<details><summary>What it deletes</summary>${jsonBlock(before)}</details>`}</div>
  </li>`;
}
