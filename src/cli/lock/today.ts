// The lock that today's config, descriptions and servers would give.

import { asLocked, fieldsOf, MOST_ARGUMENTS } from "../../compile/lock/fields.ts";
import type { Lock, LockedConnector, LockedTool } from "../../compile/lock/file.ts";
import { pinOf } from "../../connectors/remote/index.ts";
import { isInternal, type Tool } from "../../core/connector.ts";
import { createDeployment } from "../../deployment.ts";
import { pointerKeys, valueAt } from "../../lib/paths.ts";
import { flattener } from "../../lib/schema/publish-flatten.ts";
import { hasUndo } from "../../pipeline/undo/capture.ts";
import { fixedToolsOf } from "../listing.ts";
import type { ListedServer } from "../remote-servers.ts";
import type { Project } from "../source.ts";
import { standIn } from "../stand-in.ts";

/** `project` must hold nothing back. A server that could not be listed keeps the entry that it has. */
export function todaysLock(project: Project, servers: Map<string, ListedServer>): Lock {
  const connectors = createDeployment(project.config, project.catalog).connectors;
  const entries = connectors.flatMap((connector): [string, LockedConnector][] => {
    const { id, traits, config } = connector;
    const server = servers.get(id);
    if (!traits.hasUpstream || (traits.listsLive && !server)) {
      const earlier = project.lock?.get(id);
      return earlier ? [[id, earlier]] : [];
    }
    const tools = server ? remoteTools(server) : compiledTools(fixedToolsOf(connector), project);
    const sorted = Object.fromEntries(tools.sort(([a], [b]) => (a < b ? -1 : 1)));
    return [[id, { prefix: config.prefix, names: config.names, tools: sorted }]];
  });
  return new Map(entries);
}

function compiledTools(tools: Tool[], { replyFields }: Project): [string, LockedTool][] {
  return tools
    .filter((tool) => !isInternal(tool))
    .map((tool) => [tool.name, { route: tool.route, ...asServed(tool), reply: replyFields.get(tool.name)?.() }]);
}

function remoteTools({ connector, items }: ListedServer): [string, LockedTool][] {
  const listed = new Map(items.map((item) => [item.name, item]));
  // The names are those that the server would have alone, so that its entry is the same whichever others are up.
  return [...standIn(connector, items).fixedTools().values()]
    .filter((tool) => !isInternal(tool))
    .map((tool) => {
      const route = tool.upstreamName;
      return [tool.name, { route, ...asServed(tool), pinned: pinOf(listed.get(route) ?? {}) }];
    });
}

function asServed(tool: Tool): Pick<LockedTool, "effect" | "undo" | "arguments"> {
  const { effect, detail, definition } = tool;
  const flatten = flattener((ref) => {
    const keys = pointerKeys(ref).slice(1);
    return valueAt(detail.input, keys) ?? definition(keys[1] ?? "");
  });
  const fields = fieldsOf(detail.input, flatten, MOST_ARGUMENTS, "request");
  for (const { argument, name, in: place } of detail.http?.parameters ?? []) {
    const field = fields.find(({ path, parent }) => !parent && path === argument);
    Object.assign(field?.locked ?? {}, { in: place, name: name === argument ? undefined : name });
  }
  return { effect, undo: effect === "read" ? undefined : hasUndo(tool), arguments: asLocked(fields) };
}
