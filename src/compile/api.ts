import type { CatalogConnector } from "../core/catalog.ts";
import { BEARER, configuredAuth } from "../core/config/credentials.ts";
import type { Auth, ConnectorConfig } from "../core/config/types.ts";
import { objectOf } from "../lib/json.ts";
import { shorten } from "../lib/schema/publish-text.ts";
import { authNeeds } from "./auth-needs.ts";
import { guideTo } from "./guide.ts";
import { type LockedConnector, lockedRoutes } from "./lock/file.ts";
import { holdBack, lockedArguments, lockedNames, routesOf, withLockedEffects } from "./lock/hold.ts";
import { withDescribedUrls } from "./openapi/flows.ts";
import type { Description } from "./openapi/load.ts";
import { textOf } from "./openapi/nodes.ts";
import { type DescribedOperations, type Failure, listOperations } from "./openapi/operations.ts";
import { MissingFile } from "./openapi/references.ts";
import { Replies } from "./openapi/replies.ts";
import { credentialTest, describedAuth, securitySchemes } from "./openapi/security.ts";
import { firstServer, ownServer } from "./openapi/servers.ts";
import { warnOfStrayPaths, warnOfStrayUnmask } from "./redaction-rules.ts";
import type { Report } from "./report.ts";
import { Converter } from "./schemas/convert.ts";
import type { Definitions } from "./schemas/definitions.ts";
import { suggestSafeguards, suggestVerify } from "./suggest.ts";
import { type DraftTool, draftOperation } from "./tools/draft.ts";
import type { Names } from "./tools/names.ts";
import { templateOf } from "./tools/path-template.ts";
import { firstSentence } from "./tools/prose.ts";
import { linkTools, noteRivalQueries } from "./tools/relations.ts";
import { RuleError } from "./tools/rules.ts";
import { select } from "./tools/selection.ts";
import { messageOf, someOf, UserError } from "./user-error.ts";

export type Api = Pick<CatalogConnector, "about" | "baseUrl" | "auth" | "routes" | "guide"> & { tools: DraftTool[] };

interface ApiScope {
  config: ConnectorConfig;
  definitions: Definitions;
  names: Names;
  report: Report;
  /** The connector's entry in the lock, if there is a lock. Its names are kept. */
  locked?: LockedConnector;
  /** Nothing is held back, and no effect is kept. */
  acceptsAll?: boolean;
  warn(text: string): void;
}

/** Makes a tool of each exposed operation. One that cannot be a tool is reported, and the rest go on. */
export function compileApi(description: Description, scope: ApiScope): Api {
  const { definitions, names, report, warn, locked } = scope;
  const enforced = scope.acceptsAll ? undefined : locked;
  const { references } = description;
  const all = listOperations(description);
  const { operations, failures, faults, config: selected, patterns } = select(all, scope.config);
  const config = enforced ? withLockedEffects(enforced, selected, operations, references) : selected;
  const schemes = securitySchemes(description);
  const describedUrl = firstServer(description, all.operations);
  const chosenAuth = configuredAuth(config);
  const declaredAuth = chosenAuth
    ? withDescribedUrls(chosenAuth, config, [...schemes.values()], describedUrl)
    : describedAuth(description, all.operations);
  const auth = declaredAuth ?? BEARER;
  const baseUrl = config.baseUrl ?? describedUrl;
  const replies = new Replies(references);
  const converter = new Converter(references, definitions, {
    assertFormats: false,
    onBadPattern: (pattern) => warn(`The pattern ${shorten(pattern, 80)} is not enforced: JavaScript cannot use it.`),
  });
  const isCredential = credentialTest(description, all.operations, auth);
  const context = { config, references, definitions, replies, converter, isCredential };
  const assigned = names.assign(operations, all.operations, config, {
    warn,
    locked: lockedNames(locked, config, routesOf(operations)),
  });

  const kept = locked && lockedRoutes(locked, routesOf(operations));
  const tools: DraftTool[] = [];
  for (const operation of operations) {
    const { route } = operation;
    try {
      const server = config.baseUrl ? undefined : ownServer(operation, description, baseUrl);
      const earlier = kept?.get(route)?.tool;
      const own = { ...context, lockedArguments: earlier && lockedArguments(earlier, route) };
      const tool = draftOperation(operation, { name: assigned.get(route) ?? "", server }, own);
      tools.push(patterns.get(route)?.length ? { ...tool, patterns: patterns.get(route) } : tool);
    } catch (error) {
      if (error instanceof RuleError) throw error;
      failures.push({ route, error });
    }
  }
  if (tools.length === 0 && (failures.length > 0 || all.operations.length === 0)) throw unusable(description, failures);
  if (enforced) holdBack(enforced, tools, definitions, warn);
  const offered = tools.filter(({ isHeld }) => !isHeld);
  linkTools(offered, replies);
  noteRivalQueries(tools, routesOf([...all.operations, ...all.failures]));
  for (const tool of tools) warnOfStrayPaths(tool, replies, warn);
  warnOfStrayUnmask(config, operations, replies, warn);

  const skipped = failures.map(({ route, error }) => ({ route, reason: messageOf(error) }));
  report.skipped.push(...skipped);
  const { warnings, ...suggestedAuth } = authNeeds(config, auth, schemes, operations);
  for (const warning of warnings) warn(warning);
  report.suggestions.push({
    connector: config.id,
    ...suggestedAuth,
    verify: suggestVerify(all.operations, replies),
    secretFields: replies.secretLookingFields(operations),
    ...suggestSafeguards(config, tools, { replies, definitions }),
  });
  for (const fault of new Set([...faults, ...replies.faults].map(messageOf))) {
    if (!skipped.some(({ reason }) => reason === fault)) warn(`${fault} Passwords in that reply are not known.`);
  }
  if (config.credential !== "none" && !chosenAuth) warnOfGuessedAuth(declaredAuth, tools, warn);
  return {
    about: aboutOf(description),
    baseUrl,
    auth,
    tools,
    routes: allRoutes(all),
    guide: guideTo(offered, replies, config),
  };
}

function allRoutes({ operations, failures }: DescribedOperations): string[] {
  const routes = [...operations, ...failures].map((each) =>
    each.route.replace(/(?<= ).*/, (key) => templateOf(key, "parameters" in each ? each.parameters : []).withPatterns),
  );
  return [...new Set(routes)].filter((route) => !route.startsWith("*"));
}

function warnOfGuessedAuth(declared: Auth | undefined, tools: DraftTool[], warn: ApiScope["warn"]): void {
  const fields = tools.flatMap(({ detail }) => detail.credentialFields ?? []);
  const dropped = fields.filter((name) => name.toLowerCase() !== "authorization");
  if (declared && "basic" in declared) {
    warn("The key is sent as the Basic user name, with no password. Set auth if the API wants both.");
  } else if (!declared && dropped.length > 0) {
    warn(`The key is sent as a Bearer token, and not in ${someOf(dropped)}. Set auth if the API wants it there.`);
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
