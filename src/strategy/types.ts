import type { Budget } from "../core/config/types.ts";
import type { Confirmer } from "../core/outcome.ts";
import type { Amount } from "../lib/decimal.ts";
import type { Field } from "../lib/fields.ts";
import type { JsonObject } from "../lib/json.ts";
import type { Hours } from "./hours.ts";
import type { Proposal } from "./proposals.ts";

/** A STRATEGY.md that has been understood. */
export interface Strategy {
  /** The titles of its sections, for the reminder. */
  sections: string[];
  rules: Rule[];
}

export interface InForce extends Strategy {
  whose: "operator" | "tenant" | "key";
  /** The id of the key or grant whose own strategy it is. */
  key?: string;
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
  values: { target: string; values: string[] };
  calls: { patterns: string[]; limit: number };
  hours: { hours: Hours };
}

/** What may follow any rule's value, in brackets. */
export interface Modifiers {
  /** It stops nothing, and the history says where it would have. */
  watch?: true;
  /** An absent argument passes. */
  ifSet?: true;
}

/** One line under Guardrails. `key` is in the table of rule kinds, which says what form it has. */
export type Rule = { line: number; key: string } & Modifiers & Forms[keyof Forms];

/** A call as rules see it. */
export interface Subject {
  tool: string;
  /** Where `tool` is an alias, the name that it stands for. A rule on either is about this call. */
  formerName?: string;
  /** One of our own tools that the call answers to as well, as an undo's write does to `toolweir_undo`. */
  onBehalfOf?: string;
  changesUpstream: boolean;
  /** Absent where no argument is being sent, as when a tool is listed or a task is cancelled. */
  args?: JsonObject;
  /** An argument that is text whose fields could not be read, and why. */
  unread?: { argument: string; reason: string };
  budget?: Budget | false;
  /** Why the tool's own budget declaration was rejected. */
  budgetProblem?: string;
  /** It is one of our own tools, which only a rule that spells out its name is about. */
  isOurs?: boolean;
  /** The caller did not choose it: it is a lookup, or a tool that only a connector's code can reach. */
  isIndirect?: boolean;
  /** When it is made. Absent where a tool is only being listed. */
  at?: number;
  /** An agent is undoing a write that was not its own. */
  undoesOthers?: boolean;
  /** What the tool says of its arguments. Without it, an argument counts only where it is given. */
  layout?: Layout;
}

export interface Layout {
  declares(path: string[]): boolean;
  /** The same argument in the request's other part: `?amount=` for `body.amount`, and the reverse. */
  twinsOf(path: string[]): Field[];
  /** Whether leaving out the argument at these keys leaves the record's field as it is, clears it, or is not known to. */
  whenAbsent(keys: string[]): "unchanged" | "cleared" | undefined;
}

/** What one rule says of one call. A rule that has nothing to say gives none. */
export type Ruling =
  // `advice` says what would pass, where the reason does not.
  | { refuse: string; advice?: string; retryAfter?: number }
  | { confirm: Confirmer; because?: string; onlyIfIrreversible?: true }
  // Said of a tool that is being listed: some of its calls would be asked about.
  | { mayConfirm: Confirmer }
  | { writesPerHour: number }
  | { callsPerHour: number; target: string }
  | { total: { target: string; amount: Amount; cap: Amount; period: "day" | "month" } }
  // The rule cannot decide until the caller has read a value as it is now. `judge` then gives a reason to refuse.
  | { compare: Proposal | { path: string[] }; judge(current: Amount | undefined): string | undefined };

export interface StrategyProblem {
  line: number;
  /** A sentence that names the cause and, where there is one, the likely fix. */
  message: string;
}

/** Reading and checking stop here: nobody fixes more in one go, and each suggestion costs a search. */
export const MOST_PROBLEMS = 50;
