import type { Budget } from "../core/config/types.ts";
import type { Amount } from "../lib/decimal.ts";
import type { JsonObject } from "../lib/json.ts";
import type { Proposal } from "./proposals.ts";

/** A STRATEGY.md that has been understood. */
export interface Strategy {
  /** The titles of its sections, for the reminder. */
  sections: string[];
  rules: Rule[];
}

export interface InForce extends Strategy {
  whose: "operator" | "tenant";
  /** By line: the connectors whose tools a tenant's rule named when it was saved. */
  about?: Record<number, string[]>;
  /** Lines of a stored strategy that this release does not understand. */
  problems?: StrategyProblem[];
}

/** What follows a rule's key, for each form that a rule can take. */
export interface Forms {
  names: { patterns: string[] };
  switch: { on: boolean };
  count: { limit: number };
  amount: { limit: number };
  percent: { limit: number };
  /** The target is `tool.argument.path`, as written. */
  argument: { target: string; limit: number };
}

/** One line under Guardrails. `key` is in the table of rule kinds, which says what form it has. */
export type Rule = { line: number; key: string } & Forms[keyof Forms];

/** A call as rules see it. */
export interface Subject {
  tool: string;
  /** One of our own tools that the call answers to as well, as an undo's write does to `toolweir_undo`. */
  onBehalfOf?: string;
  changesUpstream: boolean;
  /** Absent where no argument is being sent, as when a tool is listed or a task is cancelled. */
  args?: JsonObject;
  budget?: Budget | false;
  /** Why the tool's own budget declaration was rejected. */
  budgetProblem?: string;
}

/** What one rule says of one call. A rule that has nothing to say gives none. */
export type Ruling =
  | { refuse: string }
  | { confirm: true }
  | { writesPerHour: number }
  | { total: { target: string; amount: Amount; cap: Amount } }
  // The rule cannot decide until the caller has read the budget as it is now. `judge` then gives a reason to refuse.
  | { compare: Proposal; judge(current: Amount | undefined): string | undefined };

export interface StrategyProblem {
  line: number;
  /** A sentence that names the cause and, where there is one, the likely fix. */
  message: string;
}

/** Reading and checking stop here: nobody fixes more in one go, and each suggestion costs a search. */
export const MOST_PROBLEMS = 50;
