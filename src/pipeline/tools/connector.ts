import { ArgumentSchema } from "../../core/argument-schema.ts";
import type { Cleared } from "../../core/clearance.ts";
import type { ConnectorConfig, Effect } from "../../core/config/types.ts";
import type { Connector, Draft, Prepared, Tool, ToolTable, Traits } from "../../core/connector.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Visit } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";

/** One of our own tools. Whatever it changes upstream, it changes through a call of its own. */
export interface BuiltinTool {
  name: string;
  title: string;
  description: string;
  effect: Effect;
  properties: JsonObject;
  required?: string[];
  /** May throw a `Refusal`. */
  run(draft: Draft, cleared: Cleared): Promise<Outcome>;
}

export class BuiltinConnector implements Connector {
  readonly id = "toolweir";
  readonly traits: Traits = { hasUpstream: false, listsLive: false, repliesInJson: false, takesSignIn: false };
  readonly about = "The history of this tenant's writes, undo, and background tasks";
  readonly config: ConnectorConfig = { id: this.id, credential: "none", confirm: { when: "never" } };
  readonly #builtins: BuiltinTool[];
  readonly #tools: ToolTable;

  constructor(builtins: BuiltinTool[]) {
    this.#builtins = builtins;
    this.#tools = new Map(builtins.map((builtin) => [builtin.name, this.#toolOf(builtin)]));
  }

  /** Callers with no key share one tenant, so they get no view of it. */
  tools({ caller }: Pick<Visit, "caller">): ToolTable {
    return caller.kind === "anonymous" ? new Map() : this.#tools;
  }

  fixedTools(): ToolTable {
    return this.#tools;
  }

  async prepare(draft: Draft): Promise<Prepared> {
    const { run, name } = this.#builtins.find((builtin) => builtin.name === draft.tool.name) as BuiltinTool;
    const send: Prepared["send"] = async (clearance) => ({ redacted: await run(draft, clearance.spend()) });
    return { summary: name, secrets: [], timeoutMs: draft.scope.deployment.limits.remoteCeilingMs, send };
  }

  #toolOf({ name, title, description, effect, properties, required }: BuiltinTool): Tool {
    const input = { type: "object", properties, ...(required && { required }) };
    return {
      connector: this,
      name,
      localName: name,
      effect,
      title,
      description,
      tags: [],
      rules: {},
      detail: { input, published: input },
      schema: new ArgumentSchema(input),
      definition: () => undefined,
    };
  }
}
