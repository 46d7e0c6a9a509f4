import type { Operation } from "../../core/config/types.ts";
import type { JsonObject } from "../../lib/json.ts";
import { objectOf, stringsOf } from "../../lib/json.ts";
import { didYouMean } from "../../lib/nearest.ts";
import { splitPath } from "../../lib/paths.ts";
import type { Definitions } from "../schemas/definitions.ts";
import { findField, type Lookup, withField } from "../schemas/fields.ts";
import { UserError } from "../user-error.ts";

/** A fault in the config. Unlike one in the description it stops the build, since a guard may depend on it. */
export class RuleError extends UserError {}

interface RuleScope {
  /** Such as `Connector "acme", POST /monitors`. */
  where: string;
  definitions: Definitions;
  /** The tool's code builds its body, so no schema says what is in it. */
  openBody?: boolean;
}

type Moves = Record<string, string[]>;

/** The arguments as the model sends them, once the config has had its say. */
export function applyRules(
  declared: JsonObject,
  rules: Operation,
  scope: RuleScope,
): { input: JsonObject; moves: Moves } {
  let input = declared;
  for (const [rule, paths] of Object.entries({ force: Object.keys(rules.force ?? {}), hide: rules.hide ?? [] })) {
    for (const path of paths) {
      demand(declared, splitPath(path), rule, scope);
      input = withField(input, splitPath(path), { ...scope, anySpelling: true });
    }
  }
  const lifted = lift(input, rules.arguments ?? {}, scope);
  input = withDefaults(lifted.input, rules.defaults ?? {}, scope);

  checkGuardedPaths(input, rules, scope);
  return { input, moves: lifted.moves };
}

function checkGuardedPaths(input: JsonObject, rules: Operation, scope: RuleScope): void {
  // `current` may name a field of the GET on the same path. If it names nothing, the percentage cap denies.
  const { unit: _unit, current: _current, ...money } = rules.budget || {};
  const check = (rule: string, path: string | undefined): void => {
    if (path && !Object.hasOwn(rules.force ?? {}, path)) demand(input, splitPath(path), rule, scope);
  };
  for (const path of Object.values(money)) check("budget", path);
  for (const path of (typeof rules.confirm === "object" && rules.confirm.fields) || []) check("confirm.fields", path);
  // A wildcard there stands for any key, so only what comes before it can be checked.
  for (const path of rules.secretArguments ?? []) check("secretArguments", path.replace(/(?:^|\.)\*.*/, ""));
}

function demand(schema: JsonObject, keys: string[], rule: string, scope: RuleScope): Lookup & { found: true } {
  if (scope.openBody && keys[0] === "body") return { found: true, schema: {}, required: false, inArray: false };
  const lookup = findField(schema, keys, scope.definitions);
  if (lookup.found) return lookup;
  const path = keys.join(".");
  const hint = Object.hasOwn(objectOf(schema.properties), path)
    ? ` A dot means nesting: write ${keys.join("_")} in force and hide, or rename it in arguments.`
    : lookup.suggestion && ` Did you mean ${lookup.suggestion}?`;
  throw new RuleError(`${scope.where}: ${rule} names ${path}, which matches no argument.${hint ?? ""}`);
}

function lift(
  schema: JsonObject,
  wanted: Record<string, string>,
  scope: RuleScope,
): { input: JsonObject; moves: Moves } {
  const lifts = Object.entries(wanted).map(([name, path]) => {
    const keys = Object.hasOwn(objectOf(schema.properties), path) ? [path] : splitPath(path);
    const field = demand(schema, keys, "arguments", scope);
    if (field.inArray) throw new RuleError(`${scope.where}: arguments names ${path}, which is inside a list.`);
    return { name, keys, ...field };
  });
  const rest = lifts.reduce((left, { keys }) => withField(left, keys, scope), schema);
  const clash = lifts.find(({ name }) => Object.hasOwn(objectOf(rest.properties), name) || name.startsWith("_"));
  if (clash) throw new RuleError(`${scope.where}: arguments cannot use the name ${clash.name}, which is taken.`);
  const properties = {
    ...Object.fromEntries(lifts.map((each) => [each.name, each.schema])),
    ...objectOf(rest.properties),
  };
  const required = [...lifts.filter((each) => each.required).map(({ name }) => name), ...stringsOf(rest.required)];
  return {
    input: withArguments(rest, properties, required),
    moves: Object.fromEntries(lifts.map(({ name, keys }) => [name, keys])),
  };
}

function withDefaults(schema: JsonObject, defaults: JsonObject, scope: RuleScope): JsonObject {
  const properties = { ...objectOf(schema.properties) };
  for (const [name, value] of Object.entries(defaults)) {
    if (!Object.hasOwn(properties, name)) {
      const hint = didYouMean(name, Object.keys(properties));
      throw new RuleError(`${scope.where}: defaults names ${name}, which matches no top-level argument.${hint}`);
    }
    properties[name] = { ...objectOf(properties[name]), default: value };
  }
  const required = stringsOf(schema.required).filter((name) => !Object.hasOwn(defaults, name));
  return withArguments(schema, properties, required);
}

export function withArguments(schema: JsonObject, properties: JsonObject, required: string[]): JsonObject {
  const { required: _replaced, ...rest } = schema;
  return { ...rest, type: "object", properties, ...(required.length > 0 && { required }) };
}
