import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../../lib/json.ts";
import { MINUTE, SECOND } from "../../lib/time.ts";
import type { Launch } from "./keeper.ts";
import { Output, type OutputOptions } from "./output.ts";
import { type Era, Run } from "./run.ts";

/** Why a request was not given to a program. The message is redacted. */
export class Unavailable extends Error {
  /** Seconds. */
  readonly retryAfter: number;

  constructor(message: string, retryAfterMs: number = SECOND) {
    super(message);
    this.retryAfter = Math.max(1, Math.ceil(retryAfterMs / SECOND));
  }
}

interface ProgramSettings extends OutputOptions {
  launch: Launch;
  longestLine: number;
}

/** The wait before a restart doubles with each failure in a row. A request sits out one that is no longer than `quiet`. */
const BACKOFF = { first: SECOND / 2, quiet: SECOND, longest: 30 * SECOND };
/** A run that lasts this long, or answers a call, ends a row of failures. */
const STEADY = MINUTE;
/** `npx` and `uvx` download a server on its first start. */
const LONGEST_START = 2 * MINUTE;

/** One tenant's copy of a server. It is started when it is needed, and again after it has ended. */
export class Program {
  readonly settings: ProgramSettings;
  #run: Run | undefined;
  #starting: { at: number; run: Promise<Run> } | undefined;
  #firstEra: Era = "modern";
  #failures = 0;
  #lastFailure = { reason: "", at: 0, restartAt: 0 };
  #isStopped = false;

  constructor(settings: ProgramSettings) {
    this.settings = settings;
  }

  /** The run that can take a request now, if there is one. */
  get current(): Run | undefined {
    return this.#run?.greeting && this.#run.process.isAlive ? this.#run : undefined;
  }

  get isBusy(): boolean {
    return this.#starting !== undefined || (this.current?.switchboard.isBusy ?? false);
  }

  /**
   * The current run, started if need be, or else throws `Unavailable`. An older program is told `capabilities` as it
   * starts. A start that outlasts `patienceMs` goes on, for a later request to find. The wait is counted from the
   * beginning of the start, so that a program which hangs does not hold up every list that includes it.
   */
  async running(capabilities: JsonObject, patienceMs: number = 3 * LONGEST_START): Promise<Run> {
    if (this.current) return this.current;
    this.#starting ??= { at: Date.now(), run: this.#start(capabilities).finally(() => (this.#starting = undefined)) };
    const wait = Math.max(0, this.#starting.at + patienceMs - Date.now());
    const run = await Promise.race([this.#starting.run, sleep(wait, undefined)]);
    if (run) return run;
    const slow = "The program is still starting, so try again shortly.";
    throw new Unavailable(this.#run?.output.explain(slow) ?? slow, 5 * SECOND);
  }

  /**
   * Why the program is down, if its last run failed, for a request that will not wait for the next. After the longest
   * backoff that is started in the background, so that a program which has been mended gets its names back.
   */
  failure(capabilities: JsonObject): Unavailable | undefined {
    if (this.current || this.#failures === 0) return undefined;
    const { reason, at, restartAt } = this.#lastFailure;
    if (Date.now() - at > BACKOFF.longest) this.running(capabilities).catch(() => {});
    return new Unavailable(reason, restartAt - Date.now());
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#run?.process.stop();
  }

  async #start(capabilities: JsonObject): Promise<Run> {
    // The last run's end sets the wait, and two runs must never share the program's files.
    await this.#run?.process.ended;
    const { reason, restartAt } = this.#lastFailure;
    if (restartAt - Date.now() > BACKOFF.quiet) throw new Unavailable(reason, restartAt - Date.now());
    await sleep(Math.max(0, restartAt - Date.now()));

    let run = await this.#attempt(capabilities);
    // Some older programs fall over at a request that comes before `initialize`.
    if (!run.greeting && this.#firstEra === "modern" && (await run.process.ended).wasStarted) {
      [this.#firstEra, this.#failures] = ["legacy", this.#failures - 1];
      run = await this.#attempt(capabilities);
    }
    if (run.greeting && run.process.isAlive) return run;
    await run.process.ended;
    throw new Unavailable(this.#lastFailure.reason, this.#lastFailure.restartAt - Date.now());
  }

  async #attempt(capabilities: JsonObject): Promise<Run> {
    if (this.#isStopped) throw new Unavailable("The program was stopped.");
    const { launch, longestLine } = this.settings;
    const run = new Run(launch, new Output(this.settings), longestLine);
    this.#run = run;
    void run.process.ended.then(({ how }) => this.#ended(run, `The program ${how}.`));
    const timer = setTimeout(
      () => run.process.stop(`did not answer within ${LONGEST_START / SECOND} s`),
      LONGEST_START,
    );
    const greeting = await run.greet(this.#firstEra, capabilities);
    clearTimeout(timer);
    if (!greeting && run.process.isAlive) await run.process.stop("did not answer the handshake as an MCP server does");
    return run;
  }

  #ended({ output, switchboard, greeting, startedAt }: Run, sentence: string): void {
    const wasSteady = switchboard.hasAnswered || (greeting && Date.now() - startedAt > STEADY);
    this.#failures = wasSteady ? 1 : this.#failures + 1;
    const wait = Math.min(BACKOFF.first * 2 ** (this.#failures - 1), BACKOFF.longest);
    this.#lastFailure = { reason: output.explain(sentence), at: Date.now(), restartAt: Date.now() + wait };
    switchboard.close(this.#lastFailure.reason);
    if (!this.#isStopped) output.log("upstream_ended", sentence);
  }
}
