import { execFileSync } from "node:child_process";
import { expect, vi } from "vitest";

function running(): { pid: number; parent: number; command: string }[] {
  const lines = execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" }).trim().split("\n");
  return lines.flatMap((line) => {
    const [pid, parent, state, ...words] = line.trim().split(/\s+/);
    return state!.startsWith("Z") ? [] : { pid: Number(pid), parent: Number(parent), command: words.join(" ") };
  });
}

/** A process and all that it has started, as they are now. */
export function family(root: number | null | undefined) {
  const all = running();
  const members = all.filter(({ pid }) => pid === root);
  for (const { pid } of members) members.push(...all.filter(({ parent }) => parent === pid));
  const commands = members.map(({ command }) => command).join("\n");
  expect(commands).toContain("workerd");
  const left = () => running().filter(({ pid }) => members.some((member) => member.pid === pid));
  return {
    commands,
    expectGone: () => vi.waitFor(() => expect(left()).toEqual([]), { timeout: 30_000, interval: 200 }),
  };
}
