import { maskedIn, type Report } from "../compile/index.ts";
import { someOf } from "../compile/user-error.ts";
import { driftIn, driftWarning } from "../connectors/remote/index.ts";
import type { Surface } from "../core/config/types.ts";
import { isInternal, type Tool } from "../core/connector.ts";
import { tokenFieldsOf } from "../core/token-fields.ts";
import { createDeployment } from "../deployment.ts";
import { oneLine } from "../lib/text.ts";
import { connectorsCutAt, instructionsOf } from "../mcp/instructions.ts";
import { listed } from "../mcp/publish.ts";
import { surfaceOf } from "../mcp/surfaces.ts";
import { operatorsStrategy } from "../pipeline/policy/strategies.ts";
import { fixedToolsOf, listedTools } from "./listing.ts";
import type { SourceOptions } from "./options.ts";
import { listServers } from "./remote-servers.ts";
import { suggestionsFor } from "./safer-settings.ts";
import { safetyReport } from "./safety.ts";
import { compileSource, type Project, resolveSource } from "./source.ts";
import { countTokens } from "./tokens.ts";
import { uncoveredTwins } from "./twins.ts";

/**
 * The size at which a list of tools counts as costly: a tenth of a 200,000-token context, spent before the conversation
 * starts.
 */
const COSTLY_TOKENS = 20_000;
/** How much of a server's instructions Claude Code keeps. */
const KEPT_CHARACTERS = 2048;

interface CheckReport extends Omit<Report, "suggestions" | "masked"> {
  masked?: Report["masked"];
  suggestions?: string[];
  tokens: Record<Surface, number>;
}

export async function check(options: SourceOptions & { json?: boolean }): Promise<void> {
  const project = await compileSource(resolveSource(options));
  const { config, catalog } = project;
  const remote = await addRemoteTools(project, options.mcp !== undefined);
  const cost = (surface: Surface, more: Tool[] = []): number =>
    countTokens(JSON.stringify([...listedTools(config, catalog, surface), ...more.map((tool) => listed(tool, []))]));
  const { tools, skipped, masked, warnings } = project.report;
  const suggestions = suggestionsFor(project);
  const tokens = {
    direct: cost("direct", [...remote.values()].flat()),
    lean: cost("lean"),
  };
  const report: CheckReport = {
    tools,
    skipped,
    masked: masked.length > 0 ? masked : undefined,
    warnings,
    suggestions: suggestions.length > 0 ? suggestions : undefined,
    tokens,
  };
  if (tokens.direct > COSTLY_TOKENS) {
    warnings.push(
      `The direct surface costs ${tokens.direct} tokens in every conversation. Serve the lean one (surface: "lean"), ` +
        'keep only the operations you need (expose: "listed"), or have clients send X-MCP-Toolsets.',
    );
  }
  warnings.push(...cutInstructions(project));
  console.log(options.json ? asJson(report) : `${asText(report)}\n\n${safetyOf(project, remote).join("\n")}`);
}

function cutInstructions({ config, catalog }: Project): string[] {
  const deployment = createDeployment(config, catalog);
  const surface = surfaceOf({ deployment, selectors: {} });
  const cut = connectorsCutAt(KEPT_CHARACTERS, config, surface).map((id) => `"${id}"`);
  if (cut.length === 0) return [];
  const text = instructionsOf(deployment, surface);
  const firstLost = oneLine(text.slice(KEPT_CHARACTERS), 40);
  return [
    `The instructions have ${text.length} characters, and Claude Code keeps ${KEPT_CHARACTERS}. That cuts those of ` +
      `${someOf(cut)}, from "${firstLost}" on. Shorten them, or put what matters first.`,
  ];
}

function safetyOf({ config, catalog }: Project, remote: Map<string, Tool[]>): string[] {
  const deployment = createDeployment(config, catalog);
  const tools = deployment.connectors.flatMap((connector) => remote.get(connector.id) ?? fixedToolsOf(connector));
  return safetyReport(tools, operatorsStrategy(catalog));
}

/** Adds the remote servers' tools to the report. `required` says that one of them is the whole source. */
async function addRemoteTools(project: Project, required: boolean): Promise<Map<string, Tool[]>> {
  const { report, catalog } = project;
  const served = new Map<string, Tool[]>();
  for (const [id, { connector, items }] of await listServers(project, { required, consequence: "are not counted" })) {
    const drifts = driftIn(catalog, id, items);
    const offered = [...connector.fixedTools().values()].filter((tool) => !isInternal(tool));
    const tools = offered.filter(({ upstreamName }) => !drifts.has(upstreamName));
    for (const { name, upstreamName: route, effect, rules } of tools) {
      report.tools.push({ name, connector: id, route, effect });
      report.masked.push(...maskedIn({ name, route }, tokenFieldsOf(route), [connector.config.unmask, rules.unmask]));
    }
    const held = offered.flatMap(({ upstreamName }) => drifts.get(upstreamName) ?? []);
    report.warnings.push(...held.map((drift) => driftWarning(id, drift)));
    served.set(id, tools);
  }
  const compiled = createDeployment(project.config, catalog).connectors.flatMap(fixedToolsOf);
  report.warnings.push(...uncoveredTwins([...compiled, ...[...served.values()].flat()], operatorsStrategy(catalog)));
  return served;
}

/** The report as JSON. Every tool has the same four keys, so one written in code has a null route. */
function asJson(report: CheckReport): string {
  return JSON.stringify(report, (key, value) => (key === "route" ? (value ?? null) : value), 2);
}

function asText({ tools, skipped, masked = [], warnings, suggestions = [], tokens }: CheckReport): string {
  const width = Math.max(0, ...tools.map(({ name }) => name.length));
  const sections = [
    tools.map(({ name, effect, route = "" }) => `${name.padEnd(width)}  ${effect.padEnd(11)}  ${route}`.trimEnd()),
    skipped.map(({ route, reason }) => `Skipped ${route}: ${reason}`),
    masked.map(
      ({ tool, route, fields }) =>
        `Masked in ${tool}${route ? ` (${route})` : ""}, where the value looks random: ${fields.join(", ")}`,
    ),
    warnings.map((warning) => `Warning: ${warning}`),
    suggestions.map((suggestion) => `Suggestion: ${suggestion}`),
    [
      `${tools.length} tools, ${skipped.length} skipped. ` +
        `Listing them costs ${tokens.direct} tokens on the direct surface, and ${tokens.lean} on the lean one.`,
    ],
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}
