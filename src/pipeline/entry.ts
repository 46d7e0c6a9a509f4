import { type Actor, actorOf } from "../core/actor.ts";
import type { Effect } from "../core/config/types.ts";
import { errorText } from "../core/error-text.ts";
import { isFailed, type Outcome } from "../core/outcome.ts";
import type { Role } from "../core/scope.ts";
import { onlyReads } from "../core/writes/statement.ts";
import { type Json, parseJson } from "../lib/json.ts";
import { cutJson } from "../lib/results/cut.ts";
import { clip } from "../lib/text.ts";
import type { Call, CallRequest, Via } from "./types.ts";

const ARGUMENT_BYTES = 4000;
const MESSAGE_LENGTH = 500;

/** A call as far as it got. One that was refused early has no controls and no prepared request. */
export type Described = CallRequest &
  Pick<Call, "redaction"> &
  Partial<Pick<Call, "controls" | "prepared" | "judged" | "watched" | "dropped" | "intake">>;

/** The part of an attempt's entry that is stored as JSON. This is a stored format. */
export interface StoredEntry {
  connector: string;
  effect: Effect;
  via: Via;
  role: Role;
  /** Who acted. Entries from before this was recorded have none. */
  by?: Actor;
  /** The id of the run that it is a step of. */
  run?: string;
  /** The watched rules that would have stopped it. */
  watched?: string[];
  request_id: string;
  request?: string;
  arguments?: Json;
  arguments_cut?: true;
  upstream_status?: number;
  /** A refusal's. */
  code?: string;
  error?: string;
  /** The id of the request that a refusal put before the owner. */
  approval?: string;
  /** Why no undo was captured, for a tool that usually has one. */
  no_reversal?: string;
  /** It was not sent, because it repeated an earlier call. */
  repeat?: true;
  /** Its outcome was unknown, until the owner or a later read told what it was. */
  settled_by?: "owner" | "read";
  /** It looks as if it only reads, so it reverses no other write. The history does not show this. */
  only_reads?: true;
}

export function storedEntry(call: Described, outcome?: Outcome, noReversal?: string): string {
  const { scope, tool, redaction } = call;
  // An undo's arguments are captured state, which is stored only sealed.
  const { text, cut } = cutJson(
    call.undoes === undefined ? redaction.arguments() : { action: call.undoes },
    ARGUMENT_BYTES,
  );
  const entry: StoredEntry = {
    connector: tool.connector.id,
    effect: tool.effect,
    via: call.via,
    role: scope.caller.role,
    by: actorOf(scope.caller),
    run: call.step?.run,
    watched: call.watched?.size ? [...call.watched] : undefined,
    request_id: scope.requestId,
    request: call.prepared && clip(redaction.scrub(call.prepared.summary), MESSAGE_LENGTH),
    arguments: parseJson(text),
    arguments_cut: cut === undefined ? undefined : true,
    no_reversal: noReversal,
    only_reads: (call.judged && onlyReads(tool, call.judged)) || undefined,
    ...(outcome && describe(outcome)),
  };
  return JSON.stringify(entry);
}

/** The id of the key or grant that made an attempt. */
export function keyOf({ entry }: { entry: string }): string | undefined {
  return (JSON.parse(entry) as StoredEntry).by?.key;
}

function describe(outcome: Outcome): Partial<StoredEntry> {
  const error = reasonOf(outcome);
  if (outcome.status === "refused") return { code: outcome.code, error, approval: outcome.approval };
  const approval = isFailed(outcome) ? outcome.approval : undefined;
  return { upstream_status: outcome.httpStatus, error, repeat: outcome.repeat, approval };
}

/** Why a call did not succeed, for the history and the log. A refusal's later lines hold its preview and its token. */
export function reasonOf(outcome: Outcome): string | undefined {
  const reason =
    outcome.status === "refused"
      ? outcome.message
      : isFailed(outcome)
        ? (outcome.summary ?? errorText(outcome))
        : undefined;
  const isRefusal = "code" in outcome && outcome.code !== undefined;
  return reason && clip(isRefusal ? (reason.split("\n")[0] ?? "") : reason, MESSAGE_LENGTH);
}
