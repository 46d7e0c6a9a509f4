import { BoundedMap } from "./bounded-map.ts";

/** A part of a room. It is given back by `release`, or by its expiry if the request that held it was cut off. */
export interface Held {
  /** Takes more, and says whether there was room. */
  grow(bytes: number): boolean;
  release(): void;
}

/** A request, and whose it is. */
export interface Holder {
  owner: string;
  waitUntil(work: Promise<unknown>): void;
}

interface RoomSize {
  total: number;
  /** For one owner, so that none can take it all. */
  each: number;
  /** How long a part may be held. */
  lifeMs: number;
}

interface Part {
  owner: string;
  bytes: number;
  expiresAt: number;
}

const POLL_MS = 10;
/** A waiting request that has not polled for this long has been cut off, and must not keep its place in the queue. */
const WAITER_LIFE_MS = 2000;

/** Memory that the requests in an isolate share. Owners take turns, however many requests each has waiting. */
export class SharedRoom {
  readonly #size: RoomSize;
  readonly #held = new Set<Part>();
  readonly #waiting = new Set<Part>();
  /** By owner: the number of its last turn. */
  readonly #lastTurn = new BoundedMap<string, number>(1000);
  #turns = 0;

  constructor(size: RoomSize) {
    this.#size = size;
  }

  /** Waits for room, unless `givesUp` says to stop. It polls, because one request cannot wake another in a Worker. */
  async hold({ owner, waitUntil }: Holder, bytes: number, givesUp: () => boolean): Promise<Held | undefined> {
    const part = { owner, bytes: Math.min(bytes, this.#size.each), expiresAt: 0 };
    for (;;) {
      part.expiresAt = Date.now() + WAITER_LIFE_MS;
      this.#waiting.add(part);
      if (this.#fits(owner, part.bytes) && this.#next() === part) break;
      if (givesUp()) return void this.#waiting.delete(part);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    this.#waiting.delete(part);
    this.#lastTurn.set(owner, ++this.#turns);
    part.expiresAt = Date.now() + this.#size.lifeMs;
    this.#held.add(part);
    // The runtime would end a request whose client has hung up before it could give its part back.
    const released = Promise.withResolvers<void>();
    waitUntil(released.promise);
    return {
      grow: (more) => {
        const fits = this.#fits(owner, more);
        if (fits) part.bytes += more;
        return fits;
      },
      release: () => {
        this.#held.delete(part);
        released.resolve();
      },
    };
  }

  /** The oldest request of the owner whose last turn was longest ago, among owners that are within their share. */
  #next(): Part | undefined {
    const turnOf = ({ owner }: Part): number => this.#lastTurn.get(owner) ?? 0;
    return live(this.#waiting)
      .filter(({ owner, bytes }) => this.#used(owner) + bytes <= this.#size.each)
      .reduce<Part | undefined>((first, part) => (first && turnOf(first) <= turnOf(part) ? first : part), undefined);
  }

  #fits(owner: string, bytes: number): boolean {
    return this.#used() + bytes <= this.#size.total && this.#used(owner) + bytes <= this.#size.each;
  }

  #used(owner?: string): number {
    return live(this.#held).reduce(
      (sum, part) => sum + (owner === undefined || part.owner === owner ? part.bytes : 0),
      0,
    );
  }
}

function live(parts: Set<Part>): Part[] {
  const now = Date.now();
  for (const part of parts) if (part.expiresAt <= now) parts.delete(part);
  return [...parts];
}
