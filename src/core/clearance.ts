import type { Intake } from "./intake.ts";
import type { Confirmer } from "./outcome.ts";
import type { Round } from "./scope.ts";

/** What a connector needs from the pipeline in order to send. */
export interface Cleared {
  signal?: AbortSignal;
  /** A write's id in the history. */
  intent?: string;
  /** How many times that intent has been taken up again. */
  resumptions?: number;
  /** The same for every round of the intent, for the connector's `idempotencyHeader`. */
  idempotencyKey?: string;
  confirmedBy?: Confirmer;
  /** An earlier request began this intent. With `onPurpose`, the caller has since given a new `_idempotency_key`. */
  resumed?: { onPurpose: boolean };
  /** The client's answers to the upstream's input requests. */
  round?: Round;
  /** Where the upstream's replies wait for room. */
  intake: Intake;
  /** Masks the call's secrets in a line that is relayed beside the reply. */
  redact(text: string): string;
}

/**
 * Proof that a call has passed the guards, good for one send. Its private field keeps a look-alike from compiling or
 * running, and a test holds that only `pipeline/send.ts` makes one.
 */
export class Clearance {
  #cleared: Cleared | undefined;

  constructor(cleared: Cleared) {
    this.#cleared = cleared;
  }

  spend(): Cleared {
    const cleared = this.#cleared;
    if (!cleared) throw new Error("This clearance has been spent.");
    this.#cleared = undefined;
    return cleared;
  }
}
