import type { Outcome } from "../core/outcome.ts";
import type { Snapshot } from "../state/tenant/tenant.ts";
import { checkRules } from "./policy/rules.ts";
import { strategiesOf } from "./policy/strategies.ts";
import { send } from "./send.ts";
import type { ReadyCall } from "./types.ts";

/** A read is judged by the snapshot, and writes nothing. */
export function read(call: ReadyCall, snapshot: Snapshot): Promise<Outcome> {
  checkRules(call, strategiesOf(call.scope, snapshot.strategy));
  return send(call);
}
