import type { ApprovalRequest } from "../../../state/confirmations.ts";
import { type Html, html } from "../ui/html.ts";
import { code, facts, jsonBlock } from "../ui/parts.ts";

/** The method, the path and the query string. */
export function requestLine({ summary, query }: ApprovalRequest): string {
  return query === undefined ? summary : `${summary}?${query}`;
}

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
  <h3>Arguments</h3>${jsonBlock(request.arguments)}
  ${request.detail !== undefined && html`<h3>Impact</h3>${jsonBlock(request.detail)}`}
  <p class="hint">Secrets are masked, and values that the operator fixes are not shown. The credential is added when it is sent.</p>`;
}
