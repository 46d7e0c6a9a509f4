import { Refusal } from "../../core/refusal.ts";

/** How many credentials one tenant's vault holds, counting both keys and sign-ins. */
export const MOST_CREDENTIALS = 200;

export function vaultIsFull(): Refusal {
  return new Refusal("conflict", `The vault holds its limit of ${MOST_CREDENTIALS} credentials. Remove one first.`);
}
