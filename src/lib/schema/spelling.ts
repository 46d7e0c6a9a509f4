import { isObject, type Json, type JsonObject, objectOf } from "../json.ts";
import { foldName } from "../paths.ts";
import type { SchemaDocument } from "./document.ts";
import { elementSchema } from "./members.ts";

export interface Respelt {
  value: JsonObject;
  /** The paths of fields that were given under their own name and under another too. Both are still there. */
  doubled: string[];
}

/** What the schemas of one place say, kept so that the elements of a list share the work. */
interface Shape {
  /** Declared names, by their folded form. */
  names: Map<string, string[]>;
  /** Its other keys are data, such as labels, whose spelling is the user's. */
  isMap: boolean;
  member(name: string): Shape | undefined;
  element(): Shape | undefined;
}

/**
 * Gives each nested field the name that its schema declares, so that `Role` is validated, guarded and sent as `role`.
 * Many servers would read it so, and the rest would ignore it and say nothing.
 */
export function respell(shape: Shape | undefined, args: JsonObject): Respelt {
  const doubled: string[] = [];

  function visit(value: Json | undefined, place: Shape | undefined, path: string[]): Json | undefined {
    if (!place) return value;
    if (Array.isArray(value)) {
      const elements = value.map((element) => visit(element, place.element(), path) ?? null);
      return elements.every((element, index) => element === value[index]) ? value : elements;
    }
    if (!isObject(value)) return value;
    const taken = new Set(Object.keys(value));
    const entries = Object.entries(value).map(([given, child]) => {
      // The top level needs none of this, since validation refuses a name that it does not know.
      let name = path.length === 0 ? given : declaredName(place, given);
      if (name !== given && taken.has(name)) {
        doubled.push([...path, name].join("."));
        name = given;
      }
      taken.add(name);
      const isContainer = typeof child === "object" && child !== null;
      return [name, isContainer ? visit(child, place.member(name), [...path, name]) : child] as const;
    });
    const isSame = entries.every(([name, child]) => Object.hasOwn(value, name) && value[name] === child);
    return isSame ? value : Object.fromEntries(entries);
  }

  return { value: visit(args, shape, []) as JsonObject, doubled };
}

function declaredName({ names, isMap }: Shape, given: string): string {
  const declared = names.get(folded(given));
  return isMap || !declared || declared.includes(given) ? given : (declared[0] as string);
}

/** PHP reads a space or a dot in a form's field as `_`. */
function folded(name: string): string {
  return foldName(name).replace(/[ .]/g, "");
}

/** A schema may refer to itself, so the shapes inside are worked out only when a value reaches them. */
export function shapeOf(document: SchemaDocument, schemas: (Json | undefined)[]): Shape | undefined {
  // Gathered in one walk, because the subtypes of a union often lead to the same schemas.
  const facets = document.facets({ anyOf: schemas.filter(isObject) }).slice(1);
  if (facets.length === 0) return undefined;
  const properties = facets.map((facet) => objectOf(facet.properties));
  const declared = new Set(properties.flatMap(Object.keys));
  const others = facets.flatMap((facet) => [
    ...Object.values(objectOf(facet.patternProperties)),
    ...(Object.keys(objectOf(facet.additionalProperties)).length > 0 ? [facet.additionalProperties] : []),
  ]);
  const inner = new Map<string | symbol, Shape | undefined>();
  const remembered = (key: string | symbol, parts: () => (Json | undefined)[]): Shape | undefined => {
    if (!inner.has(key)) inner.set(key, shapeOf(document, parts()));
    return inner.get(key);
  };
  return {
    names: Map.groupBy(declared, folded),
    isMap: others.length > 0,
    member: (name) =>
      declared.has(name)
        ? remembered(name, () => properties.map((each) => (Object.hasOwn(each, name) ? each[name] : undefined)))
        : remembered(OTHER, () => others),
    element: () => remembered(ELEMENT, () => facets.map((facet) => elementSchema(facet, 0))),
  };
}

const OTHER = Symbol();
const ELEMENT = Symbol();
