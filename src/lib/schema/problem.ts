import type { Json } from "../json.ts";

/** One thing wrong with a value. Its message never quotes the value, which may be a secret. */
export interface Problem {
  /** From the value that was checked to the part at fault. */
  path: (string | number)[];
  message: string;
  /** Set when the part is of the wrong type: those that would do. */
  types?: string[];
  /** Set when the part is not one of a fixed set: its members. */
  choices?: Json[];
  /** The schema that the model needs to see, and how many keys above the fault it applies. */
  context?: { schema: Json; above: number };
}

export const MOST_PROBLEMS = 6;
const LONGEST_KEY = 64;

export function fault(message: string, ...path: string[]): Problem {
  return { path, message };
}

export function withContext(problems: Problem[], schema: Json): Problem[] {
  return problems.map((problem) => ({ context: { schema, above: problem.path.length }, ...problem }));
}

/** `body.items[0].id`. A key too long to be a name may be a misplaced value, and is not shown. */
export function formatPath(path: Problem["path"]): string {
  const keys = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key.length > LONGEST_KEY ? "…" : key}`));
  return keys.join("").replace(/^\./, "") || "The arguments";
}
