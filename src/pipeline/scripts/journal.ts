import type { Scope } from "../../core/scope.ts";
import { parseJson } from "../../lib/json.ts";
import { DAY } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { isFinal, type Purpose, RunLog, type Step } from "../runs/log.ts";
import type { AgreedPlan } from "./records.ts";
import type { Start } from "./sandbox/machine.ts";

/** From a run's first write. The ledger remembers a write for as long, and a replay depends on that. */
export const LOG_LIFE = DAY;
/** The log is stored before every write. Past this length, its finished steps are set aside and not stored again. */
const LONGEST_REWRITTEN = 30_000;
/** A row holds at most 2 MB. A character can take three bytes, and sealing adds a third. */
const PART_LENGTH = 400_000;

/** This is a stored format. */
interface Head {
  start: Start;
  onPurpose: Purpose;
  parts: number;
  expiresAt: number;
}

/** A step that has been set aside is null here. The parts, joined, have a line for it: its place and itself. */
const heads = new RecordSet<Head, (Step | null)[]>("run");
const parts = new RecordSet<null, string>("run_part");

/** What an earlier request has stored of a run. */
export interface Earlier {
  head?: Head;
  steps: Step[];
  /** The steps that are in the parts. */
  setAside: Set<Step>;
  agreed?: AgreedPlan;
}

/** `undefined` when some of it no longer opens, so that nobody can tell which steps were sent. */
export async function readJournal(scope: Scope, run: string): Promise<Earlier | undefined> {
  const stored = await tenantOf(scope).runRecords(run);
  const agreed = stored.plan && (JSON.parse(stored.plan.meta) as AgreedPlan);
  if (!stored.log) return { steps: [], setAside: new Set(), agreed };
  const head = heads.read(scope, stored.log);
  const [recent, ...texts] = await Promise.all([
    head.open(),
    ...stored.parts.map((part) => parts.read(scope, part).open()),
  ]);
  if (!recent || texts.length !== head.meta.parts || texts.includes(undefined)) return undefined;
  const lines = texts.join("").split("\n").slice(0, -1);
  const older = new Map(lines.map((line) => parseJson(line) as unknown as [number, Step]));
  const steps = recent.map((step, place) => step ?? (older.get(place) as Step));
  return { head: head.meta, steps, setAside: new Set(older.values()), agreed };
}

/** A script's log, which keeps every result whole, since a replay that read anything afresh might take another path. */
export function journalOf(scope: Scope, run: { id: string; round: number; start: Start }, earlier: Earlier): RunLog {
  const { setAside } = earlier;
  const expiresAt = earlier.head?.expiresAt ?? Date.now() + LOG_LIFE;
  let stored = earlier.head?.parts ?? 0;
  const store = async (steps: Step[], onPurpose: Purpose): Promise<void> => {
    const finished = [...steps.entries()].filter(([, step]) => !setAside.has(step) && isFinal(step));
    const text = finished.map(([place, step]) => `${JSON.stringify([place, withoutArguments(step)])}\n`).join("");
    const moved = new Set(text.length > LONGEST_REWRITTEN ? finished.map(([, step]) => step) : []);
    const added = Array.from({ length: moved.size > 0 ? Math.ceil(text.length / PART_LENGTH) : 0 }, (_, index) => {
      const secret = text.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH);
      return parts.record(scope, `${run.id}:${String(stored + index).padStart(4, "0")}`, {
        meta: null,
        secret,
        expiresAt,
      });
    });
    const meta = { start: run.start, onPurpose, parts: stored + added.length, expiresAt };
    const secret = steps.map((step) => (setAside.has(step) || moved.has(step) ? null : withoutArguments(step)));
    const records = await Promise.all([...added, heads.record(scope, run.id, { meta, secret, expiresAt })]);
    if (!(await tenantOf(scope).keepRun(run.id, run.round, records)))
      throw new Error("A later request has taken this run over.");
    stored = meta.parts;
    for (const step of moved) setAside.add(step);
  };
  return new RunLog(earlier.steps, store, { wasOnPurpose: earlier.head?.onPurpose, isExact: true });
}

/** A script that only reads or plans stores nothing. */
export function unstoredLog(steps: Step[] = []): RunLog {
  return new RunLog(steps, async () => {}, { isExact: true });
}

/** A script gives the same arguments on every replay, so they are not stored. */
function withoutArguments(step: Step): Step {
  return { ...step, args: undefined };
}
