import type { Confirmer } from "../core/outcome.ts";
import { clip } from "../lib/text.ts";
import { SECOND } from "../lib/time.ts";
import { askAbove, atLeast, atMost, capChange, capItems, neverValues, onlyValues, totalFor } from "./arguments.ts";
import { capBudget, capIncrease } from "./budget.ts";
import { reopening } from "./hours.ts";
import { matchesTool } from "./match.ts";
import type { Forms, Modifiers, Rule, Ruling, Subject } from "./types.ts";
import type { Unit } from "./values.ts";

/** `binding` is the rule's own strategy and those above it, which are the rules that may qualify it. */
type Judge<Form extends keyof Forms> = (rule: Forms[Form] & Modifiers, call: Subject, binding: Rule[]) => Ruling[];

/** `example` is a whole line of a strategy and `effect` a sentence, for the console's list of rules. */
export type RuleKind = {
  [Form in keyof Forms]: {
    form: Form;
    /** The unit of an argument's limit. When unset, the limit is an amount. */
    unit?: Unit;
    example: string;
    effect: string;
    judge: Judge<Form>;
  };
}[keyof Forms];

/**
 * Every kind of rule. The parser learns its keys from here, and an entry cannot be written without its `judge`, so a
 * rule that parses is enforced.
 */
export const RULE_KINDS: Record<string, RuleKind> = {
  allowed_operations: {
    form: "names",
    example: "allowed_operations: list_*, get_*",
    effect: "Refuses every other tool.",
    judge({ patterns }, { tool, isOurs, isIndirect }) {
      if (isOurs || isIndirect || patterns.some((pattern) => matchesTool(pattern, tool))) return [];
      return [
        {
          refuse: `${tool} is not allowed`,
          advice: `The allowed tools are: ${clip(patterns.join(", ") || "none", 500)}.`,
        },
      ];
    },
  },
  blocked_operations: {
    form: "names",
    example: "blocked_operations: a, b_*",
    effect: "Refuses these tools.",
    judge: ({ patterns }, call) => (isNamed(patterns, call) ? [{ refuse: `${call.tool} is blocked` }] : []),
  },
  confirm_operations: {
    form: "names",
    example: "confirm_operations: a",
    effect: "Asks before these tools run.",
    judge: ({ patterns }, call) => (isNamed(patterns, call) ? [{ confirm: "caller" }] : []),
  },
  approve_operations: {
    form: "names",
    example: "approve_operations: a",
    effect: "Has the owner approve these tools in the console.",
    judge: ({ patterns }, call) =>
      isNamed(patterns, call) ? [{ confirm: "owner", because: "That holds for every call to it" }] : [],
  },
  confirm_irreversible: {
    form: "switch",
    example: "confirm_irreversible: true",
    effect: "Asks before a write that could not be undone.",
    judge: askIfIrreversible("caller"),
  },
  approve_irreversible: {
    form: "switch",
    example: "approve_irreversible: true",
    effect: "Has the owner approve such a write.",
    judge: askIfIrreversible("owner"),
  },
  undo_own_only: {
    form: "switch",
    example: "undo_own_only: true",
    effect: "Lets an agent undo only its own writes.",
    judge: ({ on }, { undoesOthers }) =>
      on && undoesOthers
        ? [{ refuse: "That write was made with another key", advice: "Its own key or the owner can undo it." }]
        : [],
  },
  write_hours: {
    form: "hours",
    example: "write_hours: Mon-Fri 09:00-17:00 Europe/Berlin",
    effect: "Refuses writes at other times.",
    judge({ hours }, { changesUpstream, at }) {
      const next = changesUpstream && at !== undefined ? reopening(hours, at) : undefined;
      if (!next || at === undefined) return [];
      const retryAfter = Math.ceil((next.at - at) / SECOND);
      return [{ refuse: `Writes are allowed only ${hours.text}`, advice: `They reopen on ${next.text}.`, retryAfter }];
    },
  },
  read_only: {
    form: "switch",
    example: "read_only: true",
    effect: "Refuses every write.",
    judge: ({ on }, call) =>
      on && call.changesUpstream ? [{ refuse: "Writes are turned off", advice: "Reads still work." }] : [],
  },
  max_writes_per_hour: {
    form: "count",
    example: "max_writes_per_hour: 200",
    effect: "Caps the writes in an hour.",
    judge: ({ limit }, call) => (call.changesUpstream ? [{ writesPerHour: limit }] : []),
  },
  max_calls_per_hour: {
    form: "calls",
    example: "max_calls_per_hour(tool): 5",
    effect: "Caps the calls to these tools in an hour.",
    judge({ patterns, limit }, { tool, isOurs, isIndirect }) {
      const isCounted = patterns.some(
        (pattern) => matchesTool(pattern, tool) && !((isOurs || isIndirect) && /[*?]/.test(pattern)),
      );
      return isCounted ? [{ callsPerHour: limit, target: patterns.join().toLowerCase() }] : [];
    },
  },
  max_daily_budget_per_campaign: {
    form: "amount",
    example: "max_daily_budget_per_campaign: 500",
    effect: "Caps a daily budget.",
    judge: capBudget("daily"),
  },
  max_daily_budget_increase_pct: {
    form: "percent",
    example: "max_daily_budget_increase_pct: 20",
    effect: "Caps a rise in a daily budget.",
    judge: capIncrease,
  },
  max_lifetime_budget_per_campaign: {
    form: "amount",
    example: "max_lifetime_budget_per_campaign: 10,000",
    effect: "Caps a lifetime budget.",
    judge: capBudget("lifetime"),
  },
  max: {
    form: "argument",
    example: "max(tool.body.amount): 100",
    effect: "Caps one argument.",
    judge: atMost,
  },
  min: {
    form: "argument",
    example: "min(tool.body.amount): 1",
    effect: "Sets an argument's least value.",
    judge: atLeast,
  },
  allowed: {
    form: "values",
    example: "allowed(*.project): p1, eu_*",
    effect: "Refuses any other value.",
    judge: onlyValues,
  },
  blocked: {
    form: "values",
    example: "blocked(tool.body.plan): enterprise",
    effect: "Refuses these values.",
    judge: neverValues,
  },
  max_items: {
    form: "argument",
    unit: "count",
    example: "max_items(tool.body.ids): 10",
    effect: "Caps the length of a list.",
    judge: capItems,
  },
  max_change_pct: {
    form: "argument",
    unit: "percent",
    example: "max_change_pct(tool.body.price): 20",
    effect: "Caps a rise or a fall from the record's current value.",
    judge: capChange,
  },
  confirm_above: {
    form: "argument",
    example: "confirm_above(tool.body.amount): 50",
    effect: "Asks when an argument is above this.",
    judge: askAbove("caller"),
  },
  approve_above: {
    form: "argument",
    example: "approve_above(tool.body.amount): 500",
    effect: "Has the owner approve when it is.",
    judge: askAbove("owner"),
  },
  daily_total: {
    form: "argument",
    example: "daily_total(tool.body.amount): 1,000",
    effect: "Caps an argument's sum for the day, in UTC.",
    judge: totalFor("day"),
  },
  monthly_total: {
    form: "argument",
    example: "monthly_total(tool.body.amount): 20,000",
    effect: "Caps its sum for the calendar month, in UTC.",
    judge: totalFor("month"),
  },
};

function isNamed(patterns: string[], { tool, onBehalfOf }: Subject): boolean {
  return patterns.some(
    (pattern) => matchesTool(pattern, tool) || (onBehalfOf !== undefined && matchesTool(pattern, onBehalfOf)),
  );
}

function askIfIrreversible(by: Confirmer): Judge<"switch"> {
  return ({ on }, { changesUpstream, args }) => {
    if (!on || !changesUpstream) return [];
    return args ? [{ confirm: by, because: "It could not be undone", onlyIfIrreversible: true }] : [{ mayConfirm: by }];
  };
}
