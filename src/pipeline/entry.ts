import type { Effect } from "../core/config/types.ts";
import { errorText } from "../core/error-text.ts";
import { isFailed, type Outcome } from "../core/outcome.ts";
import type { Role } from "../core/scope.ts";
import { type Json, parseJson } from "../lib/json.ts";
import { cutJson } from "../lib/results/cut.ts";
import { clip } from "../lib/text.ts";
import type { CallRequest, ReadyCall, Via } from "./types.ts";

const ARGUMENT_BYTES = 4000;
const MESSAGE_LENGTH = 500;

/** What the history says of one attempt. This is a stored format. */
export interface Entry {
  connector: string;
  effect: Effect;
  via: Via;
  role: Role;
  request_id: string;
  request?: string;
  arguments?: Json;
  upstream_status?: number;
  /** A refusal's. */
  code?: string;
  error?: string;
  /** It was not sent, because it repeated an earlier call. */
  repeat?: true;
}

export function entryOf(
  call: CallRequest & Pick<ReadyCall, "redaction"> & Partial<ReadyCall>,
  outcome?: Outcome,
): string {
  const { scope, tool, redaction } = call;
  // An undo's arguments are captured state, which is stored only sealed.
  const { text, cut } = cutJson(
    call.undoes === undefined ? redaction.arguments() : { action: call.undoes },
    ARGUMENT_BYTES,
  );
  const entry: Entry & { arguments_cut?: true } = {
    connector: tool.connector.id,
    effect: tool.effect,
    via: call.via,
    role: scope.caller.role,
    request_id: scope.requestId,
    request: call.prepared && clip(redaction.scrub(call.prepared.summary), MESSAGE_LENGTH),
    arguments: parseJson(text),
    arguments_cut: cut === undefined ? undefined : true,
    ...(outcome && describe(outcome)),
  };
  return JSON.stringify(entry);
}

function describe(outcome: Outcome): Partial<Entry> {
  // A preview's later lines hold its token.
  if (outcome.status === "refused")
    return { code: outcome.code, error: clip(outcome.message.split("\n")[0] ?? "", MESSAGE_LENGTH) };
  const error = isFailed(outcome) ? clip(errorText(outcome), MESSAGE_LENGTH) : undefined;
  return { upstream_status: outcome.httpStatus, error, repeat: outcome.repeat };
}
