import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { Command } from "commander";
import { UserError } from "../compile/user-error.ts";
import { counted, oneLine } from "../lib/text.ts";
import type { RollbackLine } from "../pipeline/undo/rollback.ts";
import type { AdminClient } from "./admin-client.ts";

const FILTERS = {
  key: ["<id>", "only what this key or grant did"],
  since: ["<time>", "from this time, in ISO 8601, such as 2026-03-01T14:05+01:00"],
  until: ["<time>", "up to this time"],
  tool: ["<name>", "only this tool's actions"],
  status: ["<status>", "only actions with this outcome"],
  run: ["<id>", "only this run and its steps"],
  q: ["<text>", "only actions that mention this, such as a record's id"],
};

export type UndoOptions = Partial<Record<keyof typeof FILTERS, string>> & { apply?: boolean; json?: boolean };

export function addUndoOptions(command: Command): Command {
  for (const [name, [value, about]] of Object.entries(FILTERS)) command.option(`--${name} ${value}`, about);
  return command.option("--apply", "undo them, and do not only show the plan");
}

/** Prints each line as it comes. With `apply`, it fails unless every action is undone. */
export async function undo(admin: AdminClient, tenant: string, options: UndoOptions): Promise<void> {
  const filters = Object.keys(FILTERS).map((name) => [name, options[name as keyof typeof FILTERS]]);
  const { headers, body } = await admin.undo(tenant, {
    ...Object.fromEntries(filters),
    apply: options.apply ? "true" : undefined,
  });
  const total = Number(headers.get("x-total-count"));
  const lines: RollbackLine[] = [];
  const brokeOff = (): UserError =>
    new UserError(
      `The connection broke after ${lines.length} of ${total}. Run this again, which undoes nothing twice.`,
    );
  try {
    for await (const text of createInterface(Readable.from(body ?? []))) {
      const line: RollbackLine = JSON.parse(text);
      console.log(options.json ? text : describe(line, lines.length + 1, total));
      lines.push(line);
    }
  } catch {
    throw brokeOff();
  }
  if (total === 0 && options.apply) throw new UserError("No action matches, so nothing was undone.");
  if (lines.length < total) throw brokeOff();
  const counts = Map.groupBy(lines, ({ status }) => status);
  const summary = `${counted(total, "action")}${total > 0 ? ": " : ""}${[...counts].map(([status, all]) => `${all.length} ${status}`).join(", ")}.`;
  if (options.apply && lines.some(({ status }) => status !== "undone")) throw new UserError(summary);
  console.error(counts.has("planned") ? `${summary} Nothing has changed. Add --apply to undo them.` : summary);
}

function describe(
  { action, status, request, tool = "", reversal, reason }: RollbackLine,
  number: number,
  total: number,
): string {
  const place = `${String(number).padStart(String(total).length)}/${total}`;
  // A request and a reason hold other people's text, whose control characters a terminal would obey.
  const cells = [
    place,
    status.padEnd(11),
    action,
    oneLine((request ?? tool) + (reversal ? ` ← ${reversal}` : ""), 240),
    oneLine(reason ?? "", 400),
  ];
  return cells.join("  ").trimEnd();
}
