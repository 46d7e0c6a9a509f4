import type { Approver } from "../../core/actor.ts";
import type { Confirmer } from "../../core/outcome.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { Start } from "./sandbox/machine.ts";

// These are stored formats.

/** A write of a plan, by which the same write is known when the script really runs. */
export interface PlannedWrite {
  /** Its place among the writes that the plan showed, from 1. */
  number: number;
  /** The hash of its tool and arguments, as the plan showed them. */
  call: string;
  blanks?: Blank[];
  /** The digest of the request, or `true` where its blanks are all ids. Without one, the rules alone judge it. */
  request?: string | true;
}

/** A text in a planned write's arguments that needs the replies of earlier writes. */
export interface Blank {
  keys: string[];
  /** Each is the length of some plain text, or a field of a reply. The text itself could be a secret. */
  parts: (number | { write: number; field: string })[];
}

export interface Plan {
  writes: PlannedWrite[];
  /** The strictest confirmation that one of them needs. */
  by?: Confirmer;
}

export interface AgreedPlan {
  writes: PlannedWrite[];
  approver: Approver;
  start: Start;
}

/** What the next call of a script takes over from one that sent no write. */
export interface Waiting {
  start: Start;
  plan?: Plan;
  /** The id of the plan's request to the owner. */
  approval?: string;
  agreed?: AgreedPlan;
}

/** By the script's fingerprint. */
export const waitingScripts = new RecordSet<Waiting, ShownWrite[]>("script");
