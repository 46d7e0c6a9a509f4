import { type Round, runRound } from "./load.ts";
import { quantile } from "./statistics.ts";
import { SUBJECTS } from "./subjects.ts";
import type { Upstream } from "./upstream.ts";

export interface Plan {
  /** At most. */
  warmSeconds: number;
  rounds: number;
  roundSeconds: number;
}

/** Over all of its rounds together, so that a rare cost such as a full collection counts. */
export interface Speed {
  cpuMs: number;
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
  memoryMb: number;
  rounds: Omit<Round, "latencies">[];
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
    for (let made = 0; made < (subject.prefill ?? 0); ) made += (await run(1)).calls;
    await warmUp(() => run(plan.warmSeconds / WARM_STEPS));
    runs.push({ name, server, run, rounds: [] as Round[] });
  }
  for (let round = 1; round <= plan.rounds; round++) {
    console.error(`Round ${round} of ${plan.rounds}`);
    for (const { run, rounds } of runs) rounds.push(await run(plan.roundSeconds));
  }
  const speeds: Record<string, Speed> = {};
  for (const { name, server, rounds } of runs) {
    speeds[name] = speedOf(rounds, server.peakMemoryMb());
    await server.stop();
  }
  return speeds;
}

function speedOf(rounds: Round[], memoryMb: number): Speed {
  const total = (figure: (round: Round) => number) => rounds.reduce((sum, round) => sum + figure(round), 0);
  const latencies = rounds.flatMap((round) => round.latencies);
  return {
    cpuMs: total(({ cpuMs, calls }) => cpuMs * calls) / latencies.length,
    perSecond: latencies.length / total(({ seconds }) => seconds),
    p50Ms: quantile(latencies, 0.5),
    p99Ms: quantile(latencies, 0.99),
    memoryMb,
    rounds: rounds.map(({ latencies: _all, ...round }) => round),
  };
}
