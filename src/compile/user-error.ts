/** A fault in what the operator gave us. Its message says it all, so it is shown without a stack. */
export class UserError extends Error {
  override readonly name = "UserError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** `a, b, c and 4 more`, so that one message stays readable however much is wrong. */
export function someOf(entries: Iterable<string>, most = 5): string {
  const all = [...new Set(entries)];
  return all.slice(0, most).join(", ") + (all.length > most ? ` and ${all.length - most} more` : "");
}
