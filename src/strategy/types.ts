/** A STRATEGY.md that has been understood. */
export interface Strategy {
  /** The titles of its sections, for the reminder. */
  sections: string[];
  rules: Rule[];
}

export type Rule = { line: number } & (
  | { key: "blocked_operations" | "confirm_operations"; patterns: string[] }
  | { key: "read_only"; on: boolean }
  | { key: LimitKey; limit: number }
  // The target is `tool.argument.path`, as written.
  | { key: "max" | "daily_total"; target: string; limit: number }
);

export type LimitKey =
  | "max_writes_per_hour"
  | "max_daily_budget_per_campaign"
  | "max_daily_budget_increase_pct"
  | "max_lifetime_budget_per_campaign";

export interface StrategyProblem {
  line: number;
  /** A sentence that names the cause and, where there is one, the likely fix. */
  message: string;
}

/** Reading and checking stop here: nobody fixes more in one go, and each suggestion costs a search. */
export const MOST_PROBLEMS = 50;
