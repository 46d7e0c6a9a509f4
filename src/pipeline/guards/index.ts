// Every guard, in the order that it runs. A call passes all of them, whichever way it arrived, before it is admitted.

import { confirmation } from "./confirmation.ts";
import { freeze } from "./freeze.ts";
import type { CallerGuard, RequestGuard } from "./guard.ts";
import { hooks } from "./hooks.ts";
import { lock } from "./lock.ts";
import { masks } from "./masks.ts";
import { rate } from "./rate.ts";
import { repeat } from "./repeat.ts";
import { rules } from "./rules.ts";
import { selectors } from "./selectors.ts";
import { spelling } from "./spelling.ts";
import { staleRules } from "./stale-rules.ts";
import { suspension } from "./suspension.ts";
import { totals } from "./totals.ts";
import { watch } from "./watch.ts";

/** These need no arguments, and run first, so that a caller who may not use a tool learns nothing of it. */
export const CALLER_GUARDS: Record<string, CallerGuard> = {
  /** The operator has not suspended the tenant. */
  suspension,
  /** The tenant has calls left this minute. */
  rate,
  /** The lock does not hold the tool back, this connection has it, and it may write if it is a write. */
  selectors,
};

/** These judge the request exactly as it would be sent. */
export const REQUEST_GUARDS: Record<string, RequestGuard> = {
  /** A write holds no masked value, which would overwrite the secret that it stands for. */
  masks,
  /** It has no field that the API has gained since the operator's lock was written. */
  lock,
  /** The same write has not been sent already. A repeat gets the first result, so no later guard counts it again. */
  repeat,
  /** Nobody has frozen this write, for the tenant or for the whole deployment. */
  freeze,
  /** Every rule still names a tool and an argument that exist. */
  staleRules,
  /** The history will say which watched rules would have stopped it. This refuses nothing. */
  watch,
  /** No rule of the operator's, the tenant's or the key's own refuses it. */
  rules,
  /** No field is given twice under two spellings, which would leave the upstream to choose. */
  spelling,
  /** The operator's own code lets it through. */
  hooks,
  /** It fits in the hour's counts and the day's and month's totals. Admission reserves its share. */
  totals,
  /** Whoever must agree to it has. This is last, so that nobody is asked about a call that would be refused. */
  confirmation,
};
