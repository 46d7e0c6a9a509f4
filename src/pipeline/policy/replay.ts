// What a draft strategy would have said of the writes in the history.

import type { ConnectorAccess } from "../../core/scope.ts";
import type { Amount } from "../../lib/decimal.ts";
import { HOUR } from "../../lib/time.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { type Cited, rulingsOn, textOf } from "../../strategy/judge.ts";
import { toolPatternOf } from "../../strategy/match.ts";
import type { InForce, Rule, Strategy } from "../../strategy/types.ts";
import { type HistoryEntry, historyEntry } from "../history.ts";
import { type Recalled, recaller } from "./recall.ts";
import { operatorsStrategy } from "./strategies.ts";

const MOST_REPLAYED = 1000;

export interface Replayed {
  entry: HistoryEntry;
  /** `undecided` where the history does not hold what a rule needs. */
  verdict: "refused" | "undecided" | "asked" | "watched" | "allowed";
  /** The rule that gave the verdict. */
  rule?: string;
}

type Finding = { verdict: Replayed["verdict"]; rule: Rule };

const STRICTEST_FIRST = ["refused", "undecided", "asked", "watched"];

/** Judges the latest writes by the draft alone, or only those of one key. Gives the newest first. */
export async function replay(scope: ConnectorAccess, draft: Strategy, key?: string): Promise<Replayed[]> {
  const all = (await tenantOf(scope).attempts({ limit: MOST_REPLAYED })).map(historyEntry);
  const recall = await recaller(scope, all);
  const tried: InForce = { ...draft, whose: "tenant" };
  const strategies = [...operatorsStrategy(scope.deployment.catalog), tried];
  const usage = new Usage();
  const entries = all.filter(({ by }) => key === undefined || by?.key === key).reverse();
  const replayed = entries.map((entry): Replayed => {
    const call = recall(entry);
    const unknowable = draft.rules.filter((rule) => call.lacksFor(rule));
    const rulings = rulingsOn(call.subject, strategies).filter(
      (ruling) => ruling.strategy === tried && !unknowable.includes(ruling.rule) && !isStepsTotal(ruling, call),
    );
    const findings = [
      ...rulings.flatMap((ruling) => findingOf(ruling, call, usage) ?? []),
      ...unknowable.map((rule): Finding => ({ verdict: "undecided", rule })),
    ].flatMap(asWatched);
    const [first] = findings.sort((a, b) => STRICTEST_FIRST.indexOf(a.verdict) - STRICTEST_FIRST.indexOf(b.verdict));
    if (first?.verdict !== "refused") usage.add(call, rulings, unknowable);
    return { entry, verdict: first?.verdict ?? "allowed", rule: first && textOf(first.rule) };
  });
  return replayed.reverse();
}

/** A pattern's total would count a run and then its steps, which are in the history too. */
function isStepsTotal(ruling: Cited, { isRun }: Recalled): boolean {
  return isRun && "total" in ruling && toolPatternOf(ruling.total.target) !== undefined;
}

function findingOf(ruling: Cited, call: Recalled, usage: Usage): Finding | undefined {
  const { rule } = ruling;
  if ("refuse" in ruling) return { verdict: "refused", rule };
  // The record's value at the time is not in the history.
  if ("compare" in ruling) return { verdict: "undecided", rule };
  if ("confirm" in ruling) return ruling.onlyIfIrreversible && call.hasUndo ? undefined : { verdict: "asked", rule };
  const verdict = usage.verdictOn(call, ruling);
  return verdict && { verdict, rule };
}

/** A watched rule stops nothing, so it is mentioned only where it is known that it would have. */
function asWatched({ verdict, rule }: Finding): Finding | [] {
  if (!rule.watch) return { verdict, rule };
  return verdict === "undecided" ? [] : { verdict: "watched", rule };
}

/** What the writes so far would have used of the draft's totals and counts. */
class Usage {
  readonly #sums = new Map<string, Amount>();
  readonly #times = new Map<Rule, number[]>();
  /** The periods of a total in which some amount is not known. */
  readonly #inDoubt = new Set<string>();

  verdictOn(call: Recalled, ruling: Cited): "refused" | "undecided" | undefined {
    if ("total" in ruling) {
      const period = periodOf(ruling.rule, call.at);
      if ((this.#sums.get(period + ruling.total.target) ?? 0n) + ruling.total.amount > ruling.total.cap)
        return "refused";
      return this.#inDoubt.has(period) ? "undecided" : undefined;
    }
    const cap = hourlyCap(call, ruling);
    if (cap === undefined) return undefined;
    const oldest = this.#times.get(ruling.rule)?.at(-cap) ?? 0;
    return cap === 0 || oldest > call.at - HOUR ? "refused" : undefined;
  }

  add(call: Recalled, rulings: Cited[], unknowable: Rule[]): void {
    for (const rule of unknowable) this.#inDoubt.add(periodOf(rule, call.at));
    for (const ruling of rulings) {
      if ("total" in ruling) {
        const counter = periodOf(ruling.rule, call.at) + ruling.total.target;
        this.#sums.set(counter, (this.#sums.get(counter) ?? 0n) + ruling.total.amount);
      } else if (hourlyCap(call, ruling) !== undefined) {
        const times = this.#times.get(ruling.rule) ?? [];
        times.push(call.at);
        this.#times.set(ruling.rule, times);
      }
    }
  }
}

function periodOf({ line, key }: Rule, at: number): string {
  return `${line} ${new Date(at).toISOString().slice(0, key === "monthly_total" ? 7 : 10)} `;
}

function hourlyCap({ isRun }: Recalled, ruling: Cited): number | undefined {
  if ("callsPerHour" in ruling) return ruling.callsPerHour;
  return "writesPerHour" in ruling && !isRun ? ruling.writesPerHour : undefined;
}
