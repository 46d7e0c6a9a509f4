import type { ConnectorAccess } from "../../../../core/scope.ts";
import { type Json, objectOf, sameJson } from "../../../../lib/json.ts";
import { valueAt } from "../../../../lib/paths.ts";
import { clip } from "../../../../lib/text.ts";
import { connectorOf, siblingTool } from "../../../../pipeline/find.ts";
import { describePlan } from "../../../../pipeline/undo/plan.ts";
import { openUndo } from "../../../../pipeline/undo/stored.ts";
import type { Attempt } from "../../../../state/tenant/attempts.ts";
import { tenantOf } from "../../../../state/tenant-stub.ts";
import { type Html, html } from "../../ui/html.ts";
import { code } from "../../ui/parts.ts";

const FIELDS_IN_LINE = 3;

/** One field, redacted. `after` is absent when the state could not be read after the write. */
export interface FieldChange {
  name: string;
  before: Json | undefined;
  after: Json | undefined;
}

/** What an action changed, as far as that was captured. An undo changed the same fields, the other way. */
export async function changesOf(scope: ConnectorAccess, attempt: Attempt): Promise<FieldChange[]> {
  if (attempt.undoes !== undefined) {
    const undone = attempt.status === "ok" ? await tenantOf(scope).attempt(attempt.undoes) : undefined;
    const changes = undone?.undo?.id === attempt.id ? await changesOf(scope, undone) : [];
    return changes.map(({ name, before, after }) => ({ name, before: after, after: before }));
  }
  // A list leaves the sealed undo behind, since it can be large.
  const whole = attempt.hasReversal ? await tenantOf(scope).attempt(attempt.id) : undefined;
  const undo = whole && (await openUndo(scope, whole));
  if (!undo?.reversal.change) return [];
  // The tool's rules say what to mask, so without the tool nothing is shown.
  const tool = await connectorOf(scope, undo.connector)
    .then((connector) => connector && siblingTool(scope, connector, undo.reversal.tool))
    .catch(() => undefined);
  if (!tool) return [];
  const { before, after } = describePlan({ action: attempt.id, scope, tool, undo });
  const names = Object.keys({ ...objectOf(before), ...objectOf(after) });
  return names.map((name) => ({ name, before: valueAt(before, [name]) ?? null, after: valueAt(after, [name]) }));
}

export function changeLines(changes: FieldChange[]): Html[] {
  const brief = (value: Json | undefined): Html => code(value === undefined ? "?" : clip(JSON.stringify(value), 40));
  const changed = changes.filter(({ before, after }) => !sameJson(before, after));
  const lines = changed
    .slice(0, FIELDS_IN_LINE)
    .map(
      ({ name, before, after }) => html`<p>${code(name)} <del>${brief(before)}</del> → <ins>${brief(after)}</ins></p>`,
    );
  const more = changed.length - lines.length;
  return more > 0 ? [...lines, html`<p class="muted">and ${more} more</p>`] : lines;
}

export function changeTable(changes: FieldChange[]): Html {
  const cell = (value: Json | undefined): Html => (value === undefined ? html`not known` : code(JSON.stringify(value)));
  const rows = changes.map(({ name, before, after }) => {
    const cells = sameJson(before, after)
      ? html`<td>${cell(before)}</td><td class="muted">unchanged</td>`
      : html`<td><del>${cell(before)}</del></td><td><ins>${cell(after)}</ins></td>`;
    return html`<tr><th scope="row">${code(name)}</th>${cells}</tr>`;
  });
  return html`<table>
    <thead><tr><th scope="col">Field</th><th scope="col">Before</th><th scope="col">After</th></tr></thead>
    <tbody>${rows}</tbody>
  </table>`;
}
