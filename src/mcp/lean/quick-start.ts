import type { Tool } from "../../core/connector.ts";
import type { SessionState, TenantAccess } from "../../core/scope.ts";
import { mayNeedConfirmation } from "../../pipeline/needs-confirmation.ts";
import { subjectOf } from "../../pipeline/policy/subject.ts";
import { healthOf } from "../../state/health.ts";
import type { Snapshot } from "../../state/tenant/tenant.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { enforcedOn } from "../../strategy/judge.ts";
import type { InForce } from "../../strategy/types.ts";
import { mountOf } from "./mount.ts";
import type { ServerStatus } from "./readiness.ts";
import { invocation, requiredOf } from "./signature.ts";

/** The most tools considered for the quick start, because each one has its schema parsed. */
const MOST_TRIED = 50;

/**
 * Whether the tenant seems new, and so should get a quick start. Reads store nothing, so a tenant that has only read
 * may seem new again to another isolate.
 */
export async function isFirstUse(
  scope: TenantAccess,
  session: SessionState | undefined,
  snapshot: Snapshot | undefined,
): Promise<boolean> {
  const { caller, deployment } = scope;
  if (mountOf(session)) return false;
  if (caller.kind === "anonymous") return true;
  if ((snapshot?.used && !caller.vouched) || deployment.connectors.some(({ id }) => healthOf(scope, id))) return false;
  return !snapshot || (await tenantOf(scope).attempts({ limit: 1 })).length === 0;
}

/** Three calls that this caller can make exactly as they are written. Our own tools come last, and always work. */
export function quickStart(servers: ServerStatus[], strategies: InForce[]): string[] | undefined {
  for (const { tools, readiness } of servers) {
    const tool = readiness === "ready" ? simplestRead(tools, strategies) : undefined;
    if (!tool) continue;
    const { name, connector } = tool;
    return [
      invocation("search", { query: name }),
      invocation("shapeshift", { server: connector.id, tools: [name] }),
      invocation("call", { tool: name, arguments: {}, server: connector.id }),
    ];
  }
  return undefined;
}

/**
 * The read that is likeliest to succeed with no arguments. The route that verifies keys is known to answer. After it,
 * the shorter a route, the fewer rights it tends to need.
 */
export function simplestRead(tools: Tool[], strategies: InForce[]): Tool | undefined {
  const length = ({ route, name, connector }: Tool): number =>
    route !== undefined && route === connector.config.verify?.route ? 0 : (route ?? name).length;
  return tools
    .filter((tool) => tool.effect === "read" && !tool.route?.includes("{") && !mayNeedConfirmation(tool))
    .sort((a, b) => length(a) - length(b))
    .slice(0, MOST_TRIED)
    .filter(({ detail }) => requiredOf(detail.input).length === 0 && requiredOf(detail.published).length === 0)
    .find((tool) => !enforcedOn(subjectOf(tool, {}), strategies).some((each) => "refuse" in each || "confirm" in each));
}
