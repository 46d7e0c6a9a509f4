// A tool and its call, as the rules see them.

import type { HttpOperation } from "../../core/catalog.ts";
import type { Tool } from "../../core/connector.ts";
import { type Field, givenFields } from "../../lib/fields.ts";
import { isObject, type Json, type JsonObject, objectOf } from "../../lib/json.ts";
import { foldName, valueAt } from "../../lib/paths.ts";
import { declaredAt } from "../../lib/schema/walk.ts";
import type { Layout, Subject } from "../../strategy/types.ts";
import { isInFieldMask } from "../field-mask.ts";

/** By tool and path, since a rule on a pattern asks on every call. */
const declared = new WeakMap<Tool, Map<string, boolean>>();

/** `plan` is the request that a code tool has made of the arguments. */
export function subjectOf(tool: Tool, args?: JsonObject, plan?: Json): Subject {
  return {
    tool: tool.name,
    formerName: tool.formerName,
    changesUpstream: changesUpstream(tool),
    isOurs: !tool.connector.traits.hasUpstream,
    isIndirect: tool.code?.internal,
    args,
    budget: tool.rules.budget,
    budgetProblem: tool.budgetProblem,
    layout: new ToolLayout(tool, args, objectOf(plan)),
  };
}

export function changesUpstream({ effect, connector }: Tool): boolean {
  return effect !== "read" && connector.traits.hasUpstream;
}

/** The config may publish a field of the body under a top-level name. */
export function pathAsSent({ detail }: Tool, [first = "", ...rest]: string[]): string[] {
  const moves = Object.entries(detail.http?.moves ?? {});
  return [...(moves.find(([name]) => foldName(name) === foldName(first))?.[1] ?? [first]), ...rest];
}

class ToolLayout implements Layout {
  readonly #tool: Tool;
  readonly #args: JsonObject;
  readonly #plan: JsonObject;

  constructor(tool: Tool, args: JsonObject | undefined, plan: JsonObject) {
    this.#tool = tool;
    this.#args = args ?? {};
    this.#plan = plan;
  }

  declares(path: string[]): boolean {
    const tool = this.#tool;
    const known = declared.get(tool) ?? new Map<string, boolean>();
    const key = path.join(".");
    const isDeclared = known.get(key) ?? declaredAt(tool.detail.input, tool.definition, path) !== undefined;
    if (known.size < 1000) declared.set(tool, known.set(key, isDeclared));
    return isDeclared;
  }

  twinsOf(path: string[]): Field[] {
    const [first = "", ...rest] = pathAsSent(this.#tool, path);
    const query = this.#queryParameters();
    if (foldName(first) === "body") {
      const given = Object.fromEntries(query.map(({ name, argument }) => [name, this.#args[argument]]));
      return rest.length > 0 ? givenFields({ ...given, ...objectOf(this.#plan.query) }, rest) : [];
    }
    const parameter = query.find(({ argument }) => foldName(argument) === foldName(first));
    return parameter ? givenFields(this.#args, ["body", parameter.name, ...rest]) : [];
  }

  whenAbsent(keys: string[]): "unchanged" | "cleared" | undefined {
    const method = this.#tool.detail.http?.method ?? this.#plan.method;
    const sent = pathAsSent(this.#tool, keys);
    if (sent[0] !== "body") return undefined;
    if (method !== "PATCH") return method === "PUT" ? "cleared" : undefined;
    // A null, a list or text on the way replaces whatever held the field, and so does a mask that names it.
    const isMerged = keys.every((_key, depth) => {
      const holder = valueAt(this.#args, keys.slice(0, depth));
      return holder === undefined || isObject(holder);
    });
    return isMerged && !isInFieldMask(this.#tool, this.#args, sent) ? "unchanged" : "cleared";
  }

  #queryParameters(): HttpOperation["parameters"] {
    return this.#tool.detail.http?.parameters.filter((parameter) => parameter.in === "query") ?? [];
  }
}
