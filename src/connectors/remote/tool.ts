import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import { ArgumentSchema } from "../../core/argument-schema.ts";
import { merged, patternsFor } from "../../core/config/operations.ts";
import type { ConnectorConfig, Effect, Operation } from "../../core/config/types.ts";
import type { Connector, Tool } from "../../core/connector.ts";
import { NOTES_KEY } from "../../core/own-names.ts";
import { tokenFieldsOf } from "../../core/token-fields.ts";
import { type ReadsWhen, readsWhen } from "../../core/writes/only-reads.ts";
import { soundsLikeRead } from "../../core/writes/words.ts";
import { isObject, type JsonObject, objectOf } from "../../lib/json.ts";
import { outlineSchema } from "../../lib/outline/outliner.ts";
import { foldName } from "../../lib/paths.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import { declaredBudget, declaredReversal, isWidgetOnly } from "./declarations.ts";
import type { ServerList } from "./lists.ts";
import { argumentAliases, publishedForm } from "./published.ts";
import { inputFor, survivesRedaction } from "./schemas.ts";

export interface RemoteTool extends Tool {
  /** What the server calls it. */
  readonly upstreamName: string;
  /** What `KeysOf` gave for it. */
  readonly keys: string[];
  /** As the server published it, with the fields that we force. */
  readonly upstreamInput: JsonObject;
  /** It runs as a task in the 2025-11-25 form, when asked to. */
  readonly taskSupport?: "optional" | "required";
  /** Its hint or its name says that it reads. It may be guarded as a write, but its result is still a record. */
  readonly soundsLikeRead: boolean;
}

/** The keys, other than its server's name for it, by which `operations` may name a tool. */
export type KeysOf = (upstreamName: string) => string[];

/** The operator's entry for a tool, or `false` when it is not offered. Entries under each of its names all hold. */
export function operationOf(
  { operations = {}, expose }: ConnectorConfig,
  name: string,
  keysOf: KeysOf,
): Operation | false {
  const names = [...keysOf(name), name];
  const entries = names.filter((key) => Object.hasOwn(operations, key)).flatMap((key) => operations[key] ?? []);
  if (entries.includes(false)) return false;
  const own = entries.length > 0 ? Object.assign({}, ...entries) : undefined;
  const patterns = patternsFor(Object.keys(operations), names).map((key) => operations[key]);
  return merged(patterns, own) ?? (expose === "listed" ? false : {});
}

export function localNameOf(config: ConnectorConfig, upstreamName: string, keysOf: KeysOf): string {
  const operation = operationOf(config, upstreamName, keysOf);
  return operation === false ? upstreamName : (operation.name ?? upstreamName);
}

/** The arguments under the server's own names, where the config's `arguments` has published them under others. */
export function upstreamArguments({ rules: { arguments: renamed } }: RemoteTool, args: JsonObject): JsonObject {
  if (!renamed) return args;
  const own = (name: string): string => (Object.hasOwn(renamed, name) ? (renamed[name] as string) : name);
  // An argument under the server's name would pass every rule on the published one.
  const isShadow = (name: string): boolean =>
    !Object.hasOwn(renamed, name) && Object.values(renamed).some((each) => foldName(each) === foldName(name));
  const kept = Object.entries(args).filter(([name]) => !isShadow(name));
  return Object.fromEntries(kept.map(([name, value]) => [own(name), value]));
}

interface Serving extends Pick<Tool, "name" | "formerName" | "isHeld"> {
  keysOf: KeysOf;
  tasks: ServerList["tasks"];
  redactor: Redactor;
}

/** Throws when the tool's schema is broken. */
export function remoteTool(
  connector: Connector,
  item: JsonObject,
  { name, formerName, isHeld, keysOf, tasks, redactor }: Serving,
): RemoteTool {
  const { config } = connector;
  const listed = item as ListedTool;
  const operation = operationOf(config, listed.name, keysOf) || {};
  const { budget, problem } = operation.budget === undefined ? declaredBudget(item) : {};
  const reversal = declaredReversal(item);
  const upstreamInput = item.inputSchema as JsonObject;
  const input = inputFor(upstreamInput, operation);
  const declared = tasks === "declared" ? listed.execution?.taskSupport : undefined;
  const taskSupport = declared === "forbidden" ? undefined : declared;
  const tokenFields = tokenFieldsOf(listed.name);
  // The result that says a task has started has no structured content, which a schema would promise.
  const output = tasks !== "any" && !taskSupport ? listed.outputSchema : undefined;
  const keepsOutput =
    output?.type === "object" &&
    !operation.redact?.length &&
    !config.personalData?.length &&
    survivesRedaction(item.outputSchema, redactor);
  const effect = operation.effect ?? effectOf(listed, config);
  const isUndecided = effect === "write" && operation.effect === undefined && operation.repeatable !== false;
  const aliases = argumentAliases(input);
  let published: JsonObject | undefined;
  return {
    connector,
    name,
    formerName,
    isHeld,
    localName: localNameOf(config, listed.name, keysOf),
    keys: keysOf(listed.name),
    isWidgetOnly: isWidgetOnly(item),
    upstreamName: listed.name,
    upstreamInput,
    taskSupport,
    soundsLikeRead:
      operation.effect === undefined &&
      (listed.annotations?.readOnlyHint ?? soundsLikeRead(wordsOf(listed.name.slice(0, LONGEST_NAME)))),
    effect,
    title: listed.title ?? "",
    description: operation.description ?? listed.description ?? listed.title ?? listed.name,
    tags: [],
    rules: budget ? { ...operation, budget } : operation,
    detail: {
      input,
      // A call needs only `input`, so the plain form is made when a list or a search first asks for it.
      get published(): JsonObject {
        published ??= publishedForm(input, aliases);
        return published;
      },
      aliases,
      readsWhen: isUndecided ? readsByName(listed) : undefined,
      tokenFields: tokenFields.length > 0 ? tokenFields : undefined,
    },
    schema: new ArgumentSchema(input),
    definition: () => undefined,
    reply: () => (isObject(output) ? outlineSchema(output, "reply") : undefined),
    budgetProblem: problem,
    reversal: reversal && { ...reversal, tool: localNameOf(config, reversal.tool, keysOf) },
    listing: {
      annotations: config.trustHints
        ? listed.annotations
        : listed.annotations?.title
          ? { title: listed.annotations.title }
          : {},
      icons: listed.icons,
      outputSchema: keepsOutput ? withRoomForNotes(output as JsonObject) : undefined,
    },
  };
}

/** Clients check structured content against this, and a result's notes are in there too. */
function withRoomForNotes(schema: JsonObject): ListedTool["outputSchema"] {
  const { properties, $defs, definitions, additionalProperties, unevaluatedProperties, ...rest } = schema;
  // These could refuse the key wherever it was declared, so no promise is made.
  if (/"(?:additionalProperties|unevaluatedProperties|propertyNames|maxProperties|\$ref)":/.test(JSON.stringify(rest)))
    return undefined;
  const notes = { [NOTES_KEY]: { type: "array", items: { type: "string" } } };
  const isOpen = (additionalProperties ?? unevaluatedProperties ?? true) === true;
  return (
    isOpen ? schema : { ...schema, properties: { ...objectOf(properties), ...notes } }
  ) as ListedTool["outputSchema"];
}

/** A hint counts only where the name says nothing of writing. Without one, a tool that runs a query may be given SQL. */
function readsByName({ name, annotations, inputSchema }: ListedTool): ReadsWhen | undefined {
  const hint = annotations?.readOnlyHint;
  // The verb may come after the service's name, as in `slack_get_user`, or last, as in `orchard.trees.count`.
  const summary = hint ? "get" : name.replace(/^[a-z]+_(?=[a-z]+_)/, "");
  const fields = !hint && /query/i.test(name) ? ["sql"] : hint ? [] : Object.keys(inputSchema.properties ?? {});
  const ending = name.replace(/^.*[./]/, "");
  return hint === false ? undefined : readsWhen({ ending, name, summary, description: "", fields });
}

/** A server is believed when it calls a tool destructive, and only with `trustHints` when it calls one harmless. */
function effectOf({ annotations }: ListedTool, { trustHints }: ConnectorConfig): Effect {
  if (annotations?.readOnlyHint) return trustHints ? "read" : "write";
  return annotations?.destructiveHint ? "destructive" : "write";
}
