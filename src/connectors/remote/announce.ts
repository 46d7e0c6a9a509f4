import { SECOND } from "../../lib/time.ts";
import { publish, subscribe } from "../../state/events.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";

/** How long to wait for the GET stream to acknowledge. A client need not have one open, and then nothing answers. */
const HEARD_WITHIN = SECOND / 10;
/** The longest that a client's request waits for the servers to start listening. */
export const READY_WITHIN = 2 * SECOND;

/**
 * Tells an older client's GET stream, which another request holds, that it has something new to listen to. This waits
 * until it is listening, so that the client misses nothing that its next request causes.
 */
export async function announceToStream(ref: TenantRef, session: string | undefined): Promise<void> {
  if (session === undefined) return;
  const { promise: ready, resolve } = Promise.withResolvers<void>();
  let isHeard = false;
  const stop = await subscribe(
    ref,
    (event) => {
      if (event.kind !== "upstream_changed" || event.session !== session) return;
      isHeard ||= event.stage !== undefined;
      if (event.stage === "ready") resolve();
    },
    resolve,
  );
  await publish(ref, { kind: "upstream_changed", session });
  const timers = [setTimeout(() => isHeard || resolve(), HEARD_WITHIN), setTimeout(resolve, READY_WITHIN)];
  await ready;
  for (const timer of timers) clearTimeout(timer);
  stop();
}
