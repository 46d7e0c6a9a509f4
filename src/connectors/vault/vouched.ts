import { Refusal } from "../../core/refusal.ts";
import type { TenantAccess } from "../../core/scope.ts";

export function requireVouched({ caller, deployment }: TenantAccess, what: string): void {
  if (caller.vouched) return;
  const unverified = deployment.callerConnector?.config.verify
    ? "the upstream does not verify this kind of key"
    : "this deployment does not set `verify`";
  const reason = caller.kind === "anonymous" ? "this request has no key" : unverified;
  throw new Refusal("policy", `${what} is open only to verified tenants, and ${reason}.`);
}
