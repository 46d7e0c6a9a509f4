import { clip, counted } from "../../../../lib/text.ts";
import type { Replayed } from "../../../../pipeline/policy/replay.ts";
import { type Html, html } from "../../ui/html.ts";
import { card, code, time, visible } from "../../ui/parts.ts";

const MOST_LISTED = 25;

/** What a draft would have done to the history. */
export function trialCard(replayed: Replayed[]): Html {
  const about = "Nothing was saved.";
  if (replayed.length === 0)
    return card("Try it", about, html`<p>The rules are valid. There are no writes to try them on yet.</p>`);
  const group = (wanted: Replayed["verdict"], sentence: (count: number) => string): Html | false => {
    const found = replayed.filter(({ verdict }) => verdict === wanted);
    return (
      (found.length > 0 || wanted === "refused") &&
      html`<p><strong>${sentence(found.length)}</strong></p>${listOf(found)}`
    );
  };
  return card("Try it", about, [
    group("refused", (count) => `This would have refused ${count} of your last ${counted(replayed.length, "write")}.`),
    group(
      "undecided",
      (count) =>
        `It cannot tell for ${count}: the history keeps arguments redacted and shortened, and a record is not read again as it was then.`,
    ),
    group("asked", (count) => `It would have asked first about ${count}.`),
    group("watched", (count) => `Its watched rules would have noted ${count}.`),
  ]);
}

function listOf(found: Replayed[]): Html | false {
  const items = found.slice(0, MOST_LISTED).map(
    ({ entry, rule = "" }) => html`<li class="item">
      <div><a href="/console/activity/${entry.id}" target="_blank" rel="noopener">${visible(entry.tool)}</a> ${entry.request && code(clip(entry.request, 120))}
        <p class="hint">${code(clip(rule, 200))}</p></div>
      ${time(entry.at, "hint")}
    </li>`,
  );
  const more = found.length > MOST_LISTED && html`<p class="hint">And ${found.length - MOST_LISTED} older.</p>`;
  return items.length > 0 && html`<ul class="list">${items}</ul>${more}`;
}
