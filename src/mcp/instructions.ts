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

/** What the server tells the model when a client connects: the operator's words, then the surface's, then ours. */
export function instructionsOf(deployment: Deployment, surface: ToolSurface): string {
  const bySurface = texts.get(deployment) ?? new Map<ToolSurface, string>();
  const parts = [
    ...deployment.config.connectors.map(({ instructions }) => instructions),
    surface.instructions,
    GENERAL,
    deployment.config.scripts && SCRIPTS,
  ];
  const text = bySurface.get(surface) ?? parts.filter(Boolean).join("\n\n");
  texts.set(deployment, bySurface.set(surface, text));
  return text;
}
