import type { Tool } from "../../core/connector.ts";
import { logFault } from "../../core/log.ts";
import { isDone, type Outcome, refused } from "../../core/outcome.ts";
import { InvalidArguments, Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { fitsIn } from "../../lib/bytes.ts";
import { isObject, type JsonObject, nestsDeeperThan, tryParseJson } from "../../lib/json.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { clip } from "../../lib/text.ts";
import { SECOND } from "../../lib/time.ts";
import { allVisibleTools, findTool } from "../find.ts";
import { waitsForConfirmation } from "../runs/log.ts";
import { answerTo } from "./answer.ts";
import { BOUNDS } from "./bounds.ts";
import { type Asked, type Fault, Machine, type News, type Start } from "./sandbox/machine.ts";

/** As many as Cloudflare lets one request wait for. */
const READS_AT_ONCE = 6;

/** Carries out one step. Whatever it throws stops the script, which cannot catch that. */
export type Take = (tool: Tool, args: JsonObject) => Promise<Taken>;

/** In a plan, `standsFor` is the number of the write whose reply the outcome only guesses at. */
export type Taken = Outcome & { standsFor?: number };

export interface StepTaken {
  tool: string;
  line?: number;
  isWrite: boolean;
  outcome: Outcome;
}

/** How a script ended: with its value as JSON text, with an error of its own, or stopped by a step or a bound. */
type End = { value?: string } | Fault | { stop: Outcome; at?: Asked };

export interface Execution extends Pick<News, "printed" | "hasGuessed"> {
  end: End;
  /** The steps whose outcomes it was given, in order. */
  steps: StepTaken[];
}

interface Pending extends Asked {
  ready: Promise<{ tool: Tool; args: JsonObject } | Refusal>;
  taking?: Promise<Taken>;
}

export interface Program {
  scope: Scope;
  code: string;
  start: Start;
  /** When this request starts no further step. */
  deadline: number;
}

/**
 * Runs a script to its end. Its steps take effect in the order that it makes them: reads that are next to each other go
 * side by side, and a write goes alone. It never rejects.
 */
export async function execute(program: Program, take: Take): Promise<Execution> {
  const { scope, code, start } = program;
  const steps: StepTaken[] = [];
  const queue: Pending[] = [];
  let machine: Machine | undefined;
  let news: News | undefined;
  const ended = (end: End): Execution => ({ end, steps, printed: news?.printed, hasGuessed: news?.hasGuessed });
  try {
    const names = (await allVisibleTools(scope)).flatMap(({ name, connector }) =>
      connector.traits.hasUpstream ? name : [],
    );
    machine = await Machine.open(scope, start, names);
    for (news = await machine.start(code); ; news = await machine.answer(answerTo(steps.at(-1) as StepTaken))) {
      const { asked, end, stray } = news;
      if (end && "error" in end) return ended(end);
      const over = asked[BOUNDS.steps - queue.length];
      if (over)
        return ended({ error: `It makes more than the ${BOUNDS.steps} calls that a script may.`, line: over.line });
      queue.push(...asked.map((each) => ({ ...each, ready: awaitable(resolve(scope, each, names)) })));
      const next = queue[steps.length];
      // Until its last step is done, it may still await a promise that has failed.
      if (!next) return ended(stray ?? end ?? { error: "It waits for a promise that nothing will settle." });
      checkGoingOn(program);
      const step = await takeFirst(queue.slice(steps.length, steps.length + READS_AT_ONCE), take);
      if (waitsForConfirmation(step.outcome)) return ended({ stop: step.outcome, at: next });
      steps.push(step);
      await scope.client?.progress?.({ progress: steps.length, message: step.tool });
      // The script has returned without waiting for this write, so it cannot have caught the error.
      if (end && step.isWrite && !isDone(step.outcome)) return ended({ error: "", step: steps.length - 1 });
    }
  } catch (error) {
    if (!(error instanceof Refusal)) logFault("script", error, scope.requestId);
    const refusal = error instanceof Refusal ? error : new Refusal("unavailable", "The script could not go on.");
    return ended({ stop: refused(refusal), at: queue[steps.length] });
  } finally {
    machine?.close();
  }
}

function checkGoingOn({ scope, deadline }: Program): void {
  if (scope.client?.signal.aborted) throw new Refusal("unavailable", "The client cancelled the call.");
  if (Date.now() >= deadline)
    throw new Refusal("unavailable", `The script has had the ${BOUNDS.requestMs / SECOND} s of one request.`);
}

/** Takes the first of these steps, and starts the reads that follow it if it is a read too. */
async function takeFirst([first, ...later]: Pending[], take: Take): Promise<StepTaken> {
  const step = first as Pending;
  const [{ tool: name, line }, ready] = [step, await step.ready];
  if (ready instanceof Refusal) return { tool: clip(name, 100), line, isWrite: false, outcome: refused(ready) };
  const isWrite = ready.tool.effect !== "read";
  step.taking ??= awaitable(take(ready.tool, ready.args));
  for (const each of isWrite ? [] : later) {
    const next = await each.ready.catch(() => undefined);
    if (!next || next instanceof Refusal || next.tool.effect !== "read") break;
    each.taking ??= awaitable(take(next.tool, next.args));
  }
  return { tool: name, line, isWrite, outcome: await step.taking };
}

/** A script that ends early leaves some promises unawaited, and their errors are then nobody's business. */
function awaitable<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** A call that is wrong in itself is wrong on every replay, so the script may catch that. It rejects where it cannot tell. */
async function resolve(scope: Scope, { tool: name, args: text }: Asked, names: string[]): Pending["ready"] {
  const tool = await findTool(scope, name);
  if (!tool) return new InvalidArguments(`There is no such tool.${didYouMean(name, names, 3)}`);
  if (!tool.connector.traits.hasUpstream) return new InvalidArguments("A script cannot call it. Call it by itself.");
  const { nesting, requestBytes } = scope.deployment.limits;
  if (!fitsIn(text, requestBytes) || nestsDeeperThan(text, nesting))
    return new InvalidArguments(`The arguments are over ${requestBytes} bytes, or nest deeper than ${nesting}.`);
  const args = tryParseJson(text);
  return isObject(args) ? { tool, args } : new InvalidArguments("The arguments must be one object.");
}
