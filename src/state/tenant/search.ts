import { activeDeployment } from "../../core/active.ts";
import type { Actor } from "../../core/actor.ts";
import { isSameRecord, isUnder, pathOf } from "../../core/writes/reverses.ts";
import { type Json, parseJson } from "../../lib/json.ts";
import { DAY, HOUR } from "../../lib/time.ts";
import { matchesTool } from "../../strategy/match.ts";
import { type Filters, mentions } from "../filters.ts";
import { type Attempt, type AttemptRow, type Attempts, idOf, shownStatus, statusOf, writtenOf } from "./attempts.ts";
import { spellingsIn } from "./spellings.ts";

export interface AttemptQuery extends Filters {
  /** Lists refusals, failures and repeats as well as actions. */
  all?: boolean;
  /** Lists only the attempts that are older than the one with this id. */
  before?: string;
  limit: number;
  /** Leaves out the steps of scripts, so that each script is one entry. */
  withoutSteps?: boolean;
}

/** A key or grant in the history, with its actions in the last hour and the last day. */
export type Writer = { by: Actor; hour: number; day: number; lastAt: number };

/** The fields of a stored entry that a search looks at. */
type Searched = {
  by?: Actor;
  run?: string;
  via?: string;
  repeat?: true;
  request?: string;
  request_id?: string;
  arguments?: Json;
  error?: string;
};

/** Finds attempts by the history's filters. */
export class Search {
  readonly #attempts: Attempts;

  constructor(attempts: Attempts) {
    this.#attempts = attempts;
  }

  /** Newest first. */
  list({ all, before, limit, withoutSteps, ...filters }: AttemptQuery): Attempt[] {
    const matches = this.#testOf(filters);
    const fits = (row: AttemptRow): boolean => matches(row) && !(withoutSteps && this.#isInScript(row));
    const rows = this.#attempts.newestFirst({ ...filters, all, before, since: retained(filters.since) });
    const found = Iterator.from(rows).filter(fits).take(limit).toArray();
    return found.map((row) => this.#attempts.describe(row));
  }

  /**
   * The ids of the actions to undo, newest first. A run stands for its steps when it has a reversal of its own, and
   * they stand for it when it has none, so that nothing is reversed twice.
   */
  toRollBack(filters: Filters): string[] {
    const fits = this.#testOf(filters);
    const { since = 0, until = Number.POSITIVE_INFINITY } = filters;
    const actions = this.#attempts.newestFirst({ since: retained() });
    const chosen = new Map<number, string>();
    const runs = new Map<string | undefined, { seq: number; isChosen: boolean; coversSteps: boolean }>();
    // Only what is needed of each row is kept, because all of a long history would not fit in memory.
    const outlines = Array.from(actions, (row) => ({
      ...row,
      entry: undefined,
      run: entryOf(row).run,
      isFit: row.at >= since && row.at <= until && fits(row),
    }));
    for (const row of outlines.reverse()) {
      const run = runs.get(row.run);
      const isChosen = row.isFit || run?.isChosen === true;
      const isCovered = run?.coversSteps === true;
      const coversSteps = isCovered || row.undone_by !== null || (isChosen && row.has_reversal === 1);
      if (!row.counted) runs.set(idOf(row), { seq: row.seq, isChosen, coversSteps });
      const isOwnUndo = row.is_owners_undo === 1 || chosen.has(row.undoes ?? 0);
      if (!isChosen || isCovered || isOwnUndo) continue;
      chosen.set(row.seq, idOf(row));
      if (run) chosen.delete(run.seq);
    }
    return [...chosen.values()].reverse();
  }

  #isInScript(row: AttemptRow | undefined): boolean {
    const { via, run } = row ? entryOf(row) : {};
    return run !== undefined && (via === "script" || this.#isInScript(this.#attempts.row(run)));
  }

  /** What a run has written, oldest first. */
  writesOf(run: string): Attempt[] {
    const row = this.#attempts.row(run);
    return row ? this.#attempts.writesOf(row).map((write) => this.#attempts.describe(write)) : [];
  }

  /** The tools and the keys that the history has, the lately busiest keys first. An owner's undos are not counted. */
  participants(): { tools: string[]; writers: Writer[] } {
    const now = Date.now();
    const counts = this.#attempts.countByKey(now - HOUR, now - DAY);
    return { tools: this.#attempts.tools(), writers: counts.map((row) => ({ ...row, by: JSON.parse(row.by) })) };
  }

  /** The later edits of an action's record: other keys' that are still in effect, and the undos of older actions. */
  laterWrites(id: string): Attempt[] {
    const own = this.#attempts.row(id);
    if (!own) return [];
    const written = writtenOf(own);
    const condition = `seq > ?1 AND counted AND instr(entry, ?2) AND ((undoes < ?1 AND status = 'ok')
      OR (undoes IS NULL AND undone_by IS NULL AND json_extract(entry, '$.by.key') IS NOT ?3))`;
    const path = JSON.stringify(pathOf(written) ?? "").slice(1);
    const rows = this.#attempts.each(condition, own.seq, path, entryOf(own).by?.key ?? null);
    const related = Iterator.from(rows).filter((row) => isSameRecord(written, this.#attempts.written(row)));
    return related.toArray().map((row) => this.#attempts.describe(row));
  }

  /** The later actions of other keys, still in effect, that `reversal` could spoil. */
  writesOfOthers(id: string, reversal: Pick<AttemptRow, "tool" | "entry">): string[] {
    const own = this.#attempts.row(id);
    if (!own) return [];
    const [key, target] = [entryOf(own).by?.key, writtenOf(reversal)];
    const condition = `seq > ? AND counted AND undoes IS NULL AND undone_by IS NULL
      AND json_extract(entry, '$.by.key') IS NOT ?`;
    return Iterator.from(this.#attempts.each(condition, own.seq, key ?? null))
      .filter((row) => isUnder(target, writtenOf(row)))
      .map(idOf)
      .toArray();
  }

  #testOf({ tool, status, key, run, q }: Filters): (row: AttemptRow) => boolean {
    const tools = tool === undefined ? undefined : this.#toolsFor(tool);
    const inRun = run === undefined ? undefined : new Set([run, ...this.#attempts.stepsOf(run).map(idOf)]);
    return (row) => {
      if (tools && !tools.has(row.tool)) return false;
      if (inRun && !inRun.has(idOf(row))) return false;
      if (status === undefined && key === undefined && q === undefined) return true;
      const { by, repeat, request, request_id, arguments: args, error } = entryOf(row);
      if (status !== undefined && status !== (repeat ? "repeat" : shownStatus(statusOf(row)))) return false;
      if (key !== undefined && key !== by?.key) return false;
      // Ids are random, so a part of one would turn up by chance.
      if (q === undefined || [request_id, by?.key].includes(q) || (/^act_\d/.test(q) && idOf(row).startsWith(q)))
        return true;
      const decoded = request && new URLSearchParams(`=${request}`).get("");
      return mentions({ tool: row.tool, by: { ...by, key: undefined }, request, decoded, args, error }, q);
    };
  }

  /** A tool's whole name means that tool alone, so that rolling back `update_repo` leaves `update_repo_topics` alone. */
  #toolsFor(tool: string): Set<string> {
    const spellings = [...spellingsIn(this.#attempts)];
    const compiled = activeDeployment().catalog.connectors.flatMap(({ tools }) => tools.map(({ name }) => name));
    const isWhole =
      /[*?]/.test(tool) ||
      [...compiled, ...spellings.flatMap(([, names]) => names)].some((name) => matchesTool(tool, name));
    const fits = (name: string): boolean => matchesTool(isWhole ? tool : `*${tool}*`, name);
    return new Set(spellings.filter(([, names]) => names.some(fits)).map(([stored]) => stored));
  }
}

function entryOf({ entry }: AttemptRow): Searched {
  return parseJson(entry) as Searched;
}

/** Pruning runs now and then, so rows that are past their time may still be there. */
function retained(since = 0): number {
  return Math.max(since, Date.now() - activeDeployment().limits.historyDays * DAY);
}
