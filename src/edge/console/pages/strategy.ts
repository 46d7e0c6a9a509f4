import { sha256 } from "../../../lib/crypto.ts";
import { clip, counted } from "../../../lib/text.ts";
import { rulesInForce, saveStrategy, tenantStrategy } from "../../../pipeline/policy/save.ts";
import { RULE_KINDS } from "../../../strategy/kinds.ts";
import type { StrategyProblem } from "../../../strategy/types.ts";
import { form } from "../session/forms.ts";
import { type Html, html } from "../ui/html.ts";
import { card, code, empty, heading, hidden, notice } from "../ui/parts.ts";
import { finished, framed, type PageRequest } from "./frame.ts";

const FEWEST_ROWS = 16;
const MOST_ROWS = 2000;

const EXAMPLE = `You have none yet.
For example:

## Guardrails
- max_writes_per_hour: 50`;

interface Draft {
  text: string;
  /** The hash of the stored text that this one would replace. */
  base: string;
  problems?: StrategyProblem[];
  /** Why it was not saved. */
  refusal?: Html;
  status?: number;
}

export async function strategyPage(request: PageRequest): Promise<Response> {
  const text = await tenantStrategy(request.scope);
  return editorPage(request, { text, base: await sha256(text) });
}

export async function save(request: PageRequest): Promise<Response> {
  const { scope, fields } = request;
  // Browsers send every line break as CRLF.
  const text = (fields.get("text") ?? "").replaceAll("\r\n", "\n");
  const stored = await tenantStrategy(scope);
  const base = await sha256(stored);
  if (fields.get("base") !== base && text !== stored) {
    const refusal = html`<p><strong>Not saved: the strategy changed while you were editing.</strong> Save again to
      replace what is now in force:</p><pre>${stored || "(empty)"}</pre>`;
    return editorPage(request, { text, base, refusal, status: 409 });
  }
  const problems = await saveStrategy(scope, text);
  if (problems.length === 0) return finished("Strategy", "saved");
  return editorPage(request, { text, base, problems, refusal: problemList(text, problems), status: 400 });
}

function problemList(text: string, problems: StrategyProblem[]): Html {
  const lines = text.split("\n");
  const items = problems.map(
    ({ line, message }) => html`<li><a href="#text" data-line="${line}">Line ${line}</a>: ${message}
      <p class="muted">${code(clip(lines[line - 1] ?? "", 200))}</p></li>`,
  );
  return html`<p><strong>Not saved: ${counted(problems.length, "problem")}.</strong> The earlier strategy stays in force.</p>
    <ul>${items}</ul>`;
}

function editor({ text, problems = [], refusal }: Draft): Html {
  const rows = Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, text.split("\n").length + 2));
  const faulty = new Set(problems.map(({ line }) => line));
  const gutter = Array.from({ length: rows }, (_, index) =>
    faulty.has(index + 1) ? html`<mark></mark>` : html`<span></span>`,
  );
  // Browsers drop a newline straight after `<textarea>`, so one is put there to keep the text's line numbers.
  return html`<div class="editor"><div class="gutter" aria-hidden="true">${gutter}</div>
    <textarea id="text" name="text" rows="${rows}" wrap="off" spellcheck="false" autocapitalize="off" placeholder="${EXAMPLE}"
      ${refusal && html`aria-invalid="true" aria-describedby="problems"`}>\n${text}</textarea></div>`;
}

function editorPage(request: PageRequest, draft: Draft): Promise<Response> {
  const operators = request.scope.deployment.catalog.strategy?.trim();
  const fields = html`<h2>Your strategy</h2>${!draft.refusal && html`<p class="muted">${rulesInForce(draft.text)}</p>`}${hidden("base", draft.base)}
    <label class="unseen" for="text">Your strategy</label>${editor(draft)}
    <div class="row"><button class="primary">Save</button><span class="hint">Markdown. Save it empty to have none.</span></div>`;
  const reference = Object.values(RULE_KINDS).map(
    ({ example, effect }) => html`<li>${code(example)}<p class="hint">${effect}</p></li>`,
  );
  const body = html`${heading("Strategy", "Rules under a Guardrails heading are enforced before a call is sent. No tool can change them.")}
    ${draft.refusal && notice("bad", html`<div id="problems" class="stack">${draft.refusal}</div>`)}
    <div class="columns">
      ${form(request.token, "/console/strategy", fields, "card")}
      <div class="stack">
        ${card(
          "The operator's rules",
          operators && "These apply as well, so yours can only tighten them.",
          operators ? html`<pre>${operators}</pre>` : empty("None", "The operator has set no strategy."),
        )}
        <div class="card"><details><summary>Rules you can write</summary><ul class="list">${reference}</ul></details></div>
      </div>
    </div>`;
  return framed(request, { section: "Strategy", body, status: draft.status });
}
