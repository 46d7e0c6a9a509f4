import { InvalidArguments } from "../../core/refusal.ts";
import type { VaultVariable } from "../remote/index.ts";

/**
 * Which of a package's variables some text is for, and its value. The text is `NAME=value`, or the value alone where
 * only one variable can be meant.
 */
export function assignmentIn(id: string, variables: VaultVariable[], text: string): { id: string; value: string } {
  const named = variables.find(({ name }) => text.startsWith(`${name}=`));
  if (named) return { id: named.id, value: text.slice(named.name.length + 1) };
  if (variables.length === 0) throw new InvalidArguments(`${id} takes no variables, so none can be stored.`);
  const required = variables.filter(({ isRequired }) => isRequired);
  const [only, other] = required.length > 0 ? required : variables;
  // A misspelt name must not be stored as the start of another variable's value. Base64 has `=` only at its end.
  if (only && !other && !/^[A-Z][A-Z\d_]*=[^=]/.test(text)) return { id: only.id, value: text };
  const names = variables.map(({ name }) => name).join(", ");
  throw new InvalidArguments(`Give one of the variables of ${id} as NAME=value. It takes ${names}.`);
}
