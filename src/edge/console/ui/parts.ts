import type { Json } from "../../../lib/json.ts";
import { type Html, html, type Part } from "./html.ts";

export type Tone = "good" | "warn" | "bad" | "plain";

const WHEN: Intl.DateTimeFormatOptions = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
  timeZone: "UTC",
};

/** JSON longer than this is shown compact, because indenting deeply nested JSON can make it sixty times larger. */
const LARGEST_INDENTED = 50_000;

/** Controls, direction overrides and zero-width characters, with which text can be made to read as other text. */
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/**
 * Text from a model or an upstream, with each invisible character written as a `\u` escape so that a person sees it.
 */
export function visible(text: string): string {
  const spelt = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(UNSEEN, (char) => char.split("").map(spelt).join(""));
}

export function heading(title: Part, about?: Part): Html {
  return html`<div class="heading"><h1>${title}</h1>${about && html`<p>${about}</p>`}</div>`;
}

export function card(title: string, about: Part, body: Part): Html {
  return html`<section class="card">
    <div class="heading"><h2>${title}</h2>${about && html`<p>${about}</p>`}</div>${body}
  </section>`;
}

export function notice(tone: Tone, body: Part): Html {
  return html`<div class="notice ${tone}" role="${tone === "bad" ? "alert" : "status"}">${body}</div>`;
}

export function badge(tone: Tone, text: string): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function empty(title: string, about: Part): Html {
  return html`<p class="empty"><strong>${title}</strong> ${about}</p>`;
}

/** A list of names and values. Rows without a value are left out. */
export function facts(rows: [name: string, value: Part][]): Html {
  const given = rows.filter(([, value]) => value !== undefined && value !== false);
  return html`<dl class="facts">${given.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export function code(text: string): Html {
  return html`<code>${visible(text)}</code>`;
}

export function jsonBlock(value: Json | undefined): Html {
  const compact = JSON.stringify(value ?? null);
  return html`<pre>${visible(compact.length > LARGEST_INDENTED ? compact : JSON.stringify(value ?? null, null, 2))}</pre>`;
}

/**
 * Text with a Copy button. Browsers drop a newline straight after `<pre>`, so one is put there to keep the text exact.
 */
export function copyable(what: string, text: string): Html {
  return html`<div class="copyable"><pre>\n${text}</pre><button type="button" class="small" aria-live="polite" hidden>Copy<span class="unseen"> ${what}</span></button></div>`;
}

/** A time, shown in UTC until the page's script puts it in the reader's own zone. */
export function time(at: number | string, className = ""): Html {
  const date = new Date(at);
  return html`<time class="${className}" datetime="${date.toISOString()}">${date.toLocaleString("en", WHEN)} UTC</time>`;
}

export function hidden(name: string, value: string): Html {
  return html`<input type="hidden" name="${name}" value="${value}">`;
}

export function field(id: string, label: Part, control: Html): Html {
  return html`<div class="field"><label for="${id}">${label}</label>${control}</div>`;
}
