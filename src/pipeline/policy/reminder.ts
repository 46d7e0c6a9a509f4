import { logFault } from "../../core/log.ts";
import type { Deployment } from "../../core/scope.ts";
import { clip } from "../../lib/text.ts";
import type { InForce } from "../../strategy/types.ts";

const MOST_TITLES = 20;

/** Reminds the model of the strategy's sections by title only, since their text would cost tokens on every write. */
export function reminder(deployment: Deployment, requestId: string, strategies: InForce[]): string | undefined {
  try {
    const titles = [...new Set(strategies.flatMap(({ sections }) => sections))];
    if (deployment.config.reminder === false || titles.length === 0) return undefined;
    const listed = titles.slice(0, MOST_TITLES).map((title) => clip(title, 60));
    const more = titles.length > MOST_TITLES ? ` and ${titles.length - MOST_TITLES} more` : "";
    return `Strategy reminder: check this change against ${listed.join(", ")}${more}. If it conflicts, stop and ask the user.`;
  } catch (error) {
    logFault("reminder", error, requestId);
    return undefined;
  }
}
