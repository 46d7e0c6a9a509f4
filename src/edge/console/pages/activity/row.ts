import type { Scope } from "../../../../core/scope.ts";
import { clip } from "../../../../lib/text.ts";
import type { HistoryEntry } from "../../../../pipeline/history.ts";
import { actorName } from "../../ui/actor.ts";
import { type Html, html } from "../../ui/html.ts";
import { badge, code, time, visible } from "../../ui/parts.ts";
import { baseOf, isOperator } from "../base.ts";
import { changeLines } from "./change.ts";
import { runRollbackPath, stepsLink } from "./run.ts";
import { type AskedState, reasonFor, statusBadge, watchedRules } from "./status.ts";

export function attemptRow(scope: Scope, entry: HistoryEntry, askedState: AskedState): Html {
  const path = `${baseOf(scope)}/activity/${entry.id}`;
  const asked = askedState(entry);
  const reason = reasonFor(entry);
  const tag = [
    entry.undone_by && badge("plain", "Undone"),
    entry.undo_in_doubt && badge("warn", "Undo in doubt"),
    entry.undoes && badge("plain", "An undo"),
    entry.watched && badge("warn", "Watched"),
  ];
  const button = (href: string, text: string): Html =>
    html`<a class="button small" href="${href}">${text}<span class="unseen"> ${entry.tool}</span></a>`;
  return html`<li class="attempt">
    <span>${statusBadge(entry, asked)}</span>
    <div class="what">
      <a class="name" href="${path}">${visible(entry.tool)}</a> ${tag}
      ${entry.steps && html`<p>${stepsLink(scope, entry)}</p>`}
      ${!entry.steps && entry.request && html`<p class="muted">${code(clip(entry.request, 160))}</p>`}
      ${reason && html`<p>${visible(clip(reason, 240))}</p>`}
      ${entry.watched && html`<p class="hint">Would have been stopped by ${watchedRules(entry)}</p>`}
      ${changeLines(entry.change)}
      ${entry.by && html`<p class="hint">By ${actorName(entry.by)}</p>`}
    </div>
    ${time(entry.at, "hint")}
    ${entry.undoable && button(entry.steps ? runRollbackPath(scope, entry) : `${path}#undo`, entry.undo_in_doubt ? "Retry undo" : "Undo")}
    ${asked === "waiting" && !isOperator(scope) && button(`/console/approvals/${entry.approval}`, "Review")}
  </li>`;
}
