import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DEFAULT_LIMITS } from "../../core/config/limits.ts";
import { allowsPackage, programOf } from "../../core/config/local.ts";
import type { Config } from "../../core/config/types.ts";
import { HOUR, MINUTE } from "../../lib/time.ts";
import { inheritedEnvironment, secretsWithinReach } from "./environment.ts";
import type { Launch } from "./keeper.ts";
import { InstalledPackage, type Wanted } from "./npm-package.ts";
import { Output, type OutputOptions, secretNamesOf } from "./output.ts";
import { Program, Unavailable } from "./program.ts";

/** Whose copy of which server a request is for. */
export interface Claim {
  tenant: string;
  connector: string;
  isVouched: boolean;
  /** A package's variables from the vault. */
  variables: Record<string, string>;
}

export interface PoolSettings {
  config: Config;
  /** What a program's `cwd` is relative to. */
  baseDir: string;
  /** Whether a program that nobody has used for an hour is ended. */
  endsIdle?: boolean;
}

interface Place extends Pick<Claim, "connector" | "isVouched"> {
  usedAt: number;
  program?: Program;
  package?: InstalledPackage;
  /** The package's, once it is installed. */
  launch?: Launch;
}

/** The most copies of one server, and the most packages in all. Under `dev`, anyone can invent a key and so a tenant. */
const MOST_COPIES = 16;
const IDLE = HOUR;

/** Every program and package of every tenant. */
export class Pool {
  /** The folder under which packages are installed. It is known only once the Worker has claimed its state. */
  packagesDir: string | undefined;
  #settings: PoolSettings = { config: { connectors: [] }, baseDir: "." };
  #secrets: string[] = [];
  readonly #places = new Map<string, Place>();
  readonly #leaving = new Set<Promise<unknown>>();
  readonly #sweeper = setInterval(() => this.#endIdle(), MINUTE);

  get secrets(): string[] {
    return this.#secrets;
  }

  /** Takes a new config, and ends whatever that no longer has or allows. Any other program goes on running. */
  configure(settings: PoolSettings): void {
    this.#settings = settings;
    // A program that is still running may still hold a secret of an earlier config.
    this.#secrets = [...new Set([...this.#secrets, ...secretsWithinReach(settings.config)])];
    for (const [key, place] of this.#places) {
      const stands = place.package
        ? allowsPackage(settings.config, place.package.wanted)
        : isDeepStrictEqual(place.program?.settings.launch, this.#configured(place.connector));
      if (!stands) void this.#vacate(key);
    }
  }

  /** The tenant's program if it has one, whether or not that is running. */
  existing(claim: Claim): Program | undefined {
    return this.#places.get(keyOf(claim))?.program;
  }

  /** The tenant's program, or `undefined` for a package that is not installed. Throws `Unavailable` if there is no room. */
  async programFor(claim: Claim): Promise<Program | undefined> {
    const configured = this.#configured(claim.connector);
    const place = this.#places.get(keyOf(claim)) ?? (configured && this.#admit(claim, false));
    const base = configured ?? place?.launch;
    if (!place || !base) return undefined;
    place.usedAt = Date.now();
    const launch = configured ?? { ...base, env: { ...base.env, ...claim.variables } };
    const earlier = place.program;
    if (earlier && isDeepStrictEqual(earlier.settings.launch, launch)) return earlier;
    // A program reads its variables as it starts, so a change in the vault takes a new one.
    const longestLine = this.#settings.config.limits?.replyBytes ?? DEFAULT_LIMITS.replyBytes;
    const program = new Program({ ...this.#outputOptions(claim), launch, longestLine });
    place.program = program;
    if (earlier) await this.#leave(earlier.stop());
    return program;
  }

  /** Whether the tenant has this very package, fully installed. */
  has(claim: Claim, wanted: Wanted): boolean {
    const place = this.#places.get(keyOf(claim));
    return place?.launch !== undefined && isDeepStrictEqual(place.package?.wanted, wanted);
  }

  /** Installs a package for the tenant, or waits for that if it has begun. A failure throws `Unavailable`, and leaves nothing. */
  async install(claim: Claim, wanted: Wanted): Promise<void> {
    const { config } = this.#settings;
    // The Worker has checked this too. It is checked again here, where the install happens.
    if (!allowsPackage(config, wanted)) throw new Unavailable("The operator does not allow this package.");
    if (this.packagesDir === undefined) throw new Unavailable("toolweir is still starting.");
    const key = keyOf(claim);
    if (!isDeepStrictEqual(this.#places.get(key)?.package?.wanted, wanted)) void this.#vacate(key);
    const place = this.#places.get(key) ?? this.#admit(claim, true);
    place.usedAt = Date.now();
    try {
      const output = new Output(this.#outputOptions(claim));
      place.package ??= new InstalledPackage(wanted, this.packagesDir, inheritedEnvironment(config), output);
      place.launch = await place.package.installed;
    } catch (error) {
      if (this.#places.get(key) === place) await this.#vacate(key);
      throw error;
    }
  }

  /** Ends the tenant's copy of a package, and removes its files. */
  async uninstall(claim: Claim): Promise<void> {
    if (this.#places.get(keyOf(claim))?.package) await this.#vacate(keyOf(claim));
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    this.configure({ config: { connectors: [] }, baseDir: "." });
    await Promise.all(this.#leaving);
  }

  #configured(id: string): Launch | undefined {
    const { config, baseDir } = this.#settings;
    const program = programOf(config.connectors.find((each) => each.id === id) ?? {});
    if (!program) return undefined;
    const { command, args = [], env, cwd = "." } = program;
    return { command, args, env: { ...inheritedEnvironment(config), ...env }, cwd: resolve(baseDir, cwd) };
  }

  #outputOptions({ tenant, connector, variables }: Claim): OutputOptions {
    const { redact } = this.#settings.config.connectors.find(({ id }) => id === connector) ?? {};
    const secrets = [...this.#secrets, ...Object.values(variables)];
    return { source: { tenant, connector }, names: secretNamesOf(redact), secrets };
  }

  /** Makes room by ending the idle copy that was used longest ago. A stranger never displaces a tenant that is vouched for. */
  #admit(claim: Claim, isPackage: boolean): Place {
    const { connector, isVouched } = claim;
    const rivals = [...this.#places].filter(([, place]) => (isPackage ? place.package : place.connector === connector));
    if (rivals.length >= MOST_COPIES) {
      const [oldest] = rivals
        .filter(([, place]) => !isBusy(place) && (isVouched || !place.isVouched))
        .sort(([, a], [, b]) => Number(a.isVouched) - Number(b.isVouched) || a.usedAt - b.usedAt);
      if (!oldest)
        throw new Unavailable(`${MOST_COPIES} ${isPackage ? "packages" : "copies"} are in use, which is the limit.`);
      void this.#vacate(oldest[0]);
    }
    const place = { connector, isVouched, usedAt: Date.now() };
    this.#places.set(keyOf(claim), place);
    return place;
  }

  #endIdle(): void {
    for (const [key, place] of this.#places) {
      if (isBusy(place)) place.usedAt = Date.now();
      else if (this.#settings.endsIdle && Date.now() - place.usedAt > IDLE) void this.#vacate(key);
    }
  }

  #vacate(key: string): Promise<unknown> {
    const place = this.#places.get(key);
    this.#places.delete(key);
    return this.#leave(Promise.resolve(place?.program?.stop()).then(() => place?.package?.remove()));
  }

  /** Keeps track of work that `close` must wait for. Files that cannot be removed now are removed at the next start. */
  #leave(work: Promise<unknown>): Promise<unknown> {
    const tracked = work.catch(() => {}).finally(() => this.#leaving.delete(tracked));
    this.#leaving.add(tracked);
    return tracked;
  }
}

function keyOf({ tenant, connector }: Claim): string {
  return `${tenant} ${connector}`;
}

function isBusy(place: Place): boolean {
  return place.program?.isBusy ?? (place.package !== undefined && place.launch === undefined);
}
