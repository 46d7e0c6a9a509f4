import { isObject, type JsonObject, objectOf, stringsOf } from "../../lib/json.ts";
import type { Outlined } from "../../lib/outline/outline.ts";
import type { ToolDetail } from "../catalog.ts";
import type { ConnectorConfig, Effect, ToolRules } from "../config/types.ts";

/** A tool, whether the build is making it or the Worker has it. */
export interface Hinted {
  name: string;
  route?: string;
  effect: Effect;
  /** Only the published arguments are read, so that nothing hidden, forced or held back is hinted at. */
  detail: Pick<ToolDetail, "published" | "readsWhen" | "http">;
  /** `rules` and `connector` say which fields of its reply no caller sees. */
  rules: Pick<ToolRules, "redact" | "present">;
  connector: { config: Pick<ConnectorConfig, "redact" | "present"> };
  reply?(): Outlined | undefined;
}

/** The arguments, a body's fields, and two levels within those. */
const DEEPEST = 4;
const MOST_OF_A_LEVEL = 500;

/** A search by POST is guarded as a write, and so is every tool of a server that is not trusted. */
export function seemsToRead({ effect, detail }: Hinted): boolean {
  return effect === "read" || detail.readsWhen !== undefined;
}

/** A tool's arguments and their fields, the outermost first. */
export function membersOf({ detail }: Hinted): [name: string, schema: JsonObject][] {
  const found: [string, JsonObject][] = [];
  let level = [detail.published];
  for (let depth = 0; depth < DEEPEST; depth++) {
    const members = level
      .flatMap((each) => Object.entries(objectOf(elementOf(each).properties)))
      .filter((member): member is [string, JsonObject] => isObject(member[1]))
      .slice(0, MOST_OF_A_LEVEL);
    found.push(...members);
    level = members.map(([, member]) => member);
  }
  return found;
}

/** The choices of a tool's arguments, or of those whose names match. */
export function enumValuesOf(tool: Hinted, named = /^/): string[] {
  return membersOf(tool).flatMap(([name, schema]) => (named.test(name) ? stringsOf(elementOf(schema).enum) : []));
}

/** The schema of a list's elements, or else the schema itself. */
export function elementOf(schema: JsonObject): JsonObject {
  return objectOf(schema.items ?? schema);
}
