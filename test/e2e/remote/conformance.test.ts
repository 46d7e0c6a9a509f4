import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startRemote } from "../../connectors/remote/server.ts";
import { LEGACY, MODERN, newKey } from "../../support/mcp.ts";
import { ROOT, startWorker } from "../../support/worker.ts";
import { conformanceFixture } from "./fixture.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance");

/** No required scenario is here. One that starts to pass must leave the list. */
const EXPECTED_FAILURES = {
  "tasks-required-task-error": "A client without the tasks extension is not turned away: it gets toolweir_task.",
  "json-schema-2020-12": "It wants $defs, allOf and if published as they are, which many clients reject.",
};

// An older server behind a 2026 caller is left out: it can ask for no input.
test.each([
  [MODERN, "modern"],
  [LEGACY, "modern"],
  [LEGACY, "legacy"],
] as const)(
  "passes every server scenario that %s requires, in front of a %s server",
  async (revision, era) => {
    const remote = await startRemote(era);
    onTestFinished(remote.close);
    const fixture = conformanceFixture(era, remote.broadcast);
    remote.set(fixture);
    const reads = Object.keys(fixture.tools!).map((name) => [name, { effect: "read" as const }]);
    const connectors = [{ id: "fixture", mcp: remote.url, operations: Object.fromEntries(reads) }];
    const worker = await startWorker({ config: { surface: "direct", connectors } });
    onTestFinished(worker.close);

    const args = ["server", "--url", `${worker.url}/${newKey()}/mcp`, "--requirements", revision];
    const { failed, output } = await new Promise<{ failed: boolean; output: string }>((resolve) =>
      execFile(
        process.execPath,
        [join(SUITE, "dist/index.js"), ...args],
        { cwd: tmpdir(), maxBuffer: 1e8 },
        (error, out, err) => resolve({ failed: error !== null, output: out + err }),
      ),
    );
    if (process.env.WORKER_LOGS) console.log(output);
    const requirements = await readFile(join(SUITE, `requirements/${revision}.yaml`), "utf8");
    const required = /^server:\n((?: +- .*\n)+)/m.exec(requirements)![1]!.match(/(?<=- ).*/g)!;
    expect(required.length).toBeGreaterThan(25);
    const passed = (scenario: string) => new RegExp(`${scenario}: \\d+ passed, 0 failed$`, "m").test(output);
    expect(required.filter((scenario) => !passed(scenario))).toEqual([]);
    const failing = [...output.matchAll(/([\w-]+): \d+ passed, [1-9]\d* failed$/gm)].map(([, scenario]) => scenario);
    const expected = Object.keys(EXPECTED_FAILURES).filter((name) => revision === MODERN || !name.startsWith("tasks-"));
    expect(failing.filter((scenario) => scenario !== "Total")).toEqual(expected);
    expect(failed).toBe(false);
  },
  180_000,
);
