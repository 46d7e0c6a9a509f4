import type { Approver } from "../../core/actor.ts";
import type { Confirmer } from "../../core/outcome.ts";
import type { ShownWrite } from "../../state/confirmations.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { Start } from "./sandbox/machine.ts";

// These are stored formats.

/** A write of a plan, by which the same write is known when the script really runs. */
export interface PlannedWrite {
  /** The hash of its tool and arguments, less the `open` places. */
  call: string;
  /** The places in its arguments that another write's reply will fill. */
  open?: string[][];
  /** The digest of the request. Absent where it has open places. */
  request?: string;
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
