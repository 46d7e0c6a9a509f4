// The processes that a keeper's program has started, wherever they have gone since.

import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";

interface Row {
  pid: number;
  parent: number;
  group: number;
  /** It tells a process from a later one that is given the same id. */
  startedAt: string;
}

const isLinux = process.platform === "linux";

/**
 * A process whose parent has ended is adopted by the system, and nothing then says whose it was. So the program is given
 * a variable that its descendants inherit, and those that are started without it are noted while their parents live.
 */
export class Family {
  /** The variable's name is what is unique, so that a toolweir which is itself a program passes this one on too. */
  readonly marker: string = `MCP_STARTED_BY_${randomBytes(12).toString("hex").toUpperCase()}`;
  #noted = new Map<number, string>();

  /** Remembers the descendants whose ancestry can be traced now. */
  note(): void {
    this.#members({ byMarker: false });
  }

  #members({ byMarker }: { byMarker: boolean }): Row[] {
    const rows = isLinux ? rowsOfProc() : rowsOfPs();
    const since = Number(rows.find(({ pid }) => pid === process.pid)?.startedAt);
    const isOurs = ({ pid, startedAt }: Row): boolean =>
      pid === process.pid ||
      this.#noted.get(pid) === startedAt ||
      (byMarker && Number(startedAt) >= since && procFile(pid, "environ").includes(`${this.marker}=`));
    const childrenOf = Map.groupBy(rows, ({ parent }) => parent);
    const members = new Set(rows.filter(isOurs));
    for (const { pid } of members) for (const child of childrenOf.get(pid) ?? []) members.add(child);
    this.#noted = new Map([...members].map(({ pid, startedAt }) => [pid, startedAt]));
    return [...members];
  }

  /** Signals every descendant, and last of all this process's own group. */
  signal(signal: NodeJS.Signals): void {
    // Signalling a leader's whole group also reaches a process that was started a moment ago.
    const strays = this.#members({ byMarker: isLinux }).flatMap(({ pid, group }) =>
      group === process.pid ? [] : pid === group ? -pid : pid,
    );
    for (const target of [...strays, -process.pid]) {
      try {
        process.kill(target, signal);
      } catch {
        // It has already ended.
      }
    }
  }
}

function rowsOfProc(): Row[] {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  return pids.flatMap((pid) => {
    const stat = procFile(pid, "stat");
    // The fields are those of proc_pid_stat(5) from the third on. The command's name, before them, may hold spaces.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const startedAt = fields[19];
    return startedAt ? { pid, parent: Number(fields[1]), group: Number(fields[2]), startedAt } : [];
  });
}

/** It is empty for a process that has ended, or that is another user's. */
function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return "";
  }
}

function rowsOfPs(): Row[] {
  const columns = ["pid=", "ppid=", "pgid=", "lstart="].flatMap((column) => ["-o", column]);
  const { stdout } = spawnSync("ps", ["-A", ...columns], { encoding: "utf8" });
  return (stdout ?? "").split("\n").flatMap((line) => {
    const [pid, parent, group, ...time] = line.trim().split(/\s+/);
    return pid ? { pid: Number(pid), parent: Number(parent), group: Number(group), startedAt: time.join(" ") } : [];
  });
}
