import type { Confirmer } from "../../core/outcome.ts";
import type { RecordRef } from "../../state/tenant/ledger.ts";
import type { Claim } from "../../state/tenant/quotas.ts";
import type { Earlier, Identity, Resumption } from "../../state/tenant/repeats.ts";
import type { Snapshot, TenantNow } from "../../state/tenant/tenant.ts";
import type { Cited } from "../../strategy/judge.ts";
import type { InForce } from "../../strategy/types.ts";
import type { Call, CallRequest, Ended } from "../types.ts";

/** Throws a `Refusal` to stop the call. */
export type CallerGuard = (request: CallRequest, tenant: Pick<Snapshot, "suspended">) => void;

export interface RequestGuard {
  /** Throws a `Refusal` to stop the call. Otherwise it may add terms, or answer the call itself. */
  check(judged: Case, terms: Terms): Verdict | Promise<Verdict>;
  /** Whether `check` would ask something of the client or the upstream, which is never done on a snapshot's word. */
  asks?(judged: Case): boolean;
}

export type Verdict = Terms | Ended | Held | Stale | undefined;

/** The call has to be judged again, by the tenant as it is now. */
export type Stale = "stale";

/** A call, and what is known of its tenant. */
export interface Case {
  call: Call;
  /** Only a write has one. */
  identity?: Identity;
  tenant: TenantNow;
  strategies: InForce[];
  /** What the rules that are enforced say, and what the watched ones do. */
  rulings: Cited[];
  watched: Cited[];
  isOnSnapshot?: boolean;
}

/** What the guards let a call through on. Admission takes all of it in one transaction. */
export interface Terms {
  /** The intent that this call carries on, which was admitted earlier. */
  resumes?: Resumption;
  claim?: Claim;
  /** Whoever the operator's guards want to agree. */
  wanted?: Confirmer[];
  confirmedBy?: Confirmer;
  /** The confirmation or approval to use up. */
  spend?: RecordRef;
}

/** The call is not sent, because of an earlier one. */
export interface Held {
  earlier: Earlier;
}
