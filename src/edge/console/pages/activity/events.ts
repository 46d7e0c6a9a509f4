import { EVERY_TOOL, frozenText } from "../../../../state/freeze.ts";
import type { LoggedEvent } from "../../../../state/settings-log.ts";
import { actorName } from "../../ui/actor.ts";
import { type Html, html, type Part } from "../../ui/html.ts";
import { code, time } from "../../ui/parts.ts";

const TITLES: Record<LoggedEvent["type"], string> = {
  "strategy.saved": "Strategy saved",
  "key.issued": "Key issued",
  "key.revoked": "Key revoked",
  "grant.created": "App allowed",
  "grant.revoked": "App revoked",
  "credential.stored": "Credential stored",
  "credential.removed": "Credential removed",
  "webhook.set": "Webhook set",
  "webhook.removed": "Webhook removed",
  "freeze.set": "Frozen",
  "freeze.lifted": "Freeze lifted",
  "tenant.suspended": "Suspended",
  "tenant.resumed": "Resumed",
  "approval.approved": "Request approved",
  "approval.declined": "Request declined",
  "action.settled": "Outcome settled",
};

export function eventRow(event: LoggedEvent): Html {
  const { type, at, by, agent, connector, tools, request, action, added = [], removed = [] } = event;
  const about: Part[] = [
    type.startsWith("freeze.") ? frozenText(tools ?? [EVERY_TOOL]) : tools?.map(code),
    [connector, request, action].map((text) => text && html` ${code(text)}`),
    agent && html` ${type.startsWith("approval.") && "from "}${actorName(agent)}`,
  ];
  return html`<li class="item event">
    <div><p><strong>${TITLES[type]}</strong> ${about}</p>
      ${added.map((rule) => html`<p><span class="unseen">Added </span><ins>${code(`+ ${rule}`)}</ins></p>`)}
      ${removed.map((rule) => html`<p><span class="unseen">Removed </span><del>${code(`− ${rule}`)}</del></p>`)}
      <p class="hint">By ${actorName(by)}</p></div>
    ${time(at, "hint")}
  </li>`;
}
