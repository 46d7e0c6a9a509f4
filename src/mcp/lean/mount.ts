import { namesOf, type Tool } from "../../core/connector.ts";
import { RESERVED_NAME } from "../../core/own-names.ts";
import type { SessionState } from "../../core/scope.ts";
import { sameJson } from "../../lib/json.ts";
import { publish } from "../../state/events.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import { matchesTool } from "../../strategy/match.ts";

/** What an older client's session remembers of `shapeshift`. Sessions outlive a deploy, so this is a stored format. */
type Mount = { server: string; tools?: string[] };

const LONGEST_NAME = 64;

/**
 * The session's mount, if any. MCP 2026-07-28 has no sessions and lets no call change the tool list, so its clients
 * never have one.
 */
export function mountOf(session: SessionState | undefined): Mount | undefined {
  return session?.get("mount") as Mount | undefined;
}

export async function setMount(
  ref: TenantRef,
  session: SessionState | undefined,
  mount: Mount | undefined,
): Promise<void> {
  if (!session || sameJson(mountOf(session), mount)) return;
  session.set("mount", mount);
  // A failure to notify is ignored, because the mount is already stored and `call` works whether or not the client
  // hears of it.
  await publish(ref, { kind: "tools_list_changed", session: session.id }).catch(() => {});
}

/** `choice` is a tool's name, a pattern such as `issue_*`, or a tag. */
export function isChosenBy(choice: string, tool: Tool): boolean {
  return (
    namesOf(tool).some((name) => matchesTool(choice, name)) ||
    choice === tool.localName ||
    tool.tags.some((tag) => tag.toLowerCase() === choice.toLowerCase())
  );
}

export function isMounted(mount: Mount | undefined, tool: Tool): boolean {
  return mount?.server === tool.connector.id && (mount.tools?.some((choice) => isChosenBy(choice, tool)) ?? true);
}

/** A tool's name in the session's list. One that looks like a name of ours gets its server's as a prefix. */
export function mountedName({ name, connector }: Tool): string {
  if (!connector.traits.hasUpstream || !RESERVED_NAME.test(name)) return name;
  const server = (connector.id.split("@")[0] ?? "").toLowerCase().replace(/[^a-z\d_]/g, "_");
  return `${server.slice(-LONGEST_NAME / 2)}_${name}`.slice(0, LONGEST_NAME);
}
