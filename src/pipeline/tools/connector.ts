import { ArgumentSchema } from "../../core/argument-schema.ts";
import type { Cleared } from "../../core/clearance.ts";
import type { ConnectorConfig, Effect, Operation } from "../../core/config/types.ts";
import type { Connector, Draft, Prepared, Tool, ToolTable, Traits } from "../../core/connector.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Visit } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { OurPrepared } from "../types.ts";

/** One of our own tools. Whatever it changes upstream, it changes through a call of its own. */
export type BuiltinTool = Declared & Behaviour;

interface Declared {
  name: string;
  title: string;
  description: string;
  effect: Effect;
  properties: JsonObject;
  required?: string[];
  rules?: Operation;
  /** Whether this caller has it. By default all do but those with no key, who share one tenant and get no view of it. */
  isFor?(visit: Pick<Visit, "caller" | "origin">): boolean;
}

/** A tool has `prepare` when the guards must know something of the call before it runs. Both may throw a `Refusal`. */
type Behaviour =
  { run(draft: Draft, cleared: Cleared): Promise<Outcome> } | { prepare(draft: Draft): Promise<Readied> };

export interface Readied extends Partial<Omit<OurPrepared, "send">> {
  run(cleared: Cleared): Promise<Outcome>;
}

export class BuiltinConnector implements Connector {
  readonly id = "toolweir";
  readonly traits: Traits = { hasUpstream: false, listsLive: false, repliesInJson: false, takesSignIn: false };
  readonly about = "The history of this tenant's writes, undo, and background tasks";
  readonly config: ConnectorConfig = { id: this.id, credential: "none", confirm: { when: "never" } };
  readonly #builtins: BuiltinTool[];
  readonly #tools: ToolTable;
  readonly #tables = new Map<string, ToolTable>();

  constructor(builtins: BuiltinTool[]) {
    this.#builtins = builtins;
    this.#tools = new Map(builtins.map((builtin) => [builtin.name, this.#toolOf(builtin)]));
  }

  tools(visit: Pick<Visit, "caller" | "origin">): ToolTable {
    const offered = this.#builtins.filter(({ isFor }) => isFor?.(visit) ?? visit.caller.kind !== "anonymous");
    if (offered.length === this.#builtins.length) return this.#tools;
    // Lists and search indexes are cached by table, so callers with the same tools share one.
    const names = offered.map(({ name }) => name);
    const table = this.#tables.get(names.join()) ?? new Map([...this.#tools].filter(([name]) => names.includes(name)));
    this.#tables.set(names.join(), table);
    return table;
  }

  fixedTools(): ToolTable {
    return this.#tools;
  }

  async prepare(draft: Draft): Promise<OurPrepared> {
    const { name } = draft.tool;
    const builtin = this.#builtins.find((each) => each.name === name) as BuiltinTool;
    const { run, ...more }: Readied =
      "prepare" in builtin ? await builtin.prepare(draft) : { run: (cleared) => builtin.run(draft, cleared) };
    const send: Prepared["send"] = async (clearance) => ({ redacted: await run(clearance.spend()) });
    return { summary: name, secrets: [], timeoutMs: draft.scope.deployment.limits.remoteCeilingMs, send, ...more };
  }

  #toolOf({ name, title, description, effect, properties, required, rules = {} }: BuiltinTool): Tool {
    const input = { type: "object", properties, ...(required && { required }) };
    return {
      connector: this,
      name,
      localName: name,
      effect,
      title,
      description,
      tags: [],
      rules,
      detail: { input, published: input },
      schema: new ArgumentSchema(input),
      definition: () => undefined,
    };
  }
}
