import { type Json, sameJson } from "../../../../lib/json.ts";
import { valueAt } from "../../../../lib/paths.ts";
import { clip } from "../../../../lib/text.ts";
import type { ShownChange } from "../../../../pipeline/history.ts";
import { type Html, html } from "../../ui/html.ts";
import { code, visible } from "../../ui/parts.ts";

const FIELDS_IN_LINE = 3;
const BRIEF = 40;
/** How much of what two long values share is shown before the place where they part. */
const LEAD_IN = 12;

/** One field, as JSON text. A side is absent when it could not be read. */
interface FieldChange {
  name: string;
  before: string | undefined;
  after: string | undefined;
  isSame: boolean;
}

function fieldsOf({ before, after }: ShownChange): FieldChange[] {
  return Object.keys({ ...before, ...after }).map((name) => {
    const [was, is] = [before, after].map((side): Json | undefined => side && (valueAt(side, [name]) ?? null));
    return { name, before: JSON.stringify(was), after: JSON.stringify(is), isSame: sameJson(was, is) };
  });
}

/** Each text as what both begin with, what differs, and what both end with. */
function parted(before = "", after = ""): [start: string, middle: string, end: string][] {
  const [one, other] = [[...before], [...after]];
  const shorter = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < shorter && one[start] === other[start]) start++;
  while (start + end < shorter && one.at(-1 - end) === other.at(-1 - end)) end++;
  return [one, other].map((chars) => [
    chars.slice(0, start).join(""),
    chars.slice(start, chars.length - end).join(""),
    chars.slice(chars.length - end).join(""),
  ]);
}

function isLong({ before = "", after = "" }: FieldChange): boolean {
  return Math.max(before.length, after.length) > BRIEF;
}

/** A line for each of the first few fields. Long values are shown from where they differ. */
export function changeLines(change: ShownChange | undefined): Html[] {
  const changed = fieldsOf(change ?? {}).filter(({ isSame }) => !isSame);
  const lines = changed.slice(0, FIELDS_IN_LINE).map((field) => {
    const [before, after] = parted(field.before, field.after).map(([start, middle, end]) => {
      const skips = isLong(field) && start.length > LEAD_IN;
      return code(clip((skips ? `…${[...start].slice(-LEAD_IN).join("")}` : start) + middle + end, BRIEF) || "?");
    });
    return html`<p>${code(field.name)} <del>${before}</del> → <ins>${after}</ins></p>`;
  });
  const more = changed.length - lines.length;
  return more > 0 ? [...lines, html`<p class="muted">and ${more} more</p>`] : lines;
}

/** Every field whole. In long values, the part that differs is marked. */
export function changeTable(change: ShownChange): Html {
  const rows = fieldsOf(change).map((field) => {
    const [before, after] = parted(field.before, field.after).map(([start, middle, end]) => {
      if (start + middle + end === "") return html`not known`;
      if (!isLong(field) || start + end === "" || middle === "") return code(start + middle + end);
      return html`<code>${visible(start)}<mark>${visible(middle)}</mark>${visible(end)}</code>`;
    });
    const cells = field.isSame
      ? html`<td data-label="Before">${before}</td><td data-label="After" class="muted">unchanged</td>`
      : html`<td data-label="Before"><del>${before}</del></td><td data-label="After"><ins>${after}</ins></td>`;
    return html`<tr><th scope="row">${code(field.name)}</th>${cells}</tr>`;
  });
  return html`<table class="changes">
    <thead><tr><th scope="col">Field</th><th scope="col">Before</th><th scope="col">After</th></tr></thead>
    <tbody>${rows}</tbody>
  </table>${change.cut && html`<p class="hint">Very long values are shortened. An undo restores them whole.</p>`}`;
}
