// Works out what `search` needs to know of a description's tools, and no call does.

import type { CatalogGuide, CatalogReplies } from "../core/catalog.ts";
import type { ConnectorConfig } from "../core/config/types.ts";
import { hintsFor } from "../core/hints/index.ts";
import { objectOf } from "../lib/json.ts";
import { isJson } from "../lib/media-types.ts";
import { eitherOf, type Outline, objectsIn } from "../lib/outline/outline.ts";
import type { Outliner } from "../lib/outline/outliner.ts";
import type { ApiOperation } from "./openapi/operations.ts";
import type { Replies } from "./openapi/replies.ts";
import type { DraftTool } from "./tools/draft.ts";

/** The levels of objects that a reply's type can show: an envelope, and four within it. */
const DEEPEST = 5;
/** Merging unions that refer to each other makes new objects at every level, without end. */
const MOST_OBJECTS = 20_000;

export function guideTo(tools: DraftTool[], replies: Replies, config: ConnectorConfig): CatalogGuide {
  const outliner = replies.outliner();
  const roots = tools.map(({ name, operation }): [string, Outline] => [name, replyOutline(operation, outliner)]);
  const objects: CatalogReplies["objects"] = {};
  let level = roots.map(([, root]) => root);
  for (let depth = 0, count = 0; depth < DEEPEST; depth++) {
    const ids = [...new Set(level.flatMap(objectsIn))].filter((id) => !objects[id]).slice(0, MOST_OBJECTS - count);
    for (const id of ids) objects[id] = outliner.fieldsOf(id);
    count += ids.length;
    level = ids.flatMap((id) => outliner.fieldsOf(id).map(([, outline]) => outline));
  }
  const kept: CatalogReplies = { roots: roots.filter(([, root]) => root !== "unknown"), objects };
  const hints = hintsFor(
    tools.map((tool, at) => ({
      ...tool,
      connector: { config },
      reply: () => ({ root: roots[at]?.[1] ?? "unknown", fieldsOf: outliner.fieldsOf }),
    })),
  );
  return { replies: JSON.stringify(kept), hints: JSON.stringify([...hints]) };
}

/** What a successful call gives a script. A reply with no body gives null. */
function replyOutline(operation: ApiOperation | undefined, outliner: Outliner): Outline {
  const successes = [...(operation?.responses ?? [])].filter(([status]) => status.startsWith("2"));
  const outlines = successes.flatMap(([status, { content }]): Outline[] => {
    const offers = Object.entries(objectOf(content));
    const [, json] = offers.find(([type]) => isJson(type) || type === "*/*") ?? [];
    if (status === "204" || status === "205") return ["null"];
    if (objectOf(json).schema) return [outliner.outline(objectOf(json).schema)];
    return [offers.length > 0 && offers.every(([type]) => /^text\/|[/+]xml\b/.test(type)) ? "string" : "unknown"];
  });
  return eitherOf(outlines);
}
