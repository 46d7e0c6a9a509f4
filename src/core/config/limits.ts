import { DAY, HOUR, MINUTE, SECOND } from "../../lib/time.ts";

export interface Limits {
  /** The size of a request to us. */
  requestBytes: number;
  /** How deep a request's JSON may nest. */
  nesting: number;
  /** The size of an upstream's reply, after decompression. */
  replyBytes: number;
  /** The text of one result. */
  resultBytes: number;
  /** One REST call, retries included. A connector's `timeoutMs` replaces it. */
  restTimeoutMs: number;
  /** How long a remote tool may stay silent. A connector's `timeoutMs` replaces it. */
  remoteSilenceMs: number;
  /** How long a remote tool may run, however often it reports progress. */
  remoteCeilingMs: number;
  callsPerMinute: number;
  /** From one address. */
  newTenantsPerMinute: number;
  /** From one address. */
  newSessionsPerMinute: number;
  sessionIdleMs: number;
  /** How long a tenant that never made a successful call is kept. */
  unusedTenantMs: number;
  historyDays: number;
  /** Actions kept for a tenant, and as many other attempts again. */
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
  callsPerMinute: 1200,
  newTenantsPerMinute: 300,
  newSessionsPerMinute: 600,
  sessionIdleMs: DAY,
  unusedTenantMs: 7 * DAY,
  historyDays: 90,
  historyEntries: 10_000,
};
