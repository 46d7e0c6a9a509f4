import { setTimeout as sleep } from "node:timers/promises";
import { setRules } from "../../support/shop.ts";
import { startUpstream } from "../../support/upstream.ts";
import { faultLines, historyOf, range } from "../support/checks.ts";
import { dice } from "../support/seed.ts";
import { startWorkerd } from "../support/workerd.ts";
import { createAgent, type Stage } from "./agent.ts";
import { createApi } from "./api.ts";
import { MOVES } from "./moves.ts";
import { type Breach, breachesIn, type Limits } from "./oracle.ts";
import { rulesFor } from "./rules.ts";
import { configOf, generateWorld } from "./world.ts";

const [TENANTS, AGENTS_EACH] = [10, 3];
const [SECOND, DAY] = [1000, 86_400_000];
/** Past the deadline of every interrupted write, and still within the repeat window. */
const RESTART_TAKES = 16 * SECOND;
const PAUSES = [0, 5 * SECOND, 35 * SECOND, 70 * SECOND, 600 * SECOND];

export interface Report {
  breaches: Breach[];
  /** How often each thing happened, to show that the run was a test of something. */
  counts: Record<string, number>;
}

/** Runs one world. The seed and the index fix the API, and what each agent and fault does in answer to what it meets. */
export async function simulate(
  seed: number,
  index: number,
  turns: number,
  alter?: (script: string) => string,
): Promise<Report> {
  const luck = dice(`world ${index}`, seed);
  const world = generateWorld(index, luck);
  const counts: Record<string, number> = { kills: 0 };
  let [restarted, mayKill, calls] = [Promise.resolve(), false, 0];
  // The run starts at a midnight, so that it stays within one day's totals.
  const midnight = Math.ceil(Date.now() / DAY) * DAY;
  let offset = midnight - Date.now();

  async function advance(ms: number): Promise<void> {
    offset += ms;
    await (await fetch(workerd.url, { headers: { "x-test-clock": String(offset) } })).arrayBuffer();
    stage.worker.url = workerd.url;
  }

  async function kill(): Promise<void> {
    if (!mayKill) return;
    mayKill = false;
    counts.kills!++;
    const killed = workerd.kill();
    restarted = killed.then(workerd.start).then(() => advance(RESTART_TAKES));
    await killed;
  }

  const api = createApi(world, kill, () => Date.now() + offset - midnight);
  const nextCall = () => (++calls).toString(16).padStart(32, "0");
  const stage: Stage = { world, api, wishes: [], worker: { url: "" }, up: () => restarted, nextCall, routes: counts };
  const upstream = await startUpstream(api.handle);
  const workerd = await startWorkerd(configOf(world, upstream.url), alter);
  try {
    await advance(0);
    const tenants = range(TENANTS).map((tenant) => `tenant-key-${index}-${tenant}`);
    const limits = new Map<string, Limits>();
    for (const [number, tenant] of tenants.entries()) {
      const strategy = rulesFor(world, number, turns);
      await setRules(workerd, tenant, ...strategy.rules);
      limits.set(tenant, strategy.limits);
    }
    const agents = tenants.flatMap((tenant) =>
      range(AGENTS_EACH).map((each) => ({ tenant, name: `${tenant.slice(-1)}-${each}` })),
    );
    const players = agents.map(({ tenant, name }) => ({
      name,
      agent: createAgent(stage, tenant, dice(`${index} ${name}`, seed)),
    }));

    for (const turn of range(turns)) {
      mayKill = true;
      await Promise.all(
        players.map(async ({ agent, name }) => {
          for (const task of agent.abandoned.splice(0)) await agent.pursue(task, { mayAbandon: false });
          await agent.luck.pick(MOVES)(agent, `<${name}-${turn}>`, `rec_${name}`);
        }),
      );
      // Calls that were hung up on end before the clock moves.
      for (let waits = 0; !api.isIdle() && waits < 500; waits++) await sleep(10);
      mayKill = false;
      await restarted;
      if (players.some(({ agent }) => agent.abandoned.length > 0)) await sleep(60);
      await advance(luck.pick(PAUSES));
      upstream.seen.length = 0;
    }

    const histories = new Map(
      await Promise.all(tenants.map(async (tenant) => [tenant, await historyOf(workerd, tenant)] as const)),
    );
    const breaches = breachesIn({ books: api.books, wishes: stage.wishes, histories, limits });
    const faults = faultLines(workerd.logs.filter((line) => !line.includes("disconnected")));
    if (faults.length > 0 && !alter) throw new Error(`The Worker logged faults:\n${faults.slice(0, 5).join("\n")}`);
    const tally = (name: string, more = 1) => (counts[name] = (counts[name] ?? 0) + more);
    for (const { status, isRepeat, text } of stage.wishes.flatMap((wish) => wish.calls)) {
      for (const name of [
        "calls",
        status,
        isRepeat && "repeats",
        /is undone|was undone/.test(text) && "undone",
        /daily_total/.test(text) && "capped",
        /\((\w+)[^ ]*, line \d+ of the tenant's/.exec(text)?.[1]?.replace(/^/, "rule: "),
      ])
        if (name) tally(name);
    }
    for (const [fault, times] of Object.entries(api.struck)) tally(`fault: ${fault}`, times);
    tally("applied", api.books.length);
    return {
      breaches: breaches.map((breach) => ({ ...breach, detail: `${JSON.stringify(world)}\n${breach.detail}` })),
      counts,
    };
  } finally {
    await restarted.catch(() => {});
    await Promise.all([workerd.close(), upstream.close()]);
  }
}
