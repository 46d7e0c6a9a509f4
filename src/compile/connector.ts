import type { CatalogConnector, CatalogTool } from "../core/catalog.ts";
import { BEARER, configuredAuth } from "../core/config/credentials.ts";
import { serverUrlOf } from "../core/config/local.ts";
import type { ConnectorConfig } from "../core/config/types.ts";
import { canonicalJson } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { type Api, compileApi } from "./api.ts";
import { LOCK_FILE, type Lock, type LockedConnector, NO_TOOLS } from "./lock/file.ts";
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
  /** The tools that rules can name, which leaves out internal ones. */
  listed: DraftTool[];
  definitions: Definitions;
}

export function compileConnector(
  config: ConnectorConfig,
  description: Description | undefined,
  { names, report, countTokens, lock, acceptsAll }: { names: Names; report: Report; lock?: Lock } & CompileOptions,
): CompiledConnector {
  const warnings = new Set<string>();
  const warn = (text: string): void => void warnings.add(`Connector "${config.id}": ${text}`);
  const definitions = new Definitions();
  const locked = lock?.get(config.id);
  // A server is left out of a lock when it cannot be listed. Any other connector that is not there is new.
  if (lock && !locked && config.mcp) warn(`Its tools are not pinned, since ${LOCK_FILE} lacks it. Run toolweir lock.`);
  const api: Api = description
    ? compileApi(description, {
        config,
        definitions,
        names,
        report,
        warn,
        locked: lock && (locked ?? NO_TOOLS),
        acceptsAll,
      })
    : { about: "", baseUrl: config.baseUrl, auth: configuredAuth(config) ?? BEARER, routes: [], tools: [] };
  const tools = [...api.tools, ...(config.tools ?? []).map((code) => draftCodeTool(code, config, definitions))];
  checkReversals(config, tools);
  warnOfOddRules(config, warn);
  for (const text of destinationWarnings(config, api.baseUrl, tools)) warn(text);
  report.warnings.push(...warnings);

  const listed = tools.filter(({ code }) => !code?.internal);
  const offered = listed.filter(({ isHeld }) => !isHeld);
  report.tools.push(...offered.map(({ name, route, effect }) => ({ name, connector: config.id, route, effect })));
  report.masked.push(
    ...offered.flatMap((tool) => maskedIn(tool, tool.detail.tokenFields, [config.unmask, tool.rules.unmask])),
  );
  const listing = JSON.stringify(
    offered.map(({ name, title, description, detail }) => ({
      name,
      title,
      description,
      inputSchema: detail.published,
    })),
  );
  const tokens = offered.length === 0 ? 0 : (countTokens?.(listing) ?? Math.ceil(listing.length / BYTES_PER_TOKEN));
  const entry: CatalogConnector = {
    id: config.id,
    about: api.about || firstSentence(config.instructions ?? "", 160) || config.id,
    baseUrl: api.baseUrl && withoutTrailingSlash(api.baseUrl),
    auth: api.auth,
    tools: tools.map(finish),
    routes: api.routes,
    definitions: definitions.toCatalog(),
    pins: config.mcp && locked && !acceptsAll ? pinsOf(locked) : undefined,
    tokens,
    guide: api.guide,
  };
  return { entry, listed, definitions };
}

function pinsOf({ tools }: LockedConnector): CatalogConnector["pins"] {
  return Object.entries(tools).map(([name, { route = name, pinned }]) => [route, canonicalJson(pinned)]);
}

function finish({ name, route, patterns, effect, title, description, tags, isHeld, detail }: DraftTool): CatalogTool {
  return { name, route, patterns, effect, title, description, tags, isHeld, detail: JSON.stringify(detail) };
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
  if (config.mcp) return addressWarnings(config, [serverUrlOf(config) ?? []].flat());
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
