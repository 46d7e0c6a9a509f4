import { type Round, runRound } from "./load.ts";
import { median } from "./statistics.ts";
import { SUBJECTS } from "./subjects.ts";
import type { Upstream } from "./upstream.ts";

export interface Plan {
  /** At most. */
  warmSeconds: number;
  rounds: number;
  roundSeconds: number;
}

/** The medians of its rounds. */
export interface Speed extends Omit<Round, "calls"> {
  memoryMb: number;
  rounds: Round[];
}

const WARM_CALLS = 20_000;
const WARM_STEPS = 4;
const LONG_CALL_MS = 10;

/** V8 optimises after so many calls, which take longer on a busy machine. A long call's loops are hot at once. */
async function warmUp(run: () => Promise<Round>): Promise<void> {
  for (let step = 0, calls = 0; step < WARM_STEPS && calls < WARM_CALLS; step++) {
    const round = await run();
    if (round.cpuMs > LONG_CALL_MS) return;
    calls += round.calls;
  }
}

/** Each subject has a process of its own. They take turns, so that a busy moment on the machine falls on all alike. */
export async function measureSpeed(names: string[], upstream: Upstream, plan: Plan): Promise<Record<string, Speed>> {
  const runs = [];
  for (const name of names) {
    console.error(`Warming up ${name}`);
    const subject = SUBJECTS[name]!;
    const server = await subject.start(upstream.url);
    const run = (seconds: number) =>
      runRound(subject, server, upstream, seconds).catch((cause) => {
        throw new Error(`${name} failed.`, { cause });
      });
    await warmUp(() => run(plan.warmSeconds / WARM_STEPS));
    runs.push({ name, server, run, rounds: [] as Round[] });
  }
  for (let round = 1; round <= plan.rounds; round++) {
    console.error(`Round ${round} of ${plan.rounds}`);
    for (const { run, rounds } of runs) rounds.push(await run(plan.roundSeconds));
  }
  const speeds: Record<string, Speed> = {};
  for (const { name, server, rounds } of runs) {
    const middle = (figure: keyof Round) => median(rounds.map((round) => round[figure]));
    speeds[name] = {
      cpuMs: middle("cpuMs"),
      perSecond: middle("perSecond"),
      p50Ms: middle("p50Ms"),
      p99Ms: middle("p99Ms"),
      memoryMb: server.peakMemoryMb(),
      rounds,
    };
    await server.stop();
  }
  return speeds;
}
