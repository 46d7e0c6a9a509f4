import { DAY, HOUR, MINUTE, SECOND } from "../../lib/time.ts";

export interface Limits {
  /** The largest request body that a client may send. */
  requestBytes: number;
  /** How deep a request's JSON may nest. */
  nesting: number;
  /** The largest upstream reply that is read, after decompression. */
  replyBytes: number;
  /** The most text in one tool result. A longer one is cut. */
  resultBytes: number;
  /** How long one REST call may take, retries included. A connector's `timeoutMs` replaces it. */
  restTimeoutMs: number;
  /** How long a remote tool may stay silent. A connector's `timeoutMs` replaces it. */
  remoteSilenceMs: number;
  /** How long a remote tool may run, however often it reports progress. */
  remoteCeilingMs: number;
  /** How long after a write an identical one gets its result, and is not sent. */
  repeatWindowMs: number;
  callsPerMinute: number;
  /** How many tenants one IP address may create in a minute. */
  newTenantsPerMinute: number;
  /** How many sessions one IP address may open in a minute. */
  newSessionsPerMinute: number;
  sessionIdleMs: number;
  /** How long a tenant that never made a successful call is kept. */
  unusedTenantMs: number;
  historyDays: number;
  /** How many actions a tenant's history keeps. It keeps as many other attempts, such as refusals, beside them. */
  historyEntries: number;
}

export const DEFAULT_LIMITS: Limits = {
  requestBytes: 4_000_000,
  nesting: 64,
  replyBytes: 10_000_000,
  resultBytes: 60_000,
  restTimeoutMs: 25 * SECOND,
  remoteSilenceMs: 10 * MINUTE,
  remoteCeilingMs: HOUR,
  repeatWindowMs: 30 * SECOND,
  callsPerMinute: 1200,
  newTenantsPerMinute: 300,
  newSessionsPerMinute: 600,
  sessionIdleMs: DAY,
  unusedTenantMs: 7 * DAY,
  historyDays: 90,
  historyEntries: 10_000,
};
