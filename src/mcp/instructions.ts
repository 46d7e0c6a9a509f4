import type { Config } from "../core/config/types.ts";
import type { Deployment } from "../core/scope.ts";
import type { ToolSurface } from "./surface.ts";

const GENERAL = [
  "Results come from the upstream, with secrets masked as ****. Never send a masked value back, and never put a key in arguments.",
  "A result that is not an error means that the upstream did, or accepted, what was asked.",
  "When a call needs confirmation, show the user the preview, and pass the token only if they agree.",
  'An identical write is not sent twice. Any write accepts "_idempotency_key": repeats with the same key return the first result, and a new key sends the write again on purpose.',
].join(" ");

const SCRIPTS =
  "For a task of many calls, use toolweir_run: its `code` is the body of an async JavaScript function, in which `await tools.NAME(args)` gives a tool's data. With `plan: true` it lists its writes and sends none.";

/** Each session's server keeps its instructions in memory, so the sessions of a deployment share one copy of the text. */
const texts = new WeakMap<Deployment, Map<ToolSurface, string>>();

/**
 * What the server tells the model when a client connects. Some clients keep only the start, so our own words come first,
 * and the connectors', which may be of any length, come last.
 */
export function instructionsOf(deployment: Deployment, surface: ToolSurface): string {
  const bySurface = texts.get(deployment) ?? new Map<ToolSurface, string>();
  const text = bySurface.get(surface) ?? textOf(deployment.config, surface);
  texts.set(deployment, bySurface.set(surface, text));
  return text;
}

/** The ids of the connectors whose instructions a client would cut, if it kept only `length` characters. */
export function connectorsCutAt(length: number, config: Config, surface: ToolSurface): string[] {
  const endOf = (index: number): number =>
    textOf({ ...config, connectors: config.connectors.slice(0, index + 1) }, surface).length;
  return config.connectors
    .filter(({ instructions }, index) => instructions && endOf(index) > length)
    .map(({ id }) => id);
}

function textOf({ scripts, connectors }: Config, surface: ToolSurface): string {
  const parts = [
    GENERAL,
    surface.instructions,
    scripts && SCRIPTS,
    ...connectors.map(({ instructions }) => instructions),
  ];
  return parts.filter(Boolean).join("\n\n");
}
