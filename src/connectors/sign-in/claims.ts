import type { SignIn } from "../../core/config/types.ts";
import type { Role } from "../../core/scope.ts";
import { isExactNumber, type Json, type JsonObject, toText } from "../../lib/json.ts";
import { select, surelyHolds } from "../../lib/results/select.ts";
import { oneLine } from "../../lib/text.ts";
import { tenantOfAccount, tenantOfUser } from "../../state/tenant-id.ts";

/** What a person's claims make of them. */
interface Membership {
  tenant: string;
  role: Role;
  /** What the history calls them. */
  user: string;
}

/** `undefined` when the claims name no tenant, or several. */
export function membershipOf({ tenant: path, owner }: SignIn, claims: JsonObject): Membership | undefined {
  const subject = idIn(claims.sub);
  const account = path === undefined ? undefined : idIn(selected(claims, path));
  if (subject === undefined || (path !== undefined && account === undefined)) return undefined;
  // In a tenant that people share, nobody is an owner until the config says who is.
  const isOwner = owner === undefined ? path === undefined : surelyHolds(claims, owner);
  const name = [claims.preferred_username, claims.email].find((each) => typeof each === "string" && each !== "");
  return {
    tenant: account === undefined ? tenantOfUser(subject) : tenantOfAccount(account),
    role: isOwner ? "owner" : "agent",
    user: oneLine(toText(name ?? subject), 200),
  };
}

function idIn(value: Json | undefined): string | undefined {
  const id = typeof value === "number" || isExactNumber(value) ? JSON.stringify(value) : value;
  return typeof id === "string" && /^\P{Cc}{1,500}$/u.test(id) && id.trim() !== "" ? id : undefined;
}

function selected(claims: JsonObject, expression: string): Json | undefined {
  try {
    return select(claims, expression);
  } catch {
    return undefined;
  }
}
