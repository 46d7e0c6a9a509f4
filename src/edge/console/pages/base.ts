import { OPERATOR } from "../../../core/actor.ts";
import type { Scope } from "../../../core/scope.ts";
import { isAccount, isNamed } from "../../../state/tenant-id.ts";

// The owner and the operator share the pages of a tenant's history. These say which of the two is looking.

export function isOperator({ caller }: Pick<Scope, "caller">): boolean {
  return caller.id === OPERATOR;
}

export function adminPathOf(tenant: string): string {
  return `/admin/tenants/${encodeURIComponent(tenant)}`;
}

/** The path that the tenant's pages begin with. */
export function baseOf(scope: Pick<Scope, "caller">): string {
  return isOperator(scope) ? adminPathOf(scope.caller.tenant) : "/console";
}

/** The page that asks before a key or a grant is revoked. */
export function revokePath(scope: Pick<Scope, "caller">, id: string): string {
  return isOperator(scope) ? `${baseOf(scope)}/revoke/${id}` : `/console/connections?revoke=${id}`;
}

/** A tenant as its owner knows it. One that is only a key has no name. */
export function accountName(tenant: string): string | undefined {
  return isAccount(tenant) || isNamed(tenant) ? tenant.slice(tenant.indexOf(":") + 1) : undefined;
}
