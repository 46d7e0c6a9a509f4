import { counted } from "../../../../lib/text.ts";
import { DAY } from "../../../../lib/time.ts";
import { type TenantRef, tenantOf } from "../../../../state/tenant-stub.ts";
import { type Html, html } from "../../ui/html.ts";

const DAYS = 14;
/** A day's width and the chart's height, in the SVG's own units. */
const SLOT = 10;
const HEIGHT = 100;

function dayName(day: number): string {
  return new Date(day * DAY).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
}

/** Writes and refusals for each UTC day. Bars are sized by attributes, since the policy allows no inline style. */
export async function chart(scope: TenantRef): Promise<Html> {
  const first = Math.floor(Date.now() / DAY) - DAYS + 1;
  const days = await tenantOf(scope).countByDay(first * DAY);
  const highest = Math.max(1, ...days.flatMap(({ writes, refusals }) => [writes, refusals]));
  const bar = (kind: string, x: number, count: number): Html | false => {
    const height = Math.max(3, Math.round((HEIGHT * count) / highest));
    return count > 0 && html`<rect class="${kind}" x="${x}" y="${HEIGHT - height}" width="3" height="${height}"/>`;
  };
  const labels = days.map(
    ({ day, writes, refusals }) => `${dayName(day)}: ${counted(writes, "write")}, ${counted(refusals, "refusal")}`,
  );
  const bars = days.map(({ day, writes, refusals }, index) => {
    const x = (day - first) * SLOT;
    return html`<g><title>${labels[index]}</title>${bar("writes", x + 1.75, writes)}${bar("refusals", x + 5.25, refusals)}</g>`;
  });
  const total = (kind: "writes" | "refusals"): number => days.reduce((sum, day) => sum + day[kind], 0);
  return html`<section class="card">
    <div class="row spread"><h2>Last ${DAYS} days</h2>
      <p class="row hint"><span class="key writes">${counted(total("writes"), "write")}</span>
        <span class="key refusals">${counted(total("refusals"), "refusal")}</span></p></div>
    <div class="field">
      <svg class="chart" viewBox="0 0 ${DAYS * SLOT} ${HEIGHT}" preserveAspectRatio="none" role="img"
        aria-label="${labels.join(". ") || "No writes or refusals"}">${bars}</svg>
      <p class="row spread hint" aria-hidden="true"><span>${dayName(first)}</span><span>${days.length > 0 && `Tallest bar: ${highest}`}</span><span>Today (UTC)</span></p>
    </div>
  </section>`;
}
