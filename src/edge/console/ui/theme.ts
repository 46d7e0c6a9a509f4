/** Colours, type and the plain elements. */
export const THEME = `
:root {
  color-scheme: light dark;
  --page: #f6f7f8; --card: #fff; --sunk: #f1f3f5; --line: #dfe3e7; --edge: #848e99;
  --text: #17202a; --muted: #56626e; --accent: #0a6b73; --on-accent: #fff; --accent-tint: #e2f2f3;
  --good: #17663a; --good-tint: #e2f4e8; --warn: #7d4d00; --warn-tint: #fdf0d3; --bad: #ae2318; --bad-tint: #fdeae7;
  --writes: #12848e; --refusals: #c9800c;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1418; --card: #171e24; --sunk: #11171c; --line: #2a343d; --edge: #667380;
    --text: #e6ebef; --muted: #9ba8b4; --accent: #5cc8d0; --on-accent: #06272a; --accent-tint: #14333a;
    --good: #74d69b; --good-tint: #15301f; --warn: #f0c068; --warn-tint: #372b10; --bad: #ff9a8f; --bad-tint: #3d1c19;
    --writes: #45b4bd; --refusals: #e0a53f;
  }
}
*, ::before, ::after { box-sizing: border-box; }
* { margin: 0; }
[hidden] { display: none !important; }
html { -webkit-text-size-adjust: 100%; background: var(--page); }
body { color: var(--text); overflow-wrap: break-word;
  font: 0.9375rem/1.55 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", system-ui, sans-serif; }
h1 { font-size: 1.625rem; line-height: 1.2; letter-spacing: -0.02em; overflow-wrap: anywhere; }
h2 { font-size: 1.0625rem; line-height: 1.3; letter-spacing: -0.01em; }
h3 { font-size: 0.9375rem; }
a { color: var(--accent); text-underline-offset: 0.18em; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
input:focus-visible:not([type=checkbox], [type=radio]), select:focus-visible { outline-offset: -1px; }
main:focus-visible { outline: none; }
code, pre, textarea { font-family: var(--mono); }
code { font-size: max(0.9em, 0.78rem); white-space: pre-wrap; overflow-wrap: anywhere; }
pre { font-size: 0.8125rem; line-height: 1.6; white-space: pre-wrap; overflow-wrap: anywhere; padding: 0.75rem 1rem;
  background: var(--sunk); border: 1px solid var(--line); border-radius: 8px; }
details:not(.client) > .stack, details > .list { margin-top: 0.75rem; }
ol, ul { padding-left: 1.25rem; }
summary { cursor: pointer; font-weight: 600; }
table { width: 100%; border-collapse: collapse; table-layout: fixed; }
th, td { padding: 0.5rem 0.75rem 0.5rem 0; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
thead th:first-child { width: 38%; }
thead th { color: var(--muted); font-size: 0.8125rem; }
tbody tr { border-top: 1px solid var(--line); }
del, ins { text-decoration: none; border-radius: 4px; padding: 0.05rem 0.3rem; box-decoration-break: clone; }
del { color: var(--bad); background: var(--bad-tint); }
ins { color: var(--good); background: var(--good-tint); }

label { display: block; font-size: 0.8125rem; font-weight: 600; }
label:has([type=checkbox], [type=radio]) { display: flex; gap: 0.5rem; align-items: baseline; font: inherit; }
.field { display: grid; gap: 0.3rem; min-width: 0; }
input, select, textarea, button { font: inherit; color: inherit; accent-color: var(--accent); }
input:not([type=checkbox], [type=radio]), select, .field textarea { width: 100%; min-height: 2.375rem; padding: 0.375rem 0.625rem;
  background: var(--card); border: 1px solid var(--edge); border-radius: 7px; }
select { appearance: none; padding-right: 1.75rem; background: var(--card) no-repeat right 0.6rem center
  url("data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='12' height='8' fill='none' stroke='%23848e99' stroke-width='2'%3E%3Cpath d='m1 1 5 5 5-5'/%3E%3C/svg%3E"); }
::placeholder { color: var(--muted); }
button, .button { display: inline-flex; align-items: center; justify-content: center; min-height: 2.375rem;
  padding: 0 0.9rem; color: var(--text); background: var(--card); border: 1px solid var(--edge); border-radius: 7px;
  font-size: 0.875rem; font-weight: 600; text-decoration: none; white-space: nowrap; cursor: pointer; }
button:hover, .button:hover { background: var(--sunk); }
.primary, .primary:hover { color: var(--on-accent); background: var(--accent); border-color: var(--accent); }
.primary:hover { filter: brightness(1.1); }
.danger { color: var(--bad); }
.small { min-height: 1.875rem; padding: 0 0.65rem; font-size: 0.8125rem; }
@media (max-width: 44rem) {
  input, select, .field textarea { font-size: 1rem; }
  button, .button, input:not([type=checkbox], [type=radio]), select { min-height: 2.75rem; }
  .small { min-height: 2.25rem; }
}`;
