import { type Confirmer, isDone, type Outcome } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { fitsIn } from "../../lib/bytes.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson, type JsonObject, parseJson } from "../../lib/json.ts";
import { DAY } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";

/** One call that a run has made. This is a stored format. */
export interface Step {
  tool: string;
  /** The hash of its arguments. */
  digest: string;
  /** Left out when they are large. */
  args?: JsonObject;
  /** Only a write has one. It makes the step's idempotency key, and changes when the step is to be tried afresh. */
  number?: number;
  /** Absent while it is in flight, when it is to be tried afresh, and when it is too large to keep. */
  outcome?: Outcome;
  /** A write that happened, or may have. */
  wrote?: "surely" | "maybe";
  /** It did not succeed, and the run's code went on to another write knowing that. A replay must tell it the same. */
  wasHandled?: true;
  /** It is one write of which only part happened. Trying it afresh would send that part again. */
  isHalfDone?: true;
  /** Another step was in flight beside it, so its place in the order may differ on a replay. */
  overlapped?: true;
}

/** This is a stored format. */
interface RunMeta {
  confirmedBy?: Confirmer;
  /** The caller has given a new `_idempotency_key`, and no step has ended in doubt since. */
  onPurpose?: Purpose;
}

/** What a new `_idempotency_key` lets past the guard on repeats: every step, or only the next write. */
export type Purpose = boolean | "once";

export type Store = (steps: Step[], onPurpose: Purpose) => Promise<unknown>;

const logs = new RecordSet<RunMeta, Step[]>("run");

/** A row holds at most 2 MB, and sealing adds a third. */
const LARGEST_LOG = 1_400_000;
const LARGEST_ARGUMENTS = 20_000;

/** The steps of a run that writes. It is stored before each write, so that whatever stops the run, it can go on. */
export class RunLog {
  readonly steps: Step[];
  /** Whether the request before this one left a new key unspent, as when it stopped for a confirmation. */
  readonly wasOnPurpose: Purpose;
  readonly #store: Store;
  readonly #isExact: boolean;
  /** The steps of earlier requests that this request's code has not come to yet. */
  readonly #ahead: Set<Step>;
  #writes: number;
  #saving: Promise<unknown> = Promise.resolve();

  /** With `isExact`, the run's code gives the same arguments on every replay, so other arguments mean another step. */
  constructor(steps: Step[], store: Store, { wasOnPurpose = false as Purpose, isExact = false }) {
    this.steps = steps;
    this.wasOnPurpose = wasOnPurpose;
    this.#store = store;
    this.#isExact = isExact;
    this.#ahead = new Set(steps);
    this.#writes = steps.reduce((count, { number = -1 }) => Math.max(count, number + 1), 0);
    for (const step of steps) this.#reopen(step);
  }

  /** `undefined` when the run has a log that no longer opens, so that nobody can tell which steps were sent. */
  static async of(ref: TenantRef, run: string, isResumed: boolean, by?: Confirmer): Promise<RunLog | undefined> {
    const kept = isResumed ? await logs.get(ref, run) : undefined;
    const steps = kept ? await kept.open() : [];
    const store: Store = (all, onPurpose) =>
      logs.put(ref, run, { meta: { confirmedBy: by, onPurpose }, secret: fitted(all), expiresAt: Date.now() + DAY });
    return steps && new RunLog(steps, store, { wasOnPurpose: kept?.meta.onPurpose });
  }

  /** The step that this call of the run's code is: one from an earlier request, or else a new one. */
  async stepFor(tool: string, args: JsonObject, isWrite: boolean): Promise<Step> {
    const text = canonicalJson(args);
    const digest = await sha256(text);
    const known = this.#earlier(tool, digest);
    if (known) {
      this.#ahead.delete(known);
      return known;
    }
    if (isWrite) await this.#requireCaughtUp();
    // The run's code may go on to change the object that it passed.
    const kept = !this.#isExact && fitsIn(text, LARGEST_ARGUMENTS) ? parseJson(text) : undefined;
    const step = { tool, digest, args: kept as JsonObject | undefined, number: isWrite ? this.#writes++ : undefined };
    this.steps.push(step);
    return step;
  }

  /** Stores the log as it stands. Writes that run side by side take turns, so that the last to be stored is the fullest. */
  async save(onPurpose: Purpose): Promise<void> {
    const store = (): Promise<unknown> => this.#store(this.steps, onPurpose);
    this.#saving = this.#saving.then(store, store);
    await this.#saving;
  }

  /** A step that stopped the run is tried afresh, under a new key, and so meets the guard on repeats like any write. */
  #reopen(step: Step): void {
    if (!step.outcome || isFinal(step)) return;
    step.outcome = undefined;
    if (step.number !== undefined) step.number = this.#writes++;
  }

  #earlier(tool: string, digest: string): Step | undefined {
    const same = this.#ahead.values().find((step) => step.tool === tool && step.digest === digest);
    if (same || this.#isExact) return same;
    // Arguments may hold the time or a random id. Where the run takes one step at a time, the order still tells.
    const [next] = this.#ahead;
    return next?.tool === tool && !next.overlapped ? next : undefined;
  }

  /** A new write, while one that was sent has not been come to, may be that same write in other words. */
  async #requireCaughtUp(): Promise<void> {
    const missed = (): Step | undefined => this.#ahead.values().find(({ wrote }) => wrote !== undefined);
    // Branches that run side by side replay without waiting for anything, so a turn of the event loop lets them finish.
    for (let left = Infinity; missed() && this.#ahead.size < left; ) {
      left = this.#ahead.size;
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
    const step = missed();
    if (!step) return;
    throw new Refusal(
      "conflict",
      `The tool did not repeat its earlier step ${step.tool}, so it cannot go on safely. Make the remaining calls one by one.`,
    );
  }
}

/** Whether every replay will give this step the outcome that it has. */
export function isFinal({ outcome, isHalfDone, wasHandled }: Step): boolean {
  return (
    outcome !== undefined && (isDone(outcome) || Boolean(isHalfDone || (wasHandled && !waitsForConfirmation(outcome))))
  );
}

export function waitsForConfirmation(outcome: Outcome): boolean {
  return outcome.status === "input_required" || ("code" in outcome && outcome.code === "confirmation_required");
}

/** The largest results give way. A read is then made again, and a write gets its result from the ledger by its key. */
function fitted(steps: Step[]): Step[] {
  if (fitsIn(JSON.stringify(steps), LARGEST_LOG)) return steps;
  const share = LARGEST_LOG / steps.length;
  const fits = (step: Step): boolean => fitsIn(JSON.stringify(step), share);
  return steps.map(
    (step) => [step, { ...step, outcome: undefined }].find(fits) ?? { ...step, outcome: undefined, args: undefined },
  );
}
