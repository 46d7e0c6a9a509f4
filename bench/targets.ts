import type { Cost } from "./cost.ts";
import type { Heap } from "./heap.ts";
import type { Speed } from "./speed.ts";
import type { Startup } from "./startup.ts";
import type { TaskFigures } from "./tasks/index.ts";

export interface Figures {
  speed: Record<string, Speed>;
  startup?: Startup;
  heap?: Heap;
  cost?: Record<string, Cost>;
  tasks?: TaskFigures;
}

export interface Target {
  measure: string;
  figure: number;
  unit: string;
  must: number;
  aim: number;
  verdict: "aim met" | "met" | "missed";
}

type Row = [measure: string, figure: number | undefined, unit: string, must: number, aim: number];

/** Each target whose figures were measured. */
export function targetsOf({ speed, startup, heap, cost, tasks }: Figures): Target[] {
  const ratio = (name: string, base: string, figure: "cpuMs" | "perSecond" = "cpuMs") =>
    speed[name] && speed[base] && speed[name][figure] / speed[base][figure];
  const large = tasks?.tasks
    .filter(({ records }) => records >= 20)
    .map(({ script, lean }) => script.tokens / lean.tokens);
  const rows: Row[] = [
    ["CPU for a read, against the floor", ratio("read", "floor"), "×", 3.2, 2],
    ["CPU for an older read, against the floor", ratio("read-older", "floor"), "×", 4, 2.7],
    ["CPU for a recorded write, against the floor", ratio("write", "floor"), "×", 9, 6],
    ["CPU for a read at 100 tools, against McpAgent", ratio("read", "mcp-agent"), "×", 1 / 3, 1 / 5],
    ["CPU for an older read at 100 tools, against McpAgent", ratio("read-older", "mcp-agent"), "×", 1 / 3, 1 / 5],
    ["Reads a second, against the converter", ratio("read", "converter", "perSecond"), "×", 0.8, 1.2],
    ["CPU for a call at 10,000 tools, against 10", ratio("read-10000", "read-10"), "×", 1.2, 1],
    ["CPU for a write with 100,000 twins, against 400", ratio("twin-100000", "twin-400"), "×", 1.2, 1],
    ["CPU for a 5 MB reply, against 500 kB", ratio("reply-5mb", "reply-500kb"), "×", 12, 10],
    ["The same for replies full of 64-bit ids", ratio("ids-5mb", "ids-500kb"), "×", 12, 10],
    ["Start-up with GitHub's 1,234 operations and scripts", startup?.ms, " ms", 250, 100],
    ["Rows written for a write", cost?.write && Math.round(cost.write.rowsWritten), "", 4, 3],
    ["Heap for a live session", heap?.kbPerSession, " kB", 20, 5],
    ["A script's tokens against lean's, at worst, from 20 records", large && Math.max(...large), "×", 0.2, 0.1],
  ];
  return rows.flatMap(([measure, figure, unit, must, aim]) => {
    if (figure === undefined) return [];
    const reaches = (bound: number) => (aim > must ? figure >= bound : figure <= bound);
    return { measure, figure, unit, must, aim, verdict: reaches(aim) ? "aim met" : reaches(must) ? "met" : "missed" };
  });
}
