/** A part of a room. It is given back by `release`, or by its expiry if the request that held it was cut off. */
export interface Held {
  /** Takes more, and says whether there was room. */
  grow(bytes: number): boolean;
  release(): void;
}

interface Holding {
  owner: string;
  bytes: number;
  expiresAt: number;
}

/** Memory that the requests in an isolate share, with a limit for each owner so that none can take it all. */
export class SharedRoom {
  readonly #total: number;
  readonly #each: number;
  readonly #holdings = new Set<Holding>();

  constructor(total: number, each: number) {
    this.#total = total;
    this.#each = each;
  }

  /** Waits up to `patienceMs` for room. It polls, because one request cannot wake another in a Worker. */
  async hold(owner: string, bytes: number, lifeMs: number, patienceMs: number): Promise<Held | undefined> {
    for (const giveUpAt = Date.now() + patienceMs; !this.#fits(owner, bytes); ) {
      if (Date.now() >= giveUpAt) return undefined;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    const holding = { owner, bytes, expiresAt: Date.now() + lifeMs };
    this.#holdings.add(holding);
    return {
      grow: (more) => {
        const fits = this.#fits(owner, more);
        if (fits) holding.bytes += more;
        return fits;
      },
      release: () => void this.#holdings.delete(holding),
    };
  }

  #fits(owner: string, bytes: number): boolean {
    let [all, own] = [bytes, bytes];
    for (const holding of this.#holdings) {
      if (holding.expiresAt <= Date.now()) this.#holdings.delete(holding);
      all += holding.bytes;
      if (holding.owner === owner) own += holding.bytes;
    }
    return all <= this.#total && own <= this.#each;
  }
}
