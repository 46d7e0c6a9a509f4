import { existsSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { workerd } from "../test/support/workerd.ts";
import { costsOf } from "./cost.ts";
import { measureHeap } from "./heap.ts";
import { profile } from "./profile.ts";
import { report } from "./report.ts";
import { measureSpeed, type Plan } from "./speed.ts";
import { measureStartup } from "./startup.ts";
import { SUBJECTS } from "./subjects.ts";
import { type Figures, targetsOf } from "./targets.ts";
import { measureTasks } from "./tasks/index.ts";
import { startUpstream } from "./upstream.ts";
import { measureUsage } from "./usage.ts";

const FULL: Plan = { warmSeconds: 12, rounds: 24, roundSeconds: 0.3 };
const QUICK: Plan = { warmSeconds: 4, rounds: 8, roundSeconds: 0.3 };
const QUICK_NAMES = ["read", "read-older", "write"];
const NAMES = [...Object.keys(SUBJECTS), "startup", "heap", "cost", "tasks"];
const USAGE = `Usage: npm run bench -- [--json] [--quick] [--only NAME[,NAME]] [--profile NAME]
Names: ${NAMES.join(", ")}`;

function refuse(reason: string): never {
  console.error(`${reason}\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  try {
    return parseArgs({ options: { json: flag, quick: flag, only: text, profile: text } }).values;
  } catch (error) {
    return refuse((error as Error).message);
  }
}

async function benchmark(names: string[], plan: Plan, asJson: boolean): Promise<string> {
  const unknown = names.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) refuse(`Nothing is called "${unknown}".`);
  const machine = { cpu: cpus()[0]?.model, cores: cpus().length, load: loadavg()[0], workerd: workerd.version };
  const upstream = await startUpstream();
  // A cost includes a call's CPU, and every speed is judged against the floor's.
  const timed = names.flatMap((name) => (name === "cost" ? "read" : name in SUBJECTS ? name : []));
  const { main = [], apart = [] } = Object.groupBy(timed, (name) => (SUBJECTS[name]!.isApart ? "apart" : "main"));
  const figures: Figures = { speed: {} };
  for (const group of [main.length > 0 ? ["floor", ...main] : [], apart].filter(({ length }) => length > 0))
    Object.assign(figures.speed, await measureSpeed([...new Set(group)], upstream, plan));
  const wants = (name: string) => {
    if (names.includes(name)) console.error(`Measuring ${name}`);
    return names.includes(name);
  };
  if (wants("heap")) figures.heap = await measureHeap(upstream.url);
  if (wants("cost")) figures.cost = costsOf(await measureUsage(upstream.url), figures.speed);
  if (wants("startup")) figures.startup = await measureStartup(upstream.url);
  if (wants("tasks")) figures.tasks = await measureTasks();
  const targets = targetsOf(figures);
  if (asJson) return JSON.stringify({ machine, plan, targets, ...figures }, null, 2);
  const where = `${machine.cores} cores of ${machine.cpu}, load ${machine.load} at the start, workerd ${machine.workerd}`;
  return `${where}\n\n${report(figures, targets)}`;
}

async function profileOf(name: string, seconds: number): Promise<string> {
  if (!Object.hasOwn(SUBJECTS, name) || name === "converter") refuse(`"${name}" is not a Worker that can be profiled.`);
  return profile(SUBJECTS[name]!, await startUpstream(), seconds);
}

const { json = false, quick, only, profile: profiled } = readOptions();
if (!existsSync("/proc/self/schedstat")) refuse("The benchmark reads CPU time from /proc, so it needs Linux.");
const output = await (profiled === undefined
  ? benchmark(
      only?.split(",") ?? (quick ? QUICK_NAMES : NAMES.filter((name) => !SUBJECTS[name]?.prefill)),
      quick ? QUICK : FULL,
      json,
    )
  : profileOf(profiled, quick ? 4 : 8));
process.stdout.write(`${output}\n`, () => process.exit(0));
