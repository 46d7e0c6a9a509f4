import { sha256 } from "../../../../lib/crypto.ts";
import { clip, counted } from "../../../../lib/text.ts";
import { draftOf } from "../../../../pipeline/policy/draft.ts";
import { replay } from "../../../../pipeline/policy/replay.ts";
import { rulesInForce, saveStrategy } from "../../../../pipeline/policy/save.ts";
import { RULE_KINDS } from "../../../../strategy/kinds.ts";
import type { StrategyProblem } from "../../../../strategy/types.ts";
import { strategyText } from "../../../strategies.ts";
import { changedNothing } from "../../session/answer-once.ts";
import { form } from "../../session/forms.ts";
import { type Html, html } from "../../ui/html.ts";
import { card, code, empty, heading, hidden, notice, visible } from "../../ui/parts.ts";
import { redirect } from "../../ui/responses.ts";
import { finished, framed, type PageRequest } from "../frame.ts";
import { agentName, strategyPath } from "./own.ts";
import { trialCard } from "./trial.ts";

const FEWEST_ROWS = 16;
const MOST_ROWS = 2000;

const EXAMPLE = `You have none yet.
For example:

## Guardrails
- max_writes_per_hour: 50`;

interface Edit {
  text: string;
  /** The hash of the stored text that this one would replace. */
  base: string;
  problems?: StrategyProblem[];
  /** Why it was not saved. */
  refusal?: Html;
  /** What is said of a draft that has no fault: what it would have done to the history, or why it is not yet saved. */
  report?: Html;
  status?: number;
}

/** The key or grant whose strategy is being edited. Without one, it is the tenant's. */
function keyIn({ arrival }: PageRequest): string | undefined {
  return arrival.url.searchParams.get("key") ?? undefined;
}

export async function strategyPage(request: PageRequest): Promise<Response> {
  const text = await strategyText(request.scope, keyIn(request));
  return editorPage(request, { text, base: await sha256(text) });
}

function textIn({ fields }: PageRequest): string {
  // Browsers send every line break as CRLF.
  return (fields.get("text") ?? "").replaceAll("\r\n", "\n");
}

/** The editor with the draft in `request.fields`, unsaved. */
export function draftPage(request: PageRequest, report: Html, status: number): Promise<Response> {
  return editorPage(request, { text: textIn(request), base: request.fields.get("base") ?? "", report, status });
}

export function submitStrategy(request: PageRequest): Promise<Response> {
  const text = textIn(request);
  return request.fields.get("do") === "try" ? tryOut(request, text) : save(request, text);
}

async function save(request: PageRequest, text: string): Promise<Response> {
  const { scope, fields } = request;
  const key = keyIn(request);
  const stored = await strategyText(scope, key);
  const base = await sha256(stored);
  if (fields.get("base") !== base && text !== stored) {
    const refusal = html`<p><strong>Not saved: the strategy changed while you were editing.</strong> Save again to
      replace what is now in force:</p><pre>${stored || "(empty)"}</pre>`;
    return editorPage(request, { text, base, refusal, status: 409 });
  }
  const problems = await saveStrategy(scope, text, key);
  if (problems.length > 0)
    return editorPage(request, { text, base, problems, refusal: problemList(text, problems), status: 400 });
  return key === undefined ? finished("Strategy", "saved") : redirect(`${strategyPath(key)}&done=saved`);
}

async function tryOut(request: PageRequest, text: string): Promise<Response> {
  const { scope, fields } = request;
  const key = keyIn(request);
  const base = fields.get("base") ?? "";
  const { strategy, problems } = await draftOf(scope, text, key === undefined ? "tenant" : "key");
  if (problems.length > 0)
    return editorPage(request, { text, base, problems, refusal: problemList(text, problems), status: 400 });
  const report = trialCard(await replay(scope, strategy, key));
  return changedNothing(await editorPage(request, { text, base, report }));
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

function editor({ text, problems = [], refusal }: Edit): Html {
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

async function editorPage(request: PageRequest, edit: Edit): Promise<Response> {
  const { scope, token } = request;
  const key = keyIn(request);
  const title = key === undefined ? "Your strategy" : `The strategy of ${visible(await agentName(scope, key))}`;
  const isSaved = !edit.refusal && !edit.report;
  const fields = html`<h2>${title}</h2>${isSaved && html`<p class="muted">${rulesInForce(edit.text)}</p>`}${hidden("base", edit.base)}
    <label class="unseen" for="text">${title}</label>${editor(edit)}
    <div class="row"><button class="primary">Save</button><button name="do" value="try">Try it</button>
      <span class="hint">Markdown. Save it empty to have none.</span></div>`;
  const reference = Object.values(RULE_KINDS).map(
    ({ example, effect }) => html`<li>${code(example)}<p class="hint">${effect}</p></li>`,
  );
  const address = strategyPath(key);
  const body = html`${heading("Strategy", "Rules under a Guardrails heading are enforced before a call is sent. No tool can change them.")}
    ${edit.refusal && notice("bad", html`<div id="problems" class="stack">${edit.refusal}</div>`)}
    ${edit.report}
    <div class="columns">
      ${form(token, address, fields, "card")}
      <div class="stack">
        ${key !== undefined && rulesAbove("Your account's rules", await strategyText(scope), "Your account has no strategy.")}
        ${rulesAbove("The operator's rules", scope.deployment.catalog.strategy, "The operator has set no strategy.")}
        <div class="card"><details><summary>Rules you can write</summary><ul class="list">${reference}</ul>
          <p class="hint">End a rule with ${code("(watch)")} to record what it would stop, and stop nothing. End one on an
          argument with ${code("(if set)")} to let a call leave the argument out.</p></details></div>
      </div>
    </div>`;
  return framed(request, { section: "Strategy", body, status: edit.status, address });
}

function rulesAbove(title: string, strategy: string | undefined, none: string): Html {
  const text = strategy?.trim();
  const about = text && "These apply as well, so yours can only tighten them.";
  return card(title, about, text ? html`<pre>${text}</pre>` : empty("None", none));
}
