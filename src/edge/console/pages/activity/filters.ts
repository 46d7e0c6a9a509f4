import { DAY, HOUR } from "../../../../lib/time.ts";
import type { Status } from "../../../../state/filters.ts";
import type { AttemptQuery } from "../../../../state/tenant/search.ts";
import { type Html, html } from "../../ui/html.ts";
import { field } from "../../ui/parts.ts";

/** Each menu's label, and its options by value. The first option is no filter. */
const MENUS = {
  show: ["Show", { "": "All attempts", actions: "Actions only" }],
  status: [
    "Outcome",
    {
      "": "Any",
      ok: "Done",
      pending: "Pending",
      partial: "Partly done",
      refused: "Refused",
      failed: "Failed",
      unknown: "Unknown",
    },
  ],
  period: ["When", { "": "Any time", hour: "Last hour", day: "Last 24 hours", week: "Last 7 days" }],
} as const;

const PERIODS: Record<string, number> = { hour: HOUR, day: DAY, week: 7 * DAY };

/** The filters in a query that mean something. */
export function filtersIn(query: URLSearchParams): Record<string, string> {
  const chosen = Object.entries(MENUS).flatMap(([name, [, options]]) => {
    const value = query.get(name);
    return value && Object.hasOwn(options, value) ? [[name, value]] : [];
  });
  const tool = query.get("tool")?.trim();
  return Object.fromEntries(tool ? [...chosen, ["tool", tool]] : chosen);
}

export function queryOf({ show, status, period, tool }: Record<string, string>): Omit<AttemptQuery, "limit"> {
  const age = PERIODS[period ?? ""];
  return { all: show === undefined, status: status as Status | undefined, tool, since: age && Date.now() - age };
}

/** `tools` are offered as suggestions. */
export function filterForm(filters: Record<string, string>, tools: string[]): Html {
  const menus = Object.entries(MENUS).map(([name, [label, options]]) => {
    const items = Object.entries(options).map(
      ([value, text]) => html`<option value="${value}" ${value === filters[name] && "selected"}>${text}</option>`,
    );
    return field(name, label, html`<select id="${name}" name="${name}">${items}</select>`);
  });
  const tool = html`<input id="tool" name="tool" list="tools" value="${filters.tool}" placeholder="Any" autocapitalize="off" spellcheck="false">
    <datalist id="tools">${[...new Set(tools)].map((name) => html`<option value="${name}"></option>`)}</datalist>`;
  return html`<form class="inline" action="/console" role="search">
    ${menus}${field("tool", "Tool", tool)}<button>Filter</button>
    ${Object.keys(filters).length > 0 && html`<a class="button" href="/console">Clear</a>`}
  </form>`;
}
