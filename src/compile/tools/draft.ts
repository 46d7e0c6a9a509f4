import type { CatalogTool, ToolDetail } from "../../core/catalog.ts";
import type { CodeTool } from "../../core/config/code.ts";
import type { ConnectorConfig, Operation } from "../../core/config/types.ts";
import { tokenFieldsOf } from "../../core/token-fields.ts";
import type { JsonObject } from "../../lib/json.ts";
import { publishWith } from "../../lib/schema/publish.ts";
import type { LockedFields } from "../lock/file.ts";
import { localReferences } from "../openapi/load.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { acceptHeader, Replies, replyHeaders } from "../openapi/replies.ts";
import { tokenFieldsIn } from "../openapi/security.ts";
import { Converter } from "../schemas/convert.ts";
import type { Definitions } from "../schemas/definitions.ts";
import { withField } from "../schemas/fields.ts";
import { messageOf } from "../user-error.ts";
import { readBody } from "./body.ts";
import type { RequestContext } from "./context.ts";
import { effectOf } from "./effect.ts";
import { withImpliedValues } from "./implied.ts";
import { readParameters } from "./parameters.ts";
import { describeOperation, titleOf } from "./prose.ts";
import { readsByPost } from "./read-by-post.ts";
import { applyRules, RuleError, withArguments } from "./rules.ts";
import { rulesOf } from "./selection.ts";

/** A tool whose detail can still be added to. */
export interface DraftTool extends Omit<CatalogTool, "detail"> {
  detail: ToolDetail;
  rules: Operation;
  /** One of these two is what it was made from. */
  operation?: ApiOperation;
  code?: CodeTool;
  /** For the lock. It is worked out only when asked for. */
  replyFields?(): LockedFields;
}

export function draftOperation(
  operation: ApiOperation,
  { name, server }: { name: string; server?: string },
  connector: Omit<RequestContext, "claimed"> & { replies: Replies },
): DraftTool {
  const { config, definitions, replies } = connector;
  const rules = rulesOf(config, operation.route);
  const claimed = new Set([
    ...Object.keys(rules.force ?? {}),
    ...(rules.hide ?? []),
    ...Object.values(rules.arguments ?? {}),
  ]);
  const context = { ...connector, claimed };
  const { path, fixedQuery, list, credentials } = readParameters(operation, context);
  const body = readBody(operation, context);
  const fields = [
    ...list.map(({ http, schema, required }) => ({ name: http.argument, schema, required })),
    ...(body ? [{ name: "body", schema: body.schema, required: body.http.required }] : []),
  ];
  let declared = withArguments(
    {},
    Object.fromEntries(fields.map((field) => [field.name, field.schema])),
    fields.filter((field) => field.required).map((field) => field.name),
  );
  for (const field of body?.credentials ?? []) declared = withField(declared, field.split("."), { definitions });

  const { input: ruled, moves } = applyRules(declared, rules, {
    where: `Connector "${config.id}", ${operation.route}`,
    definitions,
  });
  const effect = rules.effect ?? effectOf(operation, connector.references);
  const { input, defaults } = withImpliedValues(ruled, { moves, effect, definitions });
  const isUndecided = effect === "write" && rules.effect === undefined && rules.repeatable !== false;
  const bodyFields = [...definitions.flatten(body?.schema).properties.keys()];
  const given = [
    ...list.flatMap(({ http }) => (http.in === "query" ? http.name : [])),
    ...(body && bodyFields.length === 0 ? ["content"] : bodyFields),
  ];
  const prose = describeOperation(operation, name);
  return {
    name,
    route: operation.route,
    effect,
    title: prose.title,
    description: rules.description ?? prose.description,
    tags: operation.tags,
    rules,
    operation,
    replyFields: () => replies.lockedFields(operation),
    detail: {
      ...schemasOf(input, definitions),
      readsWhen: isUndecided ? readsByPost(operation, given, connector.references) : undefined,
      defaults,
      secretFields: unlessEmpty(replies.passwordFields(operation)),
      tokenFields: unlessEmpty(tokenFieldsIn(operation, replies)),
      credentialFields: unlessEmpty([...credentials, ...(body?.credentials ?? [])]),
      http: {
        method: operation.method,
        path,
        fixedQuery,
        server,
        parameters: list.map(({ http }) => http),
        body: body?.http,
        moves: Object.keys(moves).length > 0 ? moves : undefined,
        accept: acceptHeader(operation),
        mayLinkOn: (effect === "read" && replies.mayLinkOn(operation)) || undefined,
        replyHeaders: unlessEmpty(replyHeaders(operation)),
      },
    },
  };
}

export function draftCodeTool(code: CodeTool, config: ConnectorConfig, definitions: Definitions): DraftTool {
  const where = `Connector "${config.id}", tool ${code.name}`;
  const references = localReferences(code.input);
  const converter = new Converter(references, definitions, {
    assertFormats: true,
    onBadPattern(pattern) {
      throw new RuleError(`${where}: JavaScript cannot compile the pattern ${pattern} with the u flag.`);
    },
  });
  try {
    const whole = converter.expand(code.input);
    const { types, properties, required } = definitions.flatten(whole);
    if (types.length > 0 && !types.includes("object")) throw new RuleError(`${where}: input must describe an object.`);
    const odd = [...properties.keys()].find((name) => !/^[\w.-]{1,64}$/.test(name));
    if (odd !== undefined) throw new RuleError(`${where}: clients refuse the argument name "${odd}".`);
    const extensions = Object.entries(code.input).filter(([key]) => key.startsWith("x-"));
    const declared = withArguments(
      { ...whole, ...Object.fromEntries(extensions) },
      Object.fromEntries(properties),
      required,
    );
    const { input } = applyRules(declared, code, { where, definitions, openBody: code.request !== undefined });
    return {
      name: (config.prefix ?? "") + code.name,
      effect: code.effect,
      title: code.title ?? titleOf(code.name),
      description: code.description,
      tags: code.tags ?? [],
      rules: code,
      code,
      detail: {
        ...schemasOf(input, definitions),
        secretFields: unlessEmpty(new Replies(references).passwordsIn([code.input])),
        tokenFields: unlessEmpty(tokenFieldsOf(code.name)),
      },
    };
  } catch (error) {
    throw error instanceof RuleError ? error : new RuleError(`${where}: ${messageOf(error)}`);
  }
}

function schemasOf(input: JsonObject, definitions: Definitions): Pick<ToolDetail, "input" | "published"> {
  definitions.use(input);
  return { input, published: publishWith(definitions.flatten, input) };
}

function unlessEmpty(list: string[]): string[] | undefined {
  return list.length > 0 ? list : undefined;
}
