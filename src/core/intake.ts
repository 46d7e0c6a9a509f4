// A reply takes about ten times its size while it is parsed and redacted, and an isolate has 128 MB for all of its
// requests. So a call waits for room before it reads much. Until then the bytes stay with the upstream.

import type { BodyRoom } from "../lib/body.ts";
import { type Held, type Holder, SharedRoom } from "../lib/shared-room.ts";
import { MINUTE } from "../lib/time.ts";
import type { Scope } from "./scope.ts";

const MB = 1_000_000;
/** Nearly every reply is smaller than this, and waits for nothing. */
const SMALL = MB / 8;

/** There are two rooms so that a reply of unknown length need not claim the most that it could be until it has grown. */
const ROOMS = [
  { upTo: MB, room: new SharedRoom({ total: 8 * MB, each: 4 * MB, lifeMs: MINUTE }) },
  { upTo: Number.POSITIVE_INFINITY, room: new SharedRoom({ total: 20 * MB, each: 10 * MB, lifeMs: MINUTE }) },
] as const;

/** The room that one call has for its upstream's replies. */
export class Intake {
  readonly #holder: Holder;
  #held: Held | undefined;
  #allowed = SMALL;
  /** The bytes of the call's earlier replies, such as the pages of a list. */
  #earlier = 0;
  /** Whether the call has had to wait for room, in which case a timeout is not the upstream's fault. */
  hasWaited = false;

  constructor({ caller, waitUntil }: Pick<Scope, "caller" | "waitUntil">) {
    this.#holder = { owner: caller.tenant, waitUntil };
  }

  /** The room for one reply. Waiting for it rejects once `givesUp` says so. */
  forReply(givesUp: () => boolean): BodyRoom {
    const before = this.#earlier;
    return (bytes, isAll) => {
      this.#earlier = before + bytes;
      return this.#earlier <= this.#allowed ? undefined : this.#reach(this.#earlier, isAll && before === 0, givesUp);
    };
  }

  release(): void {
    this.#held?.release();
  }

  async #reach(bytes: number, isAll: boolean, givesUp: () => boolean): Promise<void> {
    const [medium, large] = ROOMS;
    const { upTo, room } = bytes <= medium.upTo ? medium : large;
    // Two calls that each held a part of the large room while they waited for more of it could wait for ever.
    if (this.#allowed > medium.upTo || room === medium.room) this.release();
    const allowed = isAll ? bytes : upTo;
    const held = await room.hold(this.#holder, allowed, () => {
      this.hasWaited = true;
      return givesUp();
    });
    this.release();
    if (!held) throw new Error("There was no room for the reply.");
    [this.#held, this.#allowed] = [held, allowed];
  }
}
