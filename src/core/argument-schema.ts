import { type Json, type JsonObject, listOf } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { valueAt } from "../lib/paths.ts";
import { Allowance, TooMuchWork } from "../lib/schema/allowance.ts";
import { Checker } from "../lib/schema/checker.ts";
import { BrokenSchema, type Resolve, SchemaDocument } from "../lib/schema/document.ts";
import { excerpt } from "../lib/schema/excerpt.ts";
import { holdsJsonText, withJsonTextRead } from "../lib/schema/json-text.ts";
import { declaredSchemas, invitesOthers, propertyNames, publishedProperties } from "../lib/schema/members.ts";
import { withoutNulls } from "../lib/schema/nulls.ts";
import { fault, formatPath, MOST_PROBLEMS, type Problem } from "../lib/schema/problem.ts";
import { repair } from "../lib/schema/repair.ts";
import { type Respelt, respell, shapeOf } from "../lib/schema/spelling.ts";
import { schemaAt } from "../lib/schema/walk.ts";
import { clip } from "../lib/text.ts";
import { Refusal } from "./refusal.ts";

/**
 * An argument that a client adds and the model did not write. n8n sends its workflow's input along with `toolCallId`.
 */
const CLIENT_EXTRAS = new Set(["toolCallId", "tool_call_id", "random_string"]);
const N8N_EXTRAS = new Set(["sessionId", "action", "chatInput", "tool"]);

/** A keyword at a schema's root. It is opt-in because, on some APIs, leaving out an amount means the whole amount. */
const EMPTY_IS_ABSENT = "x-empty-is-absent";

const BASE_STEPS = 200_000;
const STEPS_PER_CHARACTER = 10;
const MOST_STEPS = 4_000_000;
const LONGEST_PROBLEM = 1200;
const MOST_NAMES_LISTED = 40;
const MOST_EXCERPTS = 2;

/** The properties that a schema declares for one object. */
export interface Members {
  writable: string[];
  readOnly: string[];
  writeOnly: string[];
  /** It takes keys that it does not list. */
  isMap: boolean;
}

/** The full schema of one tool's arguments. */
export class ArgumentSchema {
  readonly #document: SchemaDocument;
  #rootFacets: JsonObject[] | undefined;

  constructor(schema: JsonObject, resolve?: Resolve) {
    this.#document = new SchemaDocument(schema, resolve);
  }

  /**
   * The arguments, repaired and valid. Anything else is refused, with what the model needs to try again. With `dropped`,
   * a null for a nested field that cannot be null is left out, and its path is added there.
   */
  accept(args: JsonObject, dropped?: string[]): JsonObject {
    return refusingWhenUndecided(() => {
      const { root } = this.#document;
      const checker = this.#checkerFor(args);
      const { kept, unknown } = this.#sort(args, checker);
      if (unknown.length === 0 && checker.fits(root, kept)) return kept;
      const mended = repair(checker, kept);
      const nulls: Problem["path"][] = [];
      const filled = dropped ? withoutNulls(checker, mended, nulls) : mended;
      // Without its nulls, a value may suit another branch of a union.
      const repaired = nulls.length > 0 ? repair(checker, filled) : mended;
      const problems = [...unknown, ...checker.problems(root, repaired)];
      if (problems.length > 0) throw this.#refusal(problems);
      for (const path of nulls) dropped?.push(formatPath(path));
      return repaired;
    });
  }

  /** Valid arguments, with JSON text parsed in each field that takes objects and is published as a string. */
  withJsonTextRead(args: JsonObject): JsonObject {
    return holdsJsonText(args) ? refusingWhenUndecided(() => withJsonTextRead(this.#checkerFor(args), args)) : args;
  }

  /** The arguments with each nested field under the name that the schema declares for it. */
  respelt(args: JsonObject): Respelt {
    if (!Object.values(args).some((value) => typeof value === "object")) return { value: args, doubled: [] };
    return refusingWhenUndecided(() => respell(shapeOf(this.#document, [this.#document.root]), args));
  }

  /** Whether `value` is valid at `path`, with no repair. */
  fits(path: string[], value: Json): boolean {
    return refusingWhenUndecided(() => this.#checkerFor(value).fits(schemaAt(this.#document, path) ?? true, value));
  }

  /** The writable properties declared for the object at `path`; `undefined` when it declares none at all. */
  propertiesAt(path: string[]): string[] | undefined {
    const { writable, readOnly } = refusingWhenUndecided(() => this.#declaredAt(path));
    return writable.length + readOnly.length === 0 ? undefined : writable;
  }

  membersAt(path: string[]): Members {
    return refusingWhenUndecided(() => {
      const { facets, writable, readOnly } = this.#declaredAt(path);
      const isWriteOnly = (property: Json | undefined): boolean =>
        this.#document.facets(property).some(({ writeOnly }) => writeOnly === true);
      const isOpen = facets.some((facet) => invitesOthers(facet) || facet.patternProperties);
      return {
        writable,
        readOnly,
        writeOnly: propertiesWhere(facets, isWriteOnly),
        isMap: writable.length + readOnly.length === 0 || isOpen,
      };
    });
  }

  #declaredAt(path: string[]): Pick<Members, "writable" | "readOnly"> & { facets: JsonObject[] } {
    const facets = this.#document.facets(schemaAt(this.#document, path));
    const readOnly = propertiesWhere(facets, (property) => this.#document.isReadOnly(property));
    return { facets, readOnly, writable: propertyNames(facets).filter((name) => !readOnly.includes(name)) };
  }

  #checkerFor(value: Json): Checker {
    const steps = BASE_STEPS + JSON.stringify(value).length * STEPS_PER_CHARACTER;
    return new Checker(this.#document, new Allowance(Math.min(steps, MOST_STEPS)));
  }

  /** Sets apart the arguments that the tool does not take, and drops those that the model did not mean. */
  #sort(args: JsonObject, checker: Checker): { kept: JsonObject; unknown: Problem[] } {
    this.#rootFacets ??= this.#document.facets(this.#document.root);
    const facets = this.#rootFacets;
    const open = facets.some(invitesOthers) || !facets.some(restrictsNames);
    const isRequired = (name: string): boolean => facets.some(({ required }) => listOf(required).includes(name));
    const kept: [string, Json][] = [];
    const unknown: Problem[] = [];
    for (const [name, value] of Object.entries(args)) {
      if (value === undefined) continue;
      checker.allowance.spend(facets.length);
      const declared = facets.flatMap((facet) => declaredSchemas(facet, name, checker.allowance));
      if (declared.length > 0 || isRequired(name)) {
        const blank = value === null || (value === "" && this.#document.root[EMPTY_IS_ABSENT] === true);
        const meansAbsent = blank && !isRequired(name) && !declared.some((part) => checker.fits(part, value));
        if (!meansAbsent) kept.push([name, value]);
      } else if (CLIENT_EXTRAS.has(name) || ("toolCallId" in args && N8N_EXTRAS.has(name))) continue;
      else if (open) kept.push([name, value]);
      else if (unknown.length < MOST_PROBLEMS) unknown.push(this.#unknownArgument(name, facets));
    }
    return { kept: Object.fromEntries(kept), unknown };
  }

  #unknownArgument(name: string, facets: JsonObject[]): Problem {
    const names = [...new Set(facets.flatMap(({ properties }) => publishedProperties(properties).map(([key]) => key)))];
    const advice = this.propertiesAt(["body"])?.includes(name)
      ? " It belongs inside body."
      : didYouMean(name, names) || ` It takes ${names.slice(0, MOST_NAMES_LISTED).join(", ") || "no arguments"}.`;
    return fault(`is not an argument of this tool.${advice}`, name);
  }

  #refusal(problems: Problem[]): Refusal {
    const shown = problems.slice(0, MOST_PROBLEMS);
    const sentences = shown.map(({ path, message }) => {
      const sentence = clip(`${formatPath(path)} ${message}`, LONGEST_PROBLEM);
      return /[.?]$/.test(sentence) ? sentence : `${sentence}.`;
    });
    const places = new Map<Json, Problem["path"]>();
    for (const { path, context } of shown) {
      const absent = context ? undefined : this.#structureAt(path);
      const schema = context?.schema ?? absent;
      if (schema !== undefined && !places.has(schema))
        places.set(schema, path.slice(0, path.length - (context?.above ?? 0)));
    }
    const notes = [...places].slice(0, MOST_EXCERPTS).flatMap(([schema, path]) => {
      const text = excerpt(this.#document, schema);
      return text === undefined ? [] : `Schema of ${path.length > 0 ? formatPath(path) : "the arguments"}: ${text}`;
    });
    return new Refusal("invalid_arguments", [...new Set(sentences)].join(" "), { notes });
  }

  /** The schema of a top-level argument that has fields of its own. */
  #structureAt(path: Problem["path"]): Json | undefined {
    const keys = path.map(String);
    return keys.length === 1 && this.propertiesAt(keys) ? schemaAt(this.#document, keys) : undefined;
  }
}

function restrictsNames(schema: JsonObject): boolean {
  return (schema.properties ?? schema.patternProperties ?? schema.additionalProperties) !== undefined;
}

function refusingWhenUndecided<T>(decide: () => T): T {
  try {
    return decide();
  } catch (error) {
    if (error instanceof BrokenSchema) {
      throw new Refusal("unavailable", `This tool's schema cannot be checked, because ${error.message}.`);
    }
    // A RangeError is the stack running out.
    if (error instanceof TooMuchWork || error instanceof RangeError) {
      throw new Refusal("unavailable", "Checking these arguments against the tool's schema takes too much work.");
    }
    throw error;
  }
}

function propertiesWhere(facets: JsonObject[], holds: (property: Json | undefined) => boolean): string[] {
  return propertyNames(facets).filter((name) => facets.some((facet) => holds(valueAt(facet.properties, [name]))));
}
