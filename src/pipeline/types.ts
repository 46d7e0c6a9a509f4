import type { Actor, Approver } from "../core/actor.ts";
import type { Prepared, Tool } from "../core/connector.ts";
import type { Intake } from "../core/intake.ts";
import type { Confirmer, Done, Outcome } from "../core/outcome.ts";
import type { Scope } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import type { ShownWrite } from "../state/confirmations.ts";
import type { Mark } from "../state/tenant/in-flight.ts";
import type { Intent } from "../state/tenant/ledger.ts";
import type { Case, Terms } from "./guards/guard.ts";
import type { CallRedaction } from "./redaction.ts";
import type { Shares } from "./runs/shares.ts";

/**
 * How a call arrived. The history stores these words. `lookup` is a read that a guard or a connector's hook makes on
 * a call's behalf, and `task` answers or cancels a background task. A `step` is made by a connector's code, and
 * `script` is a step that the model's own code makes.
 */
export const VIAS = ["direct", "lean", "undo", "step", "lookup", "task", "script"] as const;

export type Via = (typeof VIAS)[number];

/** Whether the model itself made the call, and so reads its result. */
export function isModelsOwn({ via }: { via: Via }): boolean {
  return via === "direct" || via === "lean";
}

/** Whether the model chose the tool and wrote the arguments, itself or in a script. */
export function isModelsChoice(call: { via: Via }): boolean {
  return isModelsOwn(call) || call.via === "script";
}

/** What is asked of the pipeline. */
export interface CallRequest {
  scope: Scope;
  tool: Tool;
  arguments: JsonObject;
  via: Via;
  /** Who has already confirmed it: a person in the console, or whoever confirmed the call that this is part of. */
  confirmedBy?: Confirmer;
  /** The consent of the call that this is part of. */
  consent?: Consent;
  /** The action that it reverses. */
  undoes?: string;
  /** That action was another key's, and the caller is no owner. */
  undoesOthers?: boolean;
  /** The undo was asked for by the owner or the operator in person, on a page or through their API, and by no model. */
  isOwnersUndo?: boolean;
  /** For an undo: the arguments as they may be shown. What differs from these is a secret that the caller has not seen. */
  shownArguments?: JsonObject;
  /** For an undo: the ledger before its record was read. It is not admitted if a write may have changed the record. */
  readAt?: Mark;
  /** Checks a write that the upstream has accepted, before its outcome is recorded. */
  verify?(outcome: Done): Promise<Outcome>;
  /** For a write that is a step of a run. */
  step?: StepIdentity;
  /** In place of the tool's own request, one that changes what its task does. */
  steers?: TaskRequest;
  /** Stop at the confirmation, whether or not one is needed. */
  previewOnly?: boolean;
  /** With `previewOnly`, for a plan: gives the outcome in place of the usual preview, from what the guards found. */
  foresee?(judged: Case, terms: Terms, need: Need | undefined): Promise<Outcome>;
  /**
   * For a write of a script whose plan was agreed to: who agreed, and the digest of the planned request, if there is one.
   * `true` stands for a request that had to wait for the ids that earlier writes gave.
   */
  underPlan?: { by: Confirmer; digest?: string | true };
}

/** Who has to agree to a call. */
export interface Need {
  by: Confirmer;
  /** A sentence that names the rule, where the tool's name alone does not explain it. */
  because?: string;
}

/** What our own tools may add to a prepared call. */
export interface OurPrepared extends Prepared {
  /** The writes that it would make, which must be agreed to together before it begins. */
  planned?: { by: Confirmer; writes(): Promise<ShownWrite[]> };
  script?: Script;
}

/** The part of a script that comes before its admission. */
export interface Script {
  isPlan: boolean;
  /** Runs it up to its first write, and says whether it ended before that. `send` then gives that outcome. */
  endsWithoutWriting(judged: Case, terms: Terms): Promise<boolean>;
  /** What the admission is to keep of the plan that it runs under, if any. */
  agreedPlan(approvedBy: Approver | undefined): Intent["plan"];
}

/** What the caller has agreed to, shared by a call and every call that is made on its behalf. */
export interface Consent {
  /** The `_confirm` token, or the one behind a question that the client has answered. */
  token?: string;
  /** Whether one of the calls has been let through by that token. */
  isUsed: boolean;
  /** The digests of the reads confirmed so far. The next token covers them too, since a caller holds only one. */
  reads: Set<string>;
  /** The owner whose approval let one of the calls through. */
  approver?: Actor;
}

export interface StepIdentity {
  run: string;
  /** The tools of its run and of any run around that, since freezing one of those stops their steps. */
  within: string[];
  /** Stands in for an `_idempotency_key`, so that a step which is replayed gets its first result. */
  key: string;
  /** The run's caller gave a new `_idempotency_key`. Without one, a step is held back like any other repeat. */
  onPurpose: boolean;
  repeatable: boolean;
  /** An earlier request may have sent it. */
  mayBeSent: boolean;
  /** What its run has reserved of each total. */
  shares?: Shares;
}

interface TaskRequest {
  prepared: Prepared;
  /** It lets the task go on with the arguments that it was started with. A cancellation does not. */
  actsOnArguments: boolean;
  /** Who confirmed the call that started the task. */
  startedBy?: Confirmer;
}

/** Our own arguments, which are never sent. */
export interface Controls {
  select?: string;
  confirm?: string;
  idempotencyKey?: string;
}

/** Sends another call through the whole pipeline. */
export type Reenter = (request: CallRequest) => Promise<Outcome>;

/** A request whose controls have been taken out. A connector's code makes its own calls on behalf of one. */
export interface OpenedRequest extends CallRequest {
  controls: Controls;
  consent: Consent;
  reenter: Reenter;
  /** For a run: what it has reserved of each total, on which its steps draw. */
  shares?: Shares;
  startedAt: number;
}

/** A call whose request is worked out, and will not change. */
export interface Call extends OpenedRequest {
  /** The tool's own arguments as they came, or as they came for the first page. */
  given: JsonObject;
  /** The canonical arguments, as the connector got them. */
  args: JsonObject;
  /** The same as the upstream will understand them. Guards and hooks judge these. */
  judged: JsonObject;
  /** The valid arguments before they were respelt, where that changed anything. */
  asGiven?: JsonObject;
  /** Fields that the arguments give twice, under two spellings. */
  doubled: string[];
  /** Fields that were given as null, cannot be null, and so are not sent. */
  dropped?: string[];
  prepared: OurPrepared;
  redaction: CallRedaction;
  /** It is held until the call ends, since the reply is in memory for that long. */
  intake: Intake;
  /** The watched rules that would have stopped it. The guards and the admission add to this. */
  watched: Set<string>;
}

/** How a call ended, with what the log and the history need to say so. */
export interface Ended {
  outcome: Outcome;
  /** Time spent waiting for the upstream. */
  upstreamMs?: number;
  /** It was admitted, and so has its entry in the history already. */
  isRecorded?: boolean;
  approvedBy?: Approver;
}
