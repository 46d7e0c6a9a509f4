// What a script's result says beside its value. The script cannot change any of it.

import { isDone } from "../../core/outcome.ts";
import { UNDO_TOOL } from "../../core/own-names.ts";
import type { Scope } from "../../core/scope.ts";
import { clip, counted, oneLine } from "../../lib/text.ts";
import type { HistoryEntry } from "../history.ts";
import { isRevealNote } from "../reveal.ts";
import { statusFor, whyNot } from "./answer.ts";
import type { Execution, StepTaken } from "./execute.ts";

const MOST_LISTED = 30;
const MOST_NOTES = 10;
const LONGEST_NOTE = 600;
const GUESSED =
  "The script works on a write's reply, which a plan cannot know, so it may make more writes than these. Each of those will ask.";

export function placeOf({ tool, line }: Pick<StepTaken, "tool" | "line">): string {
  return line === undefined ? tool : `${tool} (line ${line})`;
}

/** `uncaught` is the step that the script's own error already names. */
export function stepNotes({ steps, printed, hasGuessed }: Execution, uncaught?: StepTaken): string[] {
  const done = steps.filter(({ outcome }) => isDone(outcome));
  const failures = steps.filter((step) => step !== uncaught && !isDone(step.outcome));
  const last = [...new Map(done.map((step) => [step.tool, step])).values()];
  const notesOf = ({ outcome }: StepTaken): string[] => outcome.notes ?? [];
  const named = (step: StepTaken, note: string): string => `${placeOf(step)}: ${clip(note, LONGEST_NOTE)}`;
  // What a page says of the next is out of date once that has been read. Notes that differ only in numbers count as one.
  const current = done.filter((step) => !isHeld(step) && (!hasNext(step) || last.includes(step)));
  const distinct = new Map(
    current.flatMap((step) =>
      notesOf(step).map((note) => [note.replace(/\d+/g, ""), [note, named(step, note)]] as const),
    ),
  );
  const said = new Map([...distinct.values()].slice(0, MOST_NOTES));
  for (const step of steps) for (const note of notesOf(step).filter(isRevealNote)) said.set(note, named(step, note));
  return [
    listed(
      `${counted(failures.length, "step")} did not succeed, and the script went on`,
      failures,
      (step) => `${placeOf(step)} ended as ${statusFor(step.outcome)}: ${oneLine(whyNot(step.outcome), 200)}`,
    ),
    listed("Not sent, because each repeats an earlier write, whose result was used", done.filter(isHeld), placeOf),
    listed(
      "Accepted, and not finished yet",
      done.filter(({ outcome }) => outcome.status === "pending"),
      placeOf,
    ),
    listed(
      "These have a next page, which the script did not read. Pass the result's _next as _next",
      last.filter(hasNext),
      placeOf,
    ),
    ...said.values(),
    distinct.size > MOST_NOTES && `Its steps had ${distinct.size - MOST_NOTES} more notes.`,
    hasGuessed && GUESSED,
    printed && `It printed:\n${printed.trimEnd()}`,
  ].filter((note) => Boolean(note)) as string[];
}

function hasNext({ outcome }: StepTaken): boolean {
  return "next" in outcome && outcome.next !== undefined;
}

function isHeld({ outcome }: StepTaken): boolean {
  return "repeat" in outcome && outcome.repeat === true;
}

/** Like lines are given once, with a count. Past the limit, the tools are still named. */
function listed<Item extends { tool: string }>(
  heading: string,
  items: Item[],
  say: (item: Item) => string,
): string | undefined {
  if (items.length === 0) return undefined;
  const groups = [...Map.groupBy(items, say)];
  const lines = groups
    .slice(0, MOST_LISTED)
    .map(([line, { length }]) => (length > 1 ? `${line} (${length} times)` : line));
  const rest = groups.slice(MOST_LISTED).flatMap(([, group]) => group);
  const tools = [...new Set(rest.map(({ tool }) => tool))].join(", ");
  return `${heading}:\n${[...lines, ...(rest.length > 0 ? [`and ${rest.length} more, of ${tools}`] : [])].join("\n")}`;
}

export function isSure({ status }: HistoryEntry): boolean {
  return status !== "unknown";
}

/** For a script that did not finish. This comes from the history, so it is whole even if the replay was not. */
export function writtenNotes(writes: HistoryEntry[]): (string | undefined)[] {
  const say = ({ tool, request, id, status }: HistoryEntry): string =>
    `${id} ${tool}${request && request !== tool ? `: ${clip(request, 160)}` : ""}${status === "partial" ? " (only in part)" : ""}`;
  return [
    listed("Already written", writes.filter(isSure), say),
    listed(
      "These may or may not have happened",
      writes.filter((write) => !isSure(write)),
      say,
    ),
  ];
}

export function undoNote({ caller }: Scope, run: string, writes: HistoryEntry[]): string | undefined {
  if (caller.kind === "anonymous") return undefined;
  const lasting = writes.filter(({ undoable }) => !undoable);
  const recorded = `Recorded as run ${run}, with ${counted(writes.length, "write")}.`;
  if (lasting.length === 0) return `${recorded} ${UNDO_TOOL} with that id reverses all of it.`;
  const tools = [...new Set(lasting.map(({ tool }) => tool))].join(", ");
  const rest = lasting.length < writes.length ? ` ${UNDO_TOOL} with that id reverses the rest.` : "";
  return `${recorded} ${lasting.length} cannot be undone (${tools}).${rest}`;
}
