// A script's run, which the pages show as one item.

import type { Scope } from "../../../../core/scope.ts";
import { counted } from "../../../../lib/text.ts";
import type { HistoryEntry } from "../../../../pipeline/history.ts";
import { type Html, html } from "../../ui/html.ts";
import { card } from "../../ui/parts.ts";
import { baseOf } from "../base.ts";
import { pathWith } from "./filters.ts";

export function stepsLink(scope: Scope, { id, steps }: HistoryEntry): Html {
  const { writes = 0, undone = 0 } = steps ?? {};
  const count = `${counted(writes, "write")}${undone > 0 && undone < writes ? `, ${undone} undone` : ""}`;
  return html`<a href="${pathWith(baseOf(scope), { run: id })}">A script with ${count}</a>`;
}

export function runRollbackPath(scope: Scope, { id }: HistoryEntry): string {
  return pathWith(`${baseOf(scope)}/rollback`, { run: id });
}

export function runCard(scope: Scope, entry: HistoryEntry): Html {
  const undo = entry.undoable && html`<a class="button" href="${runRollbackPath(scope, entry)}">Undo all of it…</a>`;
  const about = "Each step was guarded as a call of its own. The script's text is not kept, since it may hold secrets.";
  return card("Steps", about, html`<div class="row spread">${stepsLink(scope, entry)}${undo}</div>`);
}
