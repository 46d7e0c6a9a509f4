import { isObject, type Json, type JsonObject, listOf } from "../json.ts";
import { foldName } from "../paths.ts";
import { Allowance } from "./allowance.ts";
import { choicesOf, typesOf } from "./assertions.ts";
import { type Resolve, SchemaDocument, unionsOf } from "./document.ts";
import { declaredSchemas, elementSchema, invitesOthers, propertyNames, propertySchemas } from "./members.ts";

const STEPS = 100_000;
const DEEPEST_LEAF = 4;
const MOST_LEAVES = 300;
const INDEX = /^(?:\d+|\*)$/;

/**
 * Whether a schema allows arguments to have a value at `path`. If not, `known` lists the property names at the level
 * where the path failed. An object that declares no properties, or explicitly allows others, takes any name. An array's
 * index may be a number, `*` or left out.
 */
export function declaresPath(
  schema: JsonObject,
  resolve: Resolve | undefined,
  path: string[],
): { found: true } | { found: false; known: string[] } {
  const document = new SchemaDocument(schema, resolve);
  const allowance = new Allowance(STEPS);
  let current: Json = schema;
  for (const [depth, key] of path.entries()) {
    const direct = document.facets(current);
    const facets = INDEX.test(key) ? direct : withElements(document, direct);
    const members = facets.flatMap((facet) => {
      const element = INDEX.test(key) ? elementSchema(facet, Number(key) || 0) : undefined;
      return element === undefined ? declaredSchemas(facet, key, allowance) : [element];
    });
    if (members.length === 0) {
      const known = propertyNames(facets);
      const open = facets.some(invitesOthers) || (known.length === 0 && isFreeForm(facets, depth === 0));
      return open ? { found: true } : { found: false, known };
    }
    current = { anyOf: members };
  }
  return { found: true };
}

/**
 * The schemas that declare the value at `path`, whose names may be in any spelling, with those of its elements after
 * them if it is a list. `undefined` where the path is not declared, even if an open object would take it.
 */
export function declaredAt(schema: JsonObject, resolve: Resolve | undefined, path: string[]): JsonObject[] | undefined {
  const document = new SchemaDocument(schema, resolve);
  const allowance = new Allowance(STEPS);
  let facets = document.facets(schema);
  for (const key of path) {
    const members = (INDEX.test(key) ? facets : withElements(document, facets)).flatMap((facet): Json[] => {
      if (INDEX.test(key)) return [elementSchema(facet, Number(key) || 0)].filter((each) => each !== undefined);
      const names = propertyNames([facet]).filter((name) => foldName(name) === foldName(key));
      return names.flatMap((name) => declaredSchemas(facet, name, allowance));
    });
    if (members.length === 0) return undefined;
    facets = document.facets({ anyOf: members });
  }
  return withElements(document, facets);
}

/** A declared value that has no fields of its own. Its path leaves out the indexes of lists. */
export interface Leaf {
  path: string[];
  types: string[];
  hasChoices: boolean;
}

/** The leaves of a schema, shallowest first. It stops at a bound, since a schema may refer to itself. */
export function leavesOf(schema: JsonObject, resolve: Resolve | undefined): Leaf[] {
  const document = new SchemaDocument(schema, resolve);
  const allowance = new Allowance(Number.POSITIVE_INFINITY);
  const queue: [path: string[], schema: Json][] = [[[], schema]];
  const leaves: Leaf[] = [];
  for (const [path, node] of queue) {
    const facets = withElements(document, document.facets(node));
    const names = propertyNames(facets);
    if (names.length === 0 && path.length > 0)
      leaves.push({ path, types: facets.flatMap(typesOf), hasChoices: facets.flatMap(choicesOf).length > 0 });
    if (path.length >= DEEPEST_LEAF || queue.length >= MOST_LEAVES) continue;
    for (const name of names)
      queue.push([[...path, name], { anyOf: facets.flatMap((facet) => declaredSchemas(facet, name, allowance)) }]);
  }
  return leaves;
}

function withElements(document: SchemaDocument, facets: JsonObject[]): JsonObject[] {
  const all = new Set(facets);
  for (const facet of all) for (const inner of document.facets(elementSchema(facet, 0))) all.add(inner);
  return [...all];
}

function isFreeForm(facets: JsonObject[], root: boolean): boolean {
  if (facets.some((facet) => facet.additionalProperties === false || (root && facet.properties))) return false;
  const types = facets.flatMap(typesOf);
  if (types.length === 0) return facets.every((facet) => choicesOf(facet).length === 0);
  return types.includes("object") || facets.some((facet) => typesOf(facet).includes("array") && !hasItems(facet));
}

function hasItems({ items }: JsonObject): boolean {
  return isObject(items) && Object.keys(items).length > 0;
}

/** The schema of whatever is at `path`, or `undefined` where nothing is said of it. */
export function schemaAt(document: SchemaDocument, path: string[]): Json | undefined {
  const allowance = new Allowance(STEPS);

  function narrow(schema: Json | undefined, key: string, outer: Json[]): Json | undefined {
    allowance.spend();
    if (!isObject(schema) || outer.includes(schema)) return undefined;
    const within = (part: Json | undefined): Json[] => {
      const member = narrow(part, key, [...outer, schema]);
      return member === undefined ? [] : [member];
    };
    const element = elementSchema(schema, Number(key) || 0);
    const parts = [
      ...(element === undefined
        ? propertySchemas(schema, key, allowance)
        : INDEX.test(key)
          ? [element]
          : within(element)),
      ...[document.target(schema), ...listOf(schema.allOf)].flatMap(within),
      ...unionsOf(schema)
        .map((branches) => ({ anyOf: branches.flatMap(within) }))
        .filter(({ anyOf }) => anyOf.length > 0),
    ];
    return parts.length > 1 ? { allOf: parts } : parts[0];
  }

  return path.reduce<Json | undefined>((schema, key) => narrow(schema, key, []), document.root);
}
