import { forwardedTo } from "../connectors/headers.ts";
import type { Connector } from "../core/connector.ts";
import type { TenantAccess } from "../core/scope.ts";
import { onlyReads } from "../core/writes/statement.ts";
import { sha256 } from "../lib/crypto.ts";
import { canonicalJson, type Json } from "../lib/json.ts";
import type { Identity } from "../state/tenant/repeats.ts";
import type { Call } from "./types.ts";

/** A write is the request as sent, so two calls whose arguments or tools differ can still be one write. */
export async function identify(call: Call): Promise<Identity> {
  const { scope, tool, prepared, controls, undoes, asGiven } = call;
  // An earlier answer to a search is out of date, so nothing holds one back. A step keeps its key, for its run's replay.
  const isAlwaysSent = onlyReads(tool, call.judged);
  const ownKey = isAlwaysSent ? undefined : controls.idempotencyKey;
  // A script may give a step a key of its own, which then means what it does in a direct call.
  const step = call.via === "script" && ownKey !== undefined ? undefined : call.step;
  const key = step ? step.key : ownKey;
  const [byRequest, byArguments, keyHash] = await Promise.all([
    prepared.request === undefined ? asGiven && digestOf(call) : fingerprintOf(call, prepared.request),
    hash(call, [tool.localName, prepared.plan ?? asGiven ?? call.args]),
    key === undefined
      ? undefined
      : sha256(`${scope.caller.tenant}${actingPerson(scope, tool.connector) ?? ""}\n${key}`),
  ]);
  return {
    fingerprint: byRequest ?? byArguments,
    formerly: byRequest === undefined ? undefined : byArguments,
    key: keyHash,
    onPurpose: isAlwaysSent || (step ? step.onPurpose : key !== undefined),
    // An undo happens at most once by a rule of its own.
    repeatable: tool.rules.repeatable === true || step?.repeatable === true || undoes !== undefined,
    resumable: tool.code?.run !== undefined || prepared.script !== undefined,
    isScript: prepared.script && true,
  };
}

export function fingerprintOf(call: Pick<Call, "scope" | "tool">, request: Json): Promise<string> {
  return hash(call, [request]);
}

/** What a confirmation or an approval is for: one tool, and exactly these arguments and forwarded headers. */
export function digestOf(call: Call): Promise<string> {
  return hash(call, [call.tool.localName, call.prepared.plan ?? call.args]);
}

/** The id of the person whose own token a call to this connector carries, if it carries one. */
export function actingPerson({ caller }: TenantAccess, { config }: Connector): string | undefined {
  return config.credential === "signIn" ? caller.person?.signedIn?.id : undefined;
}

function hash({ scope, tool: { connector } }: Pick<Call, "scope" | "tool">, parts: Json[]): Promise<string> {
  // The same request from two people is two writes, where each acts upstream as themselves.
  const person = actingPerson(scope, connector);
  const all = [connector.id, ...parts, forwardedTo(connector.config, scope), ...(person ? [person] : [])];
  return sha256(`${scope.caller.tenant}\n${canonicalJson(all)}`);
}
