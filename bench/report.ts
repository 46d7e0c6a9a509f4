import type { Figures, Target } from "./targets.ts";
import { type TaskFigures, type Use, WAYS } from "./tasks/index.ts";

const digits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const shown = (cell: string | number) => (typeof cell === "number" ? digits.format(cell) : cell);

/** Markdown, so that it can go into docs/performance.md as it is. */
export function table(head: string[], rows: (string | number)[][]): string {
  if (rows.length === 0) return "";
  const cells = [head, ...rows.map((row) => row.map(shown))];
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column]!.length)));
  const lines = [head, widths.map((width) => "-".repeat(width)), ...cells.slice(1)];
  return lines.map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`).join("\n");
}

export function report({ speed, startup, cost = {}, tasks }: Figures, targets: Target[]): string {
  const parts = [
    table(
      ["Measure", "Figure", "Must reach", "Aim", "Verdict"],
      targets.map(({ measure, figure, unit, must, aim, verdict }) => [
        measure,
        ...[figure, must, aim].map((value) => shown(value) + unit),
        verdict,
      ]),
    ),
    table(
      ["Subject", "CPU ms", "Range", "Calls a second", "p50 ms", "p99 ms", "Peak MB"],
      Object.entries(speed).map(([name, { cpuMs, rounds, perSecond, p50Ms, p99Ms, memoryMb }]) => {
        const each = rounds.map((round) => round.cpuMs);
        const range = `${shown(Math.min(...each))} to ${shown(Math.max(...each))}`;
        return [name, cpuMs, range, perSecond, p50Ms, p99Ms, memoryMb];
      }),
    ),
    table(
      ["Start-up ms", "Its CPU ms", "Bare workerd ms", "Script MB", "Heap MB"],
      startup ? [[startup.ms, startup.cpuMs, startup.bareMs, startup.scriptMb, startup.heapMb]] : [],
    ),
    table(
      [
        "Call",
        "Object calls",
        "To the tenant",
        "Rows read",
        "Rows written",
        "At expiry",
        "KV reads",
        "A million",
        "Ceiling",
      ],
      Object.entries(cost).map(([name, each]) => [
        name,
        ...[each.objectCalls, each.tenantCalls, each.rowsRead, each.rowsWritten, each.expiryRows, each.kvReads],
        `$${each.usdPerMillion.toFixed(2)}`,
        each.tenantCeiling ? `${shown(each.tenantCeiling)} a second` : "",
      ]),
    ),
    tasks && taskTable(tasks),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function taskTable({ opening, tasks }: TaskFigures): string {
  const cells = (use: Use) => WAYS.map((way) => `${use[way].tokens.toLocaleString("en-US")} in ${use[way].calls}`);
  return table(
    ["Task", "Records", "Direct", "Lean", "Script", "Script / lean"],
    [
      ...tasks.map((task) => [
        task.name,
        task.records,
        ...cells(task),
        (task.script.tokens / task.lean.tokens).toFixed(2),
      ]),
      [
        "Once: the tool list and instructions",
        "",
        ...WAYS.map((way) => opening[way].tokens.toLocaleString("en-US")),
        "",
      ],
    ],
  );
}
