import type { Report } from "../compile/index.ts";

const MOST_SHOWN = 5;

/** What a build found, in brief and on standard error. `check` gives all of it. */
export function printFindings({ skipped, warnings }: Report): void {
  const findings = [
    ...skipped.map(({ route, reason }) => `Skipped ${route}: ${reason}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  for (const finding of findings.slice(0, MOST_SHOWN)) console.error(finding);
  if (findings.length > MOST_SHOWN) console.error(`toolweir check lists ${findings.length - MOST_SHOWN} more.`);
}
