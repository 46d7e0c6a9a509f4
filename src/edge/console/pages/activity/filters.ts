import { type Actor, nameOf } from "../../../../core/actor.ts";
import { DAY, HOUR } from "../../../../lib/time.ts";
import type { Filters } from "../../../../state/filters.ts";
import { FILTERS, filtersIn } from "../../../filters.ts";
import { type Html, html } from "../../ui/html.ts";
import { field, hidden, visible } from "../../ui/parts.ts";

/** Each menu's label, and its options by value. The first option is no filter. */
const MENUS = {
  show: ["Show", { "": "All attempts", actions: "Actions only", events: "Changes of settings" }],
  status: [
    "Outcome",
    {
      "": "Any",
      ok: "Done",
      pending: "Pending",
      partial: "Partly done",
      refused: "Refused or waiting",
      failed: "Failed",
      unknown: "Unknown",
      repeat: "Repeat, not sent",
    },
  ],
  period: ["When", { "": "Any time", hour: "Last hour", day: "Last 24 hours", week: "Last 7 days" }],
} as const;

const PERIODS: Record<string, number> = { hour: HOUR, day: DAY, week: 7 * DAY };

/** What a person has chosen in the form, by the fields' names. */
export type Chosen = Record<string, string>;

/** The fields of a query that mean something. */
export function chosenIn(query: URLSearchParams): Chosen {
  const menus: Record<string, readonly [string, object]> = MENUS;
  const chosen = [...new Set([...Object.keys(MENUS), ...FILTERS])].flatMap((name) => {
    const value = query.get(name)?.trim();
    return value && Object.hasOwn(menus[name]?.[1] ?? { [value]: true }, value) ? [[name, value]] : [];
  });
  return Object.fromEntries(chosen);
}

/** Throws an `HttpError` that says which field is wrong. An exact time is the more deliberate choice, and beats a period. */
export function filtersOf(chosen: Chosen): Filters {
  const filters = filtersIn(new URLSearchParams(chosen));
  const age = PERIODS[chosen.period ?? ""];
  return age ? { ...filters, since: filters.since ?? Date.now() - age } : filters;
}

export function pathWith(path: string, chosen: Chosen): string {
  const query = new URLSearchParams(chosen).toString();
  return query === "" ? path : `${path}?${query}`;
}

/** What the form offers to choose from. */
interface Choices {
  tools: string[];
  actors: Actor[];
}

/** Every button sends the form as it stands, so none can miss a filter that was chosen and not yet applied. */
export function filterForm(base: string, chosen: Chosen, { tools, actors }: Choices): Html {
  const menu = (name: string, label: string, options: [string, string][]): Html => {
    const items = options.map(
      ([value, text]) => html`<option value="${value}" ${value === chosen[name] && "selected"}>${text}</option>`,
    );
    return field(name, label, html`<select id="${name}" name="${name}">${items}</select>`);
  };
  const [show, status, period] = Object.entries(MENUS).map(([name, [label, options]]) =>
    menu(name, label, Object.entries(options)),
  );
  const known: Actor[] = [...(chosen.key ? [{ key: chosen.key }] : []), ...actors];
  const names = new Map(
    known.map((actor) => [actor.key, visible([nameOf(actor), actor.key].filter(Boolean).join(" · "))]),
  );
  const text = (name: string, label: string, more: Html): Html =>
    field(
      name,
      label,
      html`<input id="${name}" name="${name}" value="${chosen[name]}" autocapitalize="off" spellcheck="false" ${more}>`,
    );
  return html`<form class="filters" action="${base}" role="search">
    <div class="wide">${text("q", "Search", html`type="search" placeholder="A record, a value or an action's id"`)}</div>
    ${menu("key", "Key or app", [["", "Any"], ...names])}
    ${text("tool", "Tool", html`list="tools" placeholder="Any"`)}
    ${show}${status}${period}
    <details class="whole" ${(chosen.since ?? chosen.until) && "open"}><summary>Exact times</summary>
      <div class="inline">${timeField("since", "Since", chosen)}${timeField("until", "Until", chosen)}</div></details>
    <div class="row spread whole">
      <div class="row"><button class="primary">Filter</button>
        ${Object.keys(chosen).length > 0 && html`<a class="button" href="${base}">Clear</a>`}
        <button formaction="${base}/activity.jsonl">Export</button></div>
      <button formaction="${base}/rollback">Roll back…</button>
    </div>
    ${chosen.run && hidden("run", chosen.run)}
    <datalist id="tools">${tools.map((name) => html`<option value="${name}"></option>`)}</datalist>
  </form>`;
}

/** It is in UTC, until the page's script puts it in the reader's own zone. */
function timeField(name: "since" | "until", label: string, chosen: Chosen): Html {
  const control = html`<input id="${name}" name="${name}" type="datetime-local" step="any" autocomplete="off" value="${inUtc(name, chosen[name])}">`;
  return field(name, html`${label} <span data-zone>(UTC)</span>`, control);
}

function inUtc(name: "since" | "until", given = ""): string | undefined {
  try {
    const at = filtersIn(new URLSearchParams({ [name]: given }))[name];
    return at === undefined ? undefined : new Date(at).toISOString().replace(/(:00)?\.000Z$|Z$/, "");
  } catch {
    return undefined;
  }
}
