import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { UserError } from "../../compile/user-error.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { counted } from "../../lib/text.ts";
import { DAY } from "../../lib/time.ts";
import { reopening } from "../../strategy/hours.ts";
import { textOf } from "../../strategy/judge.ts";
import { namesTool } from "../../strategy/match.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import type { Rule } from "../../strategy/types.ts";
import { inScratchFolder } from "../files.ts";
import { LocalServer } from "../local/server.ts";
import type { SourceOptions } from "../options.ts";
import { cliModule } from "../package.ts";
import { compileSource, folderOf, type Project, resolveSource, type Source } from "../source.ts";
import { CASES_FILE, readCases, type TestCase } from "./cases.ts";
import type { Result } from "./rehearsal.ts";

export async function test(options: SourceOptions & { cases?: string }): Promise<void> {
  const source = resolveSource(options);
  const path = options.cases ?? casesOf(source);
  const cases = await readCases(path);
  const [project, results] = await rehearse(source, cases);
  if (project.catalog.strategy === undefined) console.error("Warning: this source has no strategy.");
  let failed = 0;
  for (const [index, testCase] of cases.entries()) {
    const result = results[index] ?? {};
    const title = `${path}, line ${testCase.line}: case ${index + 1}, ${testCase.tool}`;
    if (result.verdict !== testCase.expect) {
      failed++;
      console.log(`${title}: ${mismatch(project, testCase, result).join("\n  ")}\n`);
    } else if (result.isInvalid) {
      console.log(`${title}: passed, but no rule was asked, because the arguments are not valid.`);
      console.log(`  ${result.message?.replaceAll("\n", "\n  ")}\n`);
    }
  }
  const all = counted(cases.length, "case");
  console.log(failed === 0 ? `${all} passed.` : `${failed} of ${all} failed.`);
  if (failed > 0) process.exitCode = 1;
}

/** The file beside the config, or in this folder. The demo falls back to its own. */
function casesOf(source: Source): string {
  const { plan } = source;
  const here = relative(".", join(folderOf(source), CASES_FILE));
  return plan?.strategy && !existsSync(here) ? join(dirname(plan.strategy), CASES_FILE) : here;
}

function rehearse(source: Source, cases: TestCase[]): Promise<[Project, Result[]]> {
  return inScratchFolder(async (defaultState) => {
    const entry = cliModule("test/rehearsal");
    const server = new LocalServer(source, { port: 0, defaultState, entry, log: showFault });
    try {
      const project = await compileSource(source);
      const body = JSON.stringify(timed(cases, rulesOf(project)));
      const response = await fetch(await server.serve(project), { method: "POST", body });
      if (!response.ok) throw new UserError(`The cases could not be run: ${(await response.text()).split("\n")[0]}`);
      return [project, (await response.json()) as Result[]];
    } finally {
      await server.stop();
    }
  });
}

/** What a guard threw is kept from the model, and is what its author needs. */
function showFault(line: string): void {
  if (line.includes('"event":"fault"')) console.error(line);
}

function rulesOf({ catalog }: Project): Rule[] {
  return parseStrategy(catalog.strategy ?? "").strategy.rules;
}

/** A case with no time has that of the case before. The first has one at which writes are open, so that runs agree. */
function timed(cases: TestCase[], rules: Rule[]): TestCase[] {
  const given = cases.flatMap(({ at }) => at ?? []);
  let time = given.length > 0 ? Math.min(...given) - 8 * DAY : Date.now();
  for (const rule of [...rules, ...rules]) if ("hours" in rule) time = reopening(rule.hours, time)?.at ?? time;
  return cases.map((testCase) => {
    time = testCase.at ?? time;
    return { ...testCase, at: time };
  });
}

function mismatch(project: Project, { tool, expect, before }: TestCase, { verdict, message }: Result): string[] {
  if (!verdict) {
    const names = project.report.tools.map(({ name }) => name);
    return [`there is no such tool.${didYouMean(tool, names)}`];
  }
  const lines = [`expected ${expect}, and got ${verdict}.`];
  const [first = ""] = message?.split("\n") ?? [];
  if (message) lines.push(verdict === "refused" ? message.replaceAll("\n", "\n  ") : first);
  if (before === undefined && /cannot be (?:read|known)|could not (?:be undone|read)/.test(first))
    lines.push("The case has no `before`, so the record could not be read.");
  if (/'s (?:strategy|guard)/.test(first)) return lines;
  const bearing = rulesOf(project).filter((rule) => namesTool(rule, tool) || !("target" in rule || "patterns" in rule));
  const listed = bearing.map((rule) => `  line ${rule.line}: ${textOf(rule)}${rule.watch ? " (watch)" : ""}`);
  return [...lines, bearing.length > 0 ? "The rules that may bear on it:" : "No rule bears on it.", ...listed];
}
