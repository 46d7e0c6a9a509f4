import type { CatalogConnector, CatalogTool } from "../core/catalog.ts";
import { BEARER, configuredAuth } from "../core/config/credentials.ts";
import type { ConnectorConfig } from "../core/config/types.ts";
import { didYouMean } from "../lib/nearest.ts";
import { type Api, compileApi } from "./api.ts";
import type { Description } from "./openapi/load.ts";
import { withoutTrailingSlash } from "./openapi/servers.ts";
import { warnOfOddRules } from "./redaction-rules.ts";
import type { CompileOptions, Report } from "./report.ts";
import { maskedIn } from "./report.ts";
import { Definitions } from "./schemas/definitions.ts";
import { type DraftTool, draftCodeTool } from "./tools/draft.ts";
import type { Names } from "./tools/names.ts";
import { firstSentence } from "./tools/prose.ts";
import { someOf, UserError } from "./user-error.ts";

const BYTES_PER_TOKEN = 4;
const LOOPBACK = /^(?:(?:.+\.)?localhost|127(?:\.\d+){3}|\[::1\])$/;

export interface CompiledConnector {
  entry: CatalogConnector;
  /** The tools that callers can list, which leaves out internal ones. */
  listed: DraftTool[];
  definitions: Definitions;
}

export function compileConnector(
  config: ConnectorConfig,
  description: Description | undefined,
  { names, report, countTokens }: { names: Names; report: Report } & CompileOptions,
): CompiledConnector {
  const warnings = new Set<string>();
  const warn = (text: string): void => void warnings.add(`Connector "${config.id}": ${text}`);
  const definitions = new Definitions();
  const api: Api = description
    ? compileApi(description, { config, definitions, names, report, warn })
    : { about: "", baseUrl: config.baseUrl, auth: configuredAuth(config) ?? BEARER, routes: [], tools: [] };
  const tools = [...api.tools, ...(config.tools ?? []).map((code) => draftCodeTool(code, config, definitions))];
  checkReversals(config, tools);
  warnOfOddRules(config, warn);
  for (const text of destinationWarnings(config, api.baseUrl, tools)) warn(text);
  report.warnings.push(...warnings);

  const listed = tools.filter(({ code }) => !code?.internal);
  report.tools.push(...listed.map(({ name, route, effect }) => ({ name, connector: config.id, route, effect })));
  report.masked.push(
    ...listed.flatMap((tool) => maskedIn(tool, tool.detail.tokenFields, [config.unmask, tool.rules.unmask])),
  );
  const listing = JSON.stringify(
    listed.map(({ name, title, description, detail }) => ({ name, title, description, inputSchema: detail.published })),
  );
  const tokens = listed.length === 0 ? 0 : (countTokens?.(listing) ?? Math.ceil(listing.length / BYTES_PER_TOKEN));
  const entry: CatalogConnector = {
    id: config.id,
    about: api.about || firstSentence(config.instructions ?? "", 160) || config.id,
    baseUrl: api.baseUrl && withoutTrailingSlash(api.baseUrl),
    auth: api.auth,
    tools: tools.map(finish),
    routes: api.routes,
    definitions: definitions.toCatalog(),
    tokens,
  };
  return { entry, listed, definitions };
}

function finish({ name, route, patterns, effect, title, description, tags, detail }: DraftTool): CatalogTool {
  return { name, route, patterns, effect, title, description, tags, detail: JSON.stringify(detail) };
}

function checkReversals({ id, prefix = "" }: ConnectorConfig, tools: DraftTool[]): void {
  const names = new Set(tools.map(({ name }) => name.slice(prefix.length)));
  for (const {
    name,
    route = `tool ${name}`,
    rules: { undo },
  } of tools) {
    if (typeof undo !== "object" || names.has(undo.tool)) continue;
    throw new UserError(
      `Connector "${id}", ${route}: undo names ${undo.tool}, which is none of its tools.${didYouMean(undo.tool, names)}`,
    );
  }
}

function destinationWarnings(config: ConnectorConfig, baseUrl: string | undefined, tools: DraftTool[]): string[] {
  if (config.mcp) return addressWarnings(config, [config.mcp]);
  if (config.serve || !tools.some(({ code }) => !code?.run)) return [];
  if (!baseUrl) {
    return config.baseUrlEnv
      ? []
      : ["No server names a host, so no call can be sent. Set baseUrl, or pass --upstream."];
  }
  const { origin, protocol, hostname } = new URL(baseUrl);
  const allowed = [origin, ...(config.allowOrigins ?? []).map((each) => new URL(each).origin)];
  const byOrigin = Map.groupBy(tools, ({ detail }) => new URL(detail.http?.server ?? origin).origin);
  const warnings = [...byOrigin]
    .filter(([other]) => !allowed.includes(other))
    .map(
      ([other, users]) =>
        `Until ${other} is in allowOrigins, calls are refused for ${someOf(users.map(({ name }) => name))}.`,
    );
  if (protocol === "http:" && !LOOPBACK.test(hostname) && !config.binding && config.credential !== "none") {
    warnings.push(`Keys travel to ${origin} unencrypted. Set baseUrl to an https URL.`);
  }
  return [...warnings, ...addressWarnings(config, [...byOrigin.keys()])];
}

function addressWarnings({ binding, mcp }: ConnectorConfig, urls: string[]): string[] {
  const addresses = urls.map((url) => new URL(url).hostname).filter((name) => /^\[|^[\d.]+$/.test(name));
  return (binding ? [] : addresses.filter((name) => !LOOPBACK.test(name))).map(
    (address) =>
      `${address} is an IP address, which a deployed Worker cannot reach. ` +
      `Set ${mcp ? "mcp" : "baseUrl"} to a URL with a host name, or use a binding.`,
  );
}
