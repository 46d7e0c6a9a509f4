import { THEME } from "./theme.ts";

const FRAME = `
.skip { position: absolute; left: 1rem; top: -4rem; z-index: 1; }
.skip:focus { top: 0.5rem; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.top { background: var(--card); border-bottom: 1px solid var(--line); }
.top > div, main { max-width: 66rem; margin: 0 auto; padding: 0 1.5rem; }
.top > div { display: flex; align-items: center; justify-content: space-between; gap: 0 1.75rem; min-height: 3.5rem; }
.brand { display: flex; align-items: center; gap: 0.55rem; min-width: 0; color: inherit; font-weight: 700; text-decoration: none; }
.brand span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.brand svg { flex: none; }
.tabs { display: flex; flex: 1; align-self: stretch; gap: 1.4rem; }
.tabs a { display: flex; align-items: center; gap: 0.3rem; color: var(--muted); text-decoration: none; white-space: nowrap;
  border-block: 2px solid transparent; margin-bottom: -1px; outline-offset: -2px; }
.tabs a:hover, .tabs [aria-current] { color: var(--text); }
.tabs [aria-current] { border-bottom-color: var(--accent); }
.count { min-width: 1.15rem; padding: 0 0.3rem; color: var(--on-accent); background: var(--accent); border-radius: 1rem;
  font-size: 0.6875rem; font-weight: 700; line-height: 1.15rem; text-align: center; }
.whose { max-width: 66rem; margin: 0.5rem auto -1rem; padding: 0 1.5rem; overflow-wrap: anywhere; text-align: right; }
main { padding-block: 2.25rem 4rem; }
main, .stack, .card { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1.25rem; align-content: start; }
main.narrow { max-width: 30rem; padding-top: 4rem; }
main.medium { max-width: 50rem; }
.card { gap: 1rem; padding: 1.25rem; background: var(--card); border: 1px solid var(--line); border-radius: 12px; }
.stack { gap: 0.875rem; }
.heading { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.35rem; }
.heading p, .muted, .hint { color: var(--muted); }
.hint { font-size: 0.8125rem; }
.row { display: flex; flex-wrap: wrap; align-items: center; gap: 0.625rem; }
.row > * { min-width: 0; }
.spread { justify-content: space-between; }
.inline { display: flex; flex-wrap: wrap; align-items: end; gap: 0.625rem; }
.inline .field { flex: 1 1 8rem; }
.columns { display: grid; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); gap: 1.25rem; align-items: start; }
@media (max-width: 52rem) {
  .columns { grid-template-columns: minmax(0, 1fr); }
  .top > div { display: grid; grid-template-columns: minmax(0, 1fr) auto; }
  .brand { min-height: 3.25rem; }
  .tabs { grid-area: 2 / 1 / 3 / 3; flex-wrap: wrap; gap: 0 0.4rem; justify-content: space-between; font-size: 0.8125rem; }
  .tabs a { position: relative; min-height: 2.75rem; }
  .count { position: absolute; top: -0.3rem; right: -0.6rem; }
}
@media (max-width: 44rem) {
  .top > div, main, .whose { padding-inline: 1rem; }
  .whose { margin-bottom: -0.5rem; text-align: left; }
  main, main.narrow { padding-top: 1.5rem; }
  .card { padding: 1rem; }
}`;

// A button that acts ignores the pointer for a moment, so that the second click of a double click on the page before
// cannot press it.
const PARTS = `
.good { --ink: var(--good); --tint: var(--good-tint); }
.warn { --ink: var(--warn); --tint: var(--warn-tint); }
.bad { --ink: var(--bad); --tint: var(--bad-tint); }
.plain { --ink: var(--muted); --tint: var(--sunk); }
.badge { display: inline-block; padding: 0.1rem 0.55rem; color: var(--ink); background: var(--tint); border-radius: 1rem;
  font-size: 0.75rem; font-weight: 600; white-space: nowrap; }
.notice { padding: 0.75rem 1rem; background: var(--tint); border-left: 3px solid var(--ink); border-radius: 6px; overflow-wrap: anywhere; }
.notice > * + *, .notice li + li { margin-top: 0.5rem; }
.empty { padding: 2rem 1rem; color: var(--muted); text-align: center; }
.empty strong { display: block; color: var(--text); }
.facts { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: 0.4rem 1.5rem; }
.facts dt { color: var(--muted); }
.facts dd { overflow-wrap: anywhere; }
.choices { display: grid; gap: 0.5rem; min-width: 0; padding: 0; border: 0; }
.choices legend { margin-bottom: 0.3rem; padding: 0; font-size: 0.8125rem; font-weight: 600; }
.choices label { padding: 0.625rem 0.75rem; border: 1px solid var(--line); border-radius: 8px; cursor: pointer; }
.choices label:has(:checked) { background: var(--accent-tint); border-color: var(--accent); }
.choices .hint { display: block; }
.list { padding: 0; list-style: none; }
.list > li { padding-block: 0.875rem; border-top: 1px solid var(--line); }
.list > li:last-child { padding-bottom: 0; }
.card > .list:first-child > li:first-child { padding-top: 0; border-top: 0; }
.item { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 1rem; align-items: center; }
.name { font: 600 0.875rem/1.55 var(--mono); color: var(--text); text-decoration: none; overflow-wrap: anywhere; }
a.name:hover { color: var(--accent); text-decoration: underline; }
form[method=post] button { animation: arming 0.4s; }
@keyframes arming { from, to { pointer-events: none; } }
.picked { border-color: var(--accent); box-shadow: 0 0 0 3px var(--accent-tint); }
.copyable { display: flex; align-items: start; background: var(--sunk); border: 1px solid var(--line); border-radius: 8px; }
.copyable pre { flex: 1; min-width: 0; border: 0; }
.copyable button { margin: 0.45rem 0.45rem 0.45rem 0; }
@media (max-width: 44rem) {
  .copyable { flex-direction: column; align-items: stretch; }
  .copyable button { margin: 0 0.45rem 0.45rem; }
  .facts { column-gap: 1rem; }
}`;

const PAGES = `
.hero { padding-block: 1rem 0.5rem; gap: 0.6rem; }
.hero h1 { font-size: clamp(1.75rem, 5vw, 2.5rem); }
.hero p { font-size: 1.0625rem; }
.client summary { display: flex; align-items: center; justify-content: space-between; margin-block: -0.875rem; padding-block: 0.875rem; }
.client summary::-webkit-details-marker { display: none; }
.client summary::after { content: ""; width: 0.45rem; height: 0.45rem; margin-right: 0.3rem; rotate: -45deg;
  border: solid var(--muted); border-width: 0 2px 2px 0; }
.client[open] summary::after { rotate: 45deg; }
.client .stack { margin-top: 0.75rem; }

.chart { display: block; width: 100%; height: 5.5rem; border-bottom: 1px solid var(--line); }
.writes { fill: var(--writes); --swatch: var(--writes); }
.refusals { fill: var(--refusals); --swatch: var(--refusals); }
.key::before { content: ""; display: inline-block; width: 0.6rem; height: 0.6rem; margin-right: 0.4rem; background: var(--swatch); border-radius: 2px; }
.attempt { display: grid; grid-template-columns: 6rem minmax(0, 1fr) 8.5rem 4.5rem; gap: 0.25rem 0.75rem; align-items: baseline; }
.attempt > time { text-align: right; }
.attempt > .button { justify-self: end; }
.attempt p { font-size: 0.8125rem; margin-top: 0.15rem; overflow-wrap: anywhere; }
@media (max-width: 44rem) {
  .attempt { grid-template-columns: auto minmax(0, 1fr) auto; align-items: center; }
  .attempt > .what { grid-area: 2 / 1 / 3 / 4; }
  .attempt > time { text-align: left; }
}

.filters { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 0.75rem; align-items: end; }
.filters .wide { grid-column: span 2; }
.filters .whole { grid-column: 1 / -1; }
.filters summary { font-size: 0.8125rem; }
.filters details .inline { margin-top: 0.5rem; }
.filters details .field { flex-basis: 14rem; }
.event { align-items: baseline; }
.event p + p { margin-top: 0.15rem; }
.tenant > :last-child { font-size: 0.875rem; text-align: right; }
.changes mark { color: inherit; background: none; font-weight: 700; text-decoration: underline 2px; text-underline-offset: 0.2em; }
.attempt.line { grid-template-columns: 6rem minmax(0, 1fr); }
.lines { order: 1; gap: 0; padding: 0.375rem 1.25rem; }
.lines > .progress:first-child + .line { border-top: 0; }
.lines > .progress { position: fixed; inset: auto 0 0; z-index: 1; padding: 0.75rem 1rem; background: var(--card); }
.progress label { max-width: 47rem; margin: 0 auto; }
.progress progress { display: block; width: 100%; accent-color: var(--accent); }
.progress:has(~ .progress), main:has(.summary) .progress { display: none; }
@media (max-width: 44rem) {
  .filters { grid-template-columns: repeat(2, minmax(0, 1fr)); }
  .writer, .tenant, .event { grid-template-columns: minmax(0, 1fr); gap: 0.4rem; }
  .writer > .row { justify-content: end; }
  .tenant > :last-child { text-align: left; }
  .lines { padding-inline: 1rem; }
  .changes thead { display: none; }
  .changes tr, .changes th, .changes td { display: block; }
  .changes tr { padding-block: 0.5rem; }
  .changes th, .changes td { padding: 0.2rem 0; }
  .changes td::before { content: attr(data-label); display: block; color: var(--muted); font-size: 0.75rem; }
}

.editor { display: flex; background: var(--sunk); border: 1px solid var(--edge); border-radius: 8px; overflow: hidden; }
.editor:focus-within { outline: 2px solid var(--accent); outline-offset: 2px; }
.editor > * { padding-block: 0.75rem; font: 0.8125rem/1.375rem var(--mono); }
.editor textarea { flex: 1; min-width: 0; padding-inline: 0.75rem; color: inherit; background: var(--card); border: 0;
  border-radius: 0; outline: none; resize: none; }
.gutter { color: var(--muted); text-align: right; counter-reset: line; user-select: none; }
.gutter > * { display: block; min-width: 2.5rem; padding-inline: 0.5rem; }
.gutter > ::before { counter-increment: line; content: counter(line); }
.gutter mark { color: var(--card); background: var(--bad); font-weight: 700; }
@media (max-width: 44rem) { .editor textarea { font-size: 1rem; } .gutter > * { min-width: 2rem; } }`;

export const STYLES = [THEME, FRAME, PARTS, PAGES].join("");
