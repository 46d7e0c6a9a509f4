import type { CatalogConnector } from "../catalog/types.ts";
import type { ConnectorConfig } from "../config/types.ts";
import { didYouMean } from "../support/nearest.ts";
import type { Description } from "./openapi/load.ts";
import { objectOf, textOf } from "./openapi/nodes.ts";
import { type Failure, listOperations } from "./openapi/operations.ts";
import { MissingFile } from "./openapi/references.ts";
import { Replies } from "./openapi/replies.ts";
import { BEARER, credentialTest, describedAuth } from "./openapi/security.ts";
import { firstServer, serverUrl } from "./openapi/servers.ts";
import type { Report } from "./report.ts";
import { Converter } from "./schemas/convert.ts";
import type { Definitions } from "./schemas/definitions.ts";
import { suggestVerify } from "./suggest.ts";
import { type DraftTool, draftOperation } from "./tools/draft.ts";
import type { Names } from "./tools/names.ts";
import { pathOf } from "./tools/parameters.ts";
import { firstSentence } from "./tools/prose.ts";
import { linkTools } from "./tools/relations.ts";
import { RuleError } from "./tools/rules.ts";
import { messageOf, someOf, UserError } from "./user-error.ts";

export type Api = Pick<CatalogConnector, "about" | "baseUrl" | "auth" | "routes"> & { tools: DraftTool[] };

export interface ApiScope {
  config: ConnectorConfig;
  definitions: Definitions;
  names: Names;
  report: Report;
  warn(text: string): void;
}

/** Makes a tool of each exposed operation. One that cannot be a tool is reported, and the rest go on. */
export function compileApi(description: Description, { config, definitions, names, report, warn }: ApiScope): Api {
  const { operations, failures: unreadable, faults } = listOperations(description);
  const routes = [...operations, ...unreadable].map(({ route }) => route);
  checkOperationKeys(config, routes, unreadable);
  const isExposed = ({ route }: { route: string }): boolean =>
    config.expose === "listed" ? Boolean(config.operations?.[route]) : config.operations?.[route] !== false;
  const rulesOf = (route: string): DraftTool["rules"] => config.operations?.[route] || {};
  const exposed = operations.filter(isExposed);
  const unnamed = exposed.filter(({ route }) => !rulesOf(route).name);
  const clashes: string[] = [];
  const assigned = names.assign(unnamed, config, (text) => clashes.push(text));

  const declaredAuth = config.auth ?? describedAuth(description, operations);
  const auth = declaredAuth ?? BEARER;
  const { references } = description;
  const badPatterns = new Set<string>();
  const replies = new Replies(references);
  const context = {
    config,
    references,
    definitions,
    replies,
    converter: new Converter(references, definitions, {
      assertFormats: false,
      onBadPattern: (p) => badPatterns.add(p),
    }),
    isCredential: credentialTest(description, operations, auth),
  };
  const baseUrl = config.baseUrl ?? firstServer(description, operations);
  const relativeTo = description.url.protocol === "file:" ? baseUrl : description.url.href;
  const failures = unreadable.filter(isExposed);
  const tools = exposed.flatMap((operation) => {
    const { route, servers } = operation;
    try {
      const name = assigned.get(route) ?? `${config.prefix ?? ""}${rulesOf(route).name}`;
      const server = config.baseUrl || !servers[0] ? baseUrl : serverUrl(servers[0], relativeTo);
      if (baseUrl && !server) throw new UserError("Its own server is not a usable http URL; set baseUrl.");
      const tool = draftOperation(operation, name, rulesOf(route), context);
      if (tool.detail.http && server !== baseUrl) tool.detail.http.server = server;
      return [tool];
    } catch (error) {
      if (error instanceof RuleError) throw error;
      failures.push({ route, error });
      return [];
    }
  });
  if (tools.length === 0 && (failures.length > 0 || operations.length === 0)) throw unusable(description, failures);
  linkTools(tools, replies);

  report.skipped.push(...failures.map(({ route, error }) => ({ route, reason: messageOf(error) })));
  report.suggestions.push({
    connector: config.id,
    verify: suggestVerify(operations, replies),
    secretFields: replies.secretLookingFields(exposed),
  });
  for (const text of clashes) warn(`${text} Set a name in operations to choose.`);
  for (const pattern of badPatterns) warn(`The pattern ${pattern} is not enforced, since JavaScript cannot use it.`);
  for (const text of new Set(
    [...faults, ...replies.faults]
      .map(messageOf)
      .filter((text) => !report.skipped.some(({ reason }) => reason === text)),
  )) {
    warn(`${text} Fields marked as passwords there are not known.`);
  }
  if (config.credential !== "none" && !config.auth) {
    const dropped = tools
      .flatMap(({ detail }) => detail.credentialFields ?? [])
      .filter((name) => !/^authorization$/i.test(name));
    if ("basic" in auth)
      warn("The key is sent as the Basic user name, with no password. Set auth if the API wants both.");
    if (!declaredAuth && dropped.length > 0) {
      warn(`The key is sent as a Bearer token, and not in ${someOf(dropped)}. Set auth if the API wants it there.`);
    }
  }
  return {
    about: aboutOf(description),
    baseUrl,
    auth,
    tools,
    routes: [
      ...new Set(routes.filter((route) => !route.startsWith("*")).map((route) => route.replace(/(?<= ).*/, pathOf))),
    ],
  };
}

function checkOperationKeys({ id, operations = {} }: ConnectorConfig, routes: string[], unreadable: Failure[]): void {
  const known = new Set(routes);
  for (const key of Object.keys(operations)) {
    if (known.has(key)) continue;
    const broken = unreadable.find(({ route }) => route === key.replace(/^\S+/, "*"));
    const hint = broken ? ` ${messageOf(broken.error)}` : didYouMean(key, routes);
    throw new UserError(`Connector "${id}": operations names "${key}", which matches no route.${hint}`);
  }
}

function unusable({ name }: Description, failures: Failure[]): UserError {
  const missing = failures.flatMap(({ error }) => (error instanceof MissingFile ? [error.file] : []));
  const [first] = failures;
  if (!first) return new UserError(`${name} has no operations under "paths".`);
  const cause = `${first.route}: ${messageOf(first.error)}`;
  if (new Set(missing).size < 2) return new UserError(`No operation of ${name} is usable. ${cause}`);
  return new UserError(
    `No operation of ${name} is usable, since it refers to files that are missing: ${someOf(missing, 10)}. ` +
      `Put them beside it, or use a bundled description. ${cause}`,
  );
}

function aboutOf({ root }: Description): string {
  const info = objectOf(root.info);
  const title = firstSentence(textOf(info.title), 80);
  const summary = firstSentence(textOf(info.summary ?? info.description), 160);
  return summary.includes(title) ? summary : [title, summary].filter(Boolean).join(": ");
}
