import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HISTORY_TOOL } from "../../core/own-names.ts";
import { createDeployment } from "../../deployment.ts";
import { simplestRead } from "../../mcp/lean/quick-start.ts";
import { guardsOf } from "../../pipeline/guards/hooks.ts";
import { operatorsStrategy } from "../../pipeline/policy/strategies.ts";
import { fixedToolsOf } from "../listing.ts";
import type { Project, Source } from "../source.ts";
import { CASES_FILE } from "../test/cases.ts";

/** The source's own cases, or else one that passes and examples to fill in. */
export function starterCases({ file, plan }: Source, { config, catalog }: Project): string | Uint8Array {
  const beside = file ?? plan?.strategy;
  const own = beside && join(dirname(beside), CASES_FILE);
  if (own && existsSync(own)) return readFileSync(own);
  const deployment = createDeployment(config, catalog);
  const tools = deployment.connectors
    .filter(({ traits }) => traits.hasUpstream)
    .flatMap(fixedToolsOf)
    .filter((tool) => !tool.code && guardsOf(tool).length === 0);
  const read = simplestRead(tools, operatorsStrategy(catalog))?.name ?? HISTORY_TOOL;
  return `# \`npm test\` runs these calls through your rules, in order, and sends nothing.
# expect is allowed, confirm, approve or refused. Add a case on each side of every rule.

- tool: ${read}
  arguments: {}
  expect: allowed

# - tool: ${tools.find(({ effect }) => effect !== "read")?.name ?? "update_item"}
#   arguments: { body: { amount: 5000 } }
#   before: { amount: 100 } # the record as it is, for rules that read it
#   at: 2026-03-02T10:00Z # for write_hours and the totals
#   expect: refused
`;
}
