import { programOf } from "../../core/config/local.ts";
import type { Caller, Scope, SessionState, TenantAccess } from "../../core/scope.ts";
import { clip, counted, oneLine } from "../../lib/text.ts";
import { SECOND } from "../../lib/time.ts";
import { strategiesInForce } from "../../pipeline/policy/strategies.ts";
import { isReadOnly, type Viewer } from "../../pipeline/selectors.ts";
import { listOpenTasks } from "../../pipeline/tasks/access.ts";
import { healthOf } from "../../state/health.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import type { TenantRef } from "../../state/tenant-stub.ts";
import { textOf } from "../../strategy/judge.ts";
import type { InForce } from "../../strategy/types.ts";
import { mountOf } from "./mount.ts";
import { isFirstUse, quickStart } from "./quick-start.ts";
import { type ServerStatus, statusOf } from "./readiness.ts";
import { inventoriesOf, isOurs, serversInReach, warningsOf } from "./servers.ts";
import { invocation } from "./signature.ts";

const MOST_RULES = 20;
const MOST_TASKS = 5;

export async function status(scope: Scope): Promise<string> {
  const { catalog, config } = scope.deployment;
  const snapshot = await snapshotOf(scope);
  const strategies = await strategiesInForce(scope);
  const isNew = await isFirstUse(scope, scope.session, snapshot);
  const inventories = await inventoriesOf(scope, await serversInReach(scope), { freshness: "current" });
  const servers = await Promise.all(inventories.map((inventory) => statusOf(scope, inventory)));
  const steps = isNew ? quickStart(servers, strategies) : undefined;
  const warnings = inventories.map(({ connector, problem }) => (problem ? [] : warningsOf(scope, connector)));
  return [
    `${catalog.name} ${catalog.version}. Servers:`,
    ...servers.map((server) => serverLine(scope, server)),
    ...(await Promise.all(warnings)).flat(),
    config.registry && "Registry: search also finds its servers.",
    `Mounted: ${mounted(scope.session)}.`,
    ...ruleLines(scope, strategies),
    `Open tasks: ${await tasks(scope)}.`,
    ...(steps ? ["Quick start:", ...steps.map((step, at) => `${at + 1}. ${step}`)] : []),
    `Next: ${nextStep(servers)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function serverLine(scope: TenantAccess, server: ServerStatus): string | undefined {
  const { connector, tools, problem } = server;
  if (isOurs(connector))
    return tools.length > 0 ? `- ${connector.id}: ${tools.map(({ name }) => name).join(", ")}` : undefined;
  const facts = [!problem && counted(tools.length, "tool"), credential(scope.caller, server), health(scope, server)];
  return `- ${connector.id}: ${facts.filter(Boolean).join("; ")}. ${oneLine(connector.about, 80)}`.trimEnd();
}

function credential(caller: Caller, { connection: { source }, readiness }: ServerStatus): string {
  if (readiness === "needs a credential") return readiness;
  if (source === "none") return "no credential needed";
  if (caller.kind === "anonymous") return "demo credential";
  if (source === "signIn") return "the user's own sign-in";
  if (source === "operator") return "the operator's credential";
  return source === "caller" && caller.kind === "own" ? "your key is the credential" : "credential stored";
}

function health(tenant: TenantRef, { connector, problem, readiness }: ServerStatus): string {
  if (readiness === "not installed") return readiness;
  // A program that would not start says why in its last lines, which come at the end.
  const length = programOf(connector.config) ? 1000 : 150;
  if (problem && readiness === "unreachable") return `unreachable (${oneLine(problem.message, length)})`;
  const last = healthOf(tenant, connector.id);
  if (!last) return connector.traits.listsLive && !problem ? "listed, not called yet" : "not called yet";
  const answer = last.httpStatus ?? (last.up ? "answered" : "no answer");
  return `${last.up ? "up" : "down"} (${answer} in ${last.ms} ms, ${Math.round((Date.now() - last.at) / SECOND)} s ago)`;
}

function mounted(session: SessionState | undefined): string {
  const mount = mountOf(session);
  if (!mount) return session ? "nothing" : "nothing (this connection keeps no mount, and call needs none)";
  return mount.tools ? `${mount.server} (${oneLine(mount.tools.join(", "), 200)})` : mount.server;
}

async function tasks(scope: Scope): Promise<string> {
  const open = await listOpenTasks(scope);
  const shown = open.slice(0, MOST_TASKS).map(({ id, tool }) => `${id} (${tool})`);
  if (open.length > MOST_TASKS) shown.push(`and ${open.length - MOST_TASKS} more`);
  return open.length === 0 ? "none" : `${shown.join(", ")}; see ${invocation("call", { tool: "toolweir_task" })}`;
}

function ruleLines({ selectors, caller }: Viewer, strategies: InForce[]): string[] {
  const lines = strategies
    .map(({ whose, rules }) => ({ whose, rules: rules.filter(({ watch }) => !watch) }))
    .filter(({ rules }) => rules.length > 0)
    .map(({ whose, rules }) => {
      const more = rules.length > MOST_RULES ? `; and ${rules.length - MOST_RULES} more` : "";
      return `Rules (${whose}): ${rules
        .slice(0, MOST_RULES)
        .map((rule) => clip(textOf(rule), 350))
        .join("; ")}${more}.`;
    });
  const narrowed = selectors.tools ?? selectors.toolsets ?? selectors.excludeTools;
  const limits = [isReadOnly({ selectors, caller }) && "read-only", narrowed && "only some tools"].filter(Boolean);
  if (limits.length > 0) lines.push(`Rules (this connection): ${limits.join("; ")}.`);
  return lines.length > 0 ? lines : ["Rules: none."];
}

function nextStep(servers: ServerStatus[]): string {
  const theirs = servers.filter(({ connector }) => !isOurs(connector));
  const locked = theirs.find(({ readiness }) => readiness === "needs a credential");
  if (locked && !theirs.some(({ readiness }) => readiness === "ready"))
    return invocation("auth", { server: locked.connector.id });
  return invocation("search", { query: "what you want to do" });
}
