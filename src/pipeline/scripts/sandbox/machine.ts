import type { QuickJSHandle } from "quickjs-emscripten-core";
import { FIRST_PAGES, PAGE_BYTES } from "../../../core/engine.ts";
import { Refusal } from "../../../core/refusal.ts";
import type { Scope } from "../../../core/scope.ts";
import { type JsonObject, listOf, objectOf, toText } from "../../../lib/json.ts";
import { type Held, SharedRoom } from "../../../lib/shared-room.ts";
import { MINUTE, SECOND } from "../../../lib/time.ts";
import { BOUNDS, ISOLATE_BYTES, inMegabytes } from "../bounds.ts";
import { DRIVER } from "./driver.ts";
import { type Instance, newInstance } from "./instance.ts";
import { charge, inTurn } from "./turns.ts";

const PATIENCE = 10 * SECOND;
/** A request that the runtime cuts off never gives its memory back, so after this it is taken to have gone. */
const LONGEST_HELD = 3 * MINUTE;
/** Enough work to ask the engine for a stack trace. */
const FOR_A_TRACE = 5_000_000;
/** A model may send its code as it would show it, in a Markdown fence. */
const FENCED = /^(\s*)```\w*(\r?\n.*\n)```\s*$/s;
const BUSY = "Other scripts are using the memory that this one needs.";
const TOO_MUCH_WORK =
  "It did more work than a script may. Look for a loop that never ends, or ask for less data, as with _select. The clock stands still, so a script cannot wait.";

const room = new SharedRoom({
  total: ISOLATE_BYTES,
  each: BOUNDS.memoryBytes + BOUNDS.dataBytes,
  lifeMs: LONGEST_HELD,
});

/** The clock and the seed of the random numbers, which every replay of a script shares. This is a stored format. */
export type Start = { at: number; seed: string };

/** A call that the script has made. Its arguments are JSON text. */
export interface Asked {
  tool: string;
  args: string;
  line?: number;
}

/** Why a script cannot go on. `step` is the number of the step whose error it did not catch. */
export interface Fault {
  error: string;
  line?: number;
  /** The line is that of its last call, which may be some way before the place where it was stopped. */
  isNear?: boolean;
  step?: number;
}

/** What a script has done since it was last given something. `value` is JSON text, and absent when it returned nothing. */
export interface News {
  asked: Asked[];
  end?: { value?: string } | Fault;
  /** The first error that nothing has caught so far, in a promise that it has not awaited. */
  stray?: Fault;
  /** In a plan: it has gone through, or called a method of, a part of a write's reply that could not be foreseen. */
  hasGuessed?: boolean;
  /** All that it has written to `console`. */
  printed?: string;
}

/** One script in its sandbox. Its calls are answered in the order that it made them, so a replay takes the same path. */
export class Machine {
  readonly #tenant: string;
  readonly #held: Held;
  readonly #instance: Instance;
  #driver!: QuickJSHandle;

  private constructor(tenant: string, held: Held, instance: Instance) {
    this.#tenant = tenant;
    this.#held = held;
    this.#instance = instance;
  }

  /** Throws a `Refusal` when the isolate has no room for it. */
  static async open({ caller, deployment, waitUntil }: Scope, start: Start, names: string[]): Promise<Machine> {
    const { engine } = deployment.catalog;
    if (!engine) throw new Refusal("unavailable", "This Worker was built without the script engine.");
    const giveUpAt = Date.now() + PATIENCE;
    const held = await room.hold(
      { owner: caller.tenant, waitUntil },
      FIRST_PAGES * PAGE_BYTES,
      () => Date.now() >= giveUpAt,
    );
    if (!held) throw busy();
    try {
      const machine = new Machine(caller.tenant, held, await newInstance(engine, held));
      machine.#prepare(JSON.stringify({ ...start, names }));
      return machine;
    } catch (error) {
      held.release();
      throw error;
    }
  }

  #prepare(setup: string): void {
    const { context, fuel } = this.#instance;
    fuel.value = BOUNDS.work;
    const make = context.evalCode(DRIVER, "driver").unwrap();
    this.#driver = context.callFunction(make, context.undefined, context.newString(setup)).unwrap();
    this.#instance.trackRejections(context.getProp(this.#driver, "track"));
    fuel.value = BOUNDS.work;
  }

  start(code: string): Promise<News> {
    const { context } = this.#instance;
    // The code begins on the first line, so that the engine's line numbers are the script's.
    const source = `(async function () {${code.replace(FENCED, "$1$2")}\n})`;
    return this.#turn(() => this.#call("start", context.evalCode(source, "script", { type: "global" }).unwrap()));
  }

  /** Answers the oldest call that has no answer, with `{ data }` or `{ error }` as JSON text. */
  answer(text: string): Promise<News> {
    // The run's log keeps each answer too, outside the engine.
    if (!this.#held.grow(text.length)) throw busy();
    const { context, fuel } = this.#instance;
    return this.#turn(() => {
      // None of the script's code can run while the text is parsed, so that work is not held against it.
      const left = fuel.value;
      fuel.value = 2 ** 30;
      const parsed = context.newString(text).consume((handle) => this.#call("parse", handle));
      charge(this.#tenant, 2 ** 30 - fuel.value);
      fuel.value = left;
      parsed.consume((handle) => this.#call("answer", handle));
    });
  }

  close(): void {
    this.#held.release();
  }

  #call(name: string, ...args: QuickJSHandle[]): QuickJSHandle {
    return this.#instance.context.callMethod(this.#driver, name, args).unwrap();
  }

  #text(name: string): string {
    return this.#call(name).consume((handle) => this.#instance.context.getString(handle));
  }

  /** Gives the script something, and runs it until it can only wait. */
  #turn(give: () => void): Promise<News> {
    const { context, fuel } = this.#instance;
    return inTurn(this.#tenant, () => {
      const before = fuel.value;
      let [news, failure]: [News?, unknown?] = [];
      try {
        give();
        context.runtime.executePendingJobs().unwrap();
        news = newsIn(objectOf(JSON.parse(this.#text("collect"))));
      } catch (error) {
        failure = error;
      }
      charge(this.#tenant, before - fuel.value);
      return this.#withinMemory(news ?? { asked: [], end: this.#faultOf(failure) });
    });
  }

  /** A script can catch the error of a failed allocation, and is ended all the same. */
  #withinMemory(news: News): News {
    const { shortage } = this.#instance;
    if (shortage === "shared") throw busy();
    if (!shortage) return news;
    const error = `It needs more than the ${inMegabytes(BOUNDS.memoryBytes)} of memory that a script has.`;
    return { ...news, asked: [], end: { error, line: news.end && "line" in news.end ? news.end.line : undefined } };
  }

  #faultOf(error: unknown): Fault {
    const { name, message, cause } = error as Error;
    const stopped = (why: string): Fault => ({ error: why, line: this.#lastLine(), isNear: true });
    if (this.#instance.fuel.value < 0) return stopped(TOO_MUCH_WORK);
    // The host's own stack has overflowed, in a part of the engine that does not check its depth.
    if (error instanceof RangeError) return stopped("Its calls or its data are nested too deeply.");
    if (error instanceof WebAssembly.RuntimeError) return stopped("The engine failed.");
    return { error: `${name}: ${message}`, line: lineIn(objectOf(cause as JsonObject).stack) };
  }

  /** The engine was stopped part way, and its frames still say where each last made a call. It may be too damaged to tell. */
  #lastLine(): number | undefined {
    this.#instance.fuel.value = FOR_A_TRACE;
    try {
      return lineIn(this.#text("where"));
    } catch {
      return undefined;
    }
  }
}

function busy(): Refusal {
  return new Refusal("unavailable", BUSY, { retryAfter: 5 });
}

function lineIn(stack: unknown): number | undefined {
  return Number(/\bscript:(\d+)/.exec(String(stack))?.[1]) || undefined;
}

function faultIn({ error, stack, step }: JsonObject): Fault | undefined {
  if (error === undefined) return undefined;
  return { error: toText(error), line: lineIn(stack), step: typeof step === "number" ? step : undefined };
}

function newsIn({ asked, end, stray, hasGuessed, printed }: JsonObject): News {
  return {
    asked: listOf(asked)
      .map(objectOf)
      .map((each) => ({ tool: toText(each.tool), args: toText(each.args), line: lineIn(each.stack) })),
    end: end === undefined ? undefined : (faultIn(objectOf(end)) ?? { value: objectOf(end).value?.toString() }),
    stray: faultIn(objectOf(stray)),
    hasGuessed: hasGuessed === true,
    printed: toText(printed ?? ""),
  };
}
