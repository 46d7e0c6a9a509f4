// What a lock does to a description: tools keep their names and effects, and whatever is new is held back.

import type { ConnectorConfig } from "../../core/config/types.ts";
import { objectOf } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { publishSchema } from "../../lib/schema/publish.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import type { References } from "../openapi/references.ts";
import type { Definitions } from "../schemas/definitions.ts";
import { withField } from "../schemas/fields.ts";
import type { DraftTool } from "../tools/draft.ts";
import { effectOf } from "../tools/effect.ts";
import { rulesOf } from "../tools/selection.ts";
import { someOf } from "../user-error.ts";
import { type Field, fieldsOf, isUnlisted, MOST_ARGUMENTS } from "./fields.ts";
import { isAbove, LOCK_FILE, type LockedConnector, type LockedFields, lockedRoutes } from "./file.ts";

/** By route, the names that the lock keeps, under today's prefix. It keeps none once the config's `names` has changed. */
export function lockedNames(
  locked: LockedConnector | undefined,
  config: ConnectorConfig,
  routes?: string[],
): Map<string, string> {
  if (!locked || locked.names !== config.names) return new Map();
  const kept = lockedRoutes(locked, routes ?? routesOf(Object.values(locked.tools)));
  const local = (name: string): string => name.slice(locked.prefix?.length ?? 0);
  return new Map([...kept].map(([route, { name }]) => [route, (config.prefix ?? "") + local(name)]));
}

/** The config with each effect that a reworded description would lower, since only the config may lower one. */
export function withLockedEffects(
  locked: LockedConnector,
  config: ConnectorConfig,
  operations: ApiOperation[],
  references: References,
): ConnectorConfig {
  const kept = lockedRoutes(locked, routesOf(operations));
  const raised = operations.flatMap((operation) => {
    const rules = rulesOf(config, operation.route);
    const effect = kept.get(operation.route)?.tool.effect ?? "read";
    const isLowered = rules.effect === undefined && isAbove(effect, effectOf(operation, references));
    return isLowered ? [[operation.route, { ...rules, effect }]] : [];
  });
  return { ...config, operations: { ...config.operations, ...Object.fromEntries(raised) } };
}

/** Marks the tools that the lock lacks, and takes the arguments that it lacks out of the others. */
export function holdBack(
  locked: LockedConnector,
  tools: DraftTool[],
  definitions: Definitions,
  warn: (text: string) => void,
): void {
  const kept = lockedRoutes(locked, routesOf(tools));
  const held = tools.flatMap((tool) => {
    const entry = kept.get(tool.route ?? "");
    if (entry) return holdArguments(tool, entry.tool.arguments, definitions).map((path) => `${tool.name}.${path}`);
    tool.isHeld = true;
    return tool.name;
  });
  if (held.length > 0)
    warn(`${LOCK_FILE} holds back what is new: ${someOf(held)}. See toolweir diff, and accept it with toolweir lock.`);
}

export function routesOf(list: { route?: string }[]): string[] {
  return list.flatMap(({ route }) => route ?? []);
}

function holdArguments(tool: DraftTool, locked: LockedFields, definitions: Definitions): string[] {
  const { detail } = tool;
  // The schema may have grown past the bound, and the levels that the lock has must still be reached.
  const fields = fieldsOf(detail.input, definitions.flatten, 10 * MOST_ARGUMENTS, "request");
  // A field that became a list, or whose name changed only in case, is found by the same paths as before.
  const plain = (path: string): string => foldName(path.replaceAll("[]", ""));
  const known = new Set(Object.keys(locked).map(plain));
  const isKnown = (field: Field | undefined): boolean =>
    !field || known.has(plain(field.path)) || isOperatorsOwn(tool, field);
  const added = fields.filter(
    (field) =>
      !isKnown(field) && (!field.parent || known.has(plain(field.parent.path))) && !isUnlisted(field.path, locked),
  );
  if (added.length === 0) return [];

  let { input } = detail;
  const held: string[][] = [];
  for (const { path, keys } of added) {
    // A required parameter that the description fills in is still sent, with that value and no other.
    const filled = detail.defaults?.[path];
    const replacement = filled === undefined ? undefined : { enum: [filled], default: filled };
    input = withField(input, keys, { definitions, replacement });
    if (!replacement) held.push(keys, ...againAt(fields, keys));
  }
  // A schema that holds itself still refers to its shared definition, which other tools may have in full.
  const repeated = held.filter((keys) => keys.includes("**")).map((keys) => keys.slice(-1));
  const published = publishSchema(input, (name) =>
    repeated.reduce((shared, keys) => withField(shared, keys, { definitions }), definitions.get(name) ?? {}),
  );
  Object.assign(detail, { input, published, heldFields: held });
  return added.map(({ path }) => path);
}

/** A path cannot be sent without its variables, and the operator has seen an argument that the config names. */
function isOperatorsOwn({ detail, rules }: DraftTool, { path, parent }: Field): boolean {
  const isInPath = detail.http?.parameters.some((each) => each.in === "path" && each.argument === path);
  return !parent && (isInPath || Object.hasOwn({ ...rules.arguments, ...objectOf(rules.defaults) }, path));
}

/** Where a schema holds itself, a new field is there again at every depth. */
function againAt(fields: Field[], keys: string[]): string[][] {
  return fields.flatMap(({ keys: place, repeats }) => {
    const isAround = repeats?.keys.every((key, at) => key === keys[at]) && repeats.keys.length < keys.length;
    return isAround ? [[...place, "**", ...keys.slice(repeats?.keys.length)]] : [];
  });
}
