import { ArgumentSchema } from "../../core/argument-schema.ts";
import type { CatalogTool, Hints, ToolDetail } from "../../core/catalog.ts";
import type { CodeTool } from "../../core/config/code.ts";
import { merged } from "../../core/config/operations.ts";
import type { Effect, Operation } from "../../core/config/types.ts";
import type { Connector, Tool } from "../../core/connector.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { Outlined } from "../../lib/outline/outline.ts";
import type { Guide } from "./guide.ts";

/** A tool from the catalog. Its schema is parsed on first use, so a call costs the same however many there are. */
export class CompiledTool implements Tool {
  readonly connector: Connector;
  readonly name: string;
  readonly localName: string;
  readonly route: string | undefined;
  readonly effect: Effect;
  readonly title: string;
  readonly description: string;
  readonly tags: string[];
  readonly isHeld: boolean | undefined;
  readonly rules: Operation;
  readonly code: CodeTool | undefined;
  readonly definition: (name: string) => JsonObject | undefined;
  readonly #guide: Guide;
  readonly #entry: CatalogTool;
  #detail: ToolDetail | undefined;
  #schema: ArgumentSchema | undefined;

  constructor(connector: Connector, entry: CatalogTool, definition: Tool["definition"], guide: Guide) {
    const { prefix = "", operations = {}, tools } = connector.config;
    this.connector = connector;
    this.name = entry.name;
    this.localName = entry.name.slice(prefix.length);
    this.route = entry.route;
    this.effect = entry.effect;
    this.title = entry.title;
    this.description = entry.description;
    this.tags = entry.tags;
    this.isHeld = entry.isHeld;
    this.code = entry.route === undefined ? tools?.find(({ name }) => name === this.localName) : undefined;
    const patterns = entry.patterns?.map((key) => operations[key]) ?? [];
    this.rules = (entry.route === undefined ? this.code : merged(patterns, operations[entry.route])) || {};
    this.definition = definition;
    this.#guide = guide;
    this.#entry = entry;
  }

  get detail(): ToolDetail {
    this.#detail ??= JSON.parse(this.#entry.detail) as ToolDetail;
    return this.#detail;
  }

  get schema(): ArgumentSchema {
    this.#schema ??= new ArgumentSchema(this.detail.input, this.definition);
    return this.#schema;
  }

  reply(): Outlined | undefined {
    return this.#guide.reply(this.name);
  }

  builtHints(): Hints | undefined {
    return this.#guide.hints(this.name);
  }
}
