import { nameOf, OPERATOR } from "../../../../core/actor.ts";
import type { Scope } from "../../../../core/scope.ts";
import { counted } from "../../../../lib/text.ts";
import type { Writer } from "../../../../state/tenant/search.ts";
import { actorName } from "../../ui/actor.ts";
import { type Html, html } from "../../ui/html.ts";
import { card, time } from "../../ui/parts.ts";
import { baseOf, revokePath } from "../base.ts";
import { pathWith } from "./filters.ts";

const MOST_SHOWN = 6;

/** Who has been writing, the busiest first. `standing` are the ids of the keys and grants that can still be revoked. */
export function writersCard(scope: Scope, writers: Writer[], standing: Set<string>): Html | undefined {
  const base = baseOf(scope);
  const active = writers.filter(({ day, by }) => day > 0 && by.key !== OPERATOR);
  const rows = active.slice(0, MOST_SHOWN).map(({ by, hour, day, lastAt }) => {
    const about = html`<span class="unseen"> ${nameOf(by) ?? by.key}</span>`;
    return html`<li class="item writer">
      <div><a href="${pathWith(base, { key: by.key })}">${actorName(by)}</a>
        <p class="hint">${counted(hour, "write")} in the last hour, ${day} in the last day · latest ${time(lastAt)}</p></div>
      <div class="row"><a class="button small" href="${pathWith(`${base}/rollback`, { key: by.key, period: hour > 0 ? "hour" : "day" })}">Roll back…${about}</a>
        ${standing.has(by.key) && html`<a class="button small danger" href="${revokePath(scope, by.key)}">Revoke…${about}</a>`}</div>
    </li>`;
  });
  const more = active.length - rows.length;
  if (rows.length === 0) return undefined;
  return card("Who has been writing", undefined, [
    html`<ul class="list">${rows}</ul>`,
    more > 0 && html`<p class="hint">${more} more can be chosen in the filter below.</p>`,
  ]);
}
