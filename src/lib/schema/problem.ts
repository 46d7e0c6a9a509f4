import type { Json } from "../json.ts";

/** One thing wrong with a value. Its message never quotes the value, which may be a secret. */
export interface Problem {
  /** From the value that was checked to the part at fault. */
  path: (string | number)[];
  message: string;
  /** The types that are allowed, when the problem is a wrong type. */
  types?: string[];
  /** The values that are allowed, when the schema lists them. */
  choices?: Json[];
  /** The schema that the model needs to see, and how many keys above the fault it applies. */
  context?: { schema: Json; above: number };
}

export const MOST_PROBLEMS = 6;
/** The message for a value that fits a `not`. */
export const EXCLUDED = "has an excluded form";
const LONGEST_KEY = 64;

export function fault(message: string, ...path: string[]): Problem {
  return { path, message };
}

export function withContext(problems: Problem[], schema: Json): Problem[] {
  return problems.map((problem) => ({ context: { schema, above: problem.path.length }, ...problem }));
}

/** Writes a path as `body.items[0].id`. A very long key is not shown, because it may be a misplaced secret value. */
export function formatPath(path: Problem["path"]): string {
  const keys = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key.length > LONGEST_KEY ? "…" : key}`));
  return keys.join("").replace(/^\./, "") || "The arguments";
}
