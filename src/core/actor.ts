import type { Confirmer } from "./outcome.ts";
import type { Caller } from "./scope.ts";

/** Who did something, as the history says it. This is a stored format. */
export type Actor = {
  /** An issued key's or a grant's id, a short hash of the API's own key, or `operator`. */
  key: string;
  /** An issued key's label. */
  label?: string;
  /** The person who signed in at the operator's provider. */
  user?: string;
  /** The name that a grant's client gave itself. */
  app?: string;
};

/** Who agreed to a call, and in what way. A step of a run that was taken up again may know only the way. */
export type Approver = Partial<Actor> & { as: Confirmer };

/** The id of whoever holds the admin token. No key can have it, since their ids are hexadecimal. */
export const OPERATOR = "operator";

export function actorOf({ id, kind, label, person }: Caller): Actor {
  return { key: id, user: person?.name, ...(kind === "oauth" ? { app: label } : { label }) };
}

/** What a person would call an actor, if it has more than an id. */
export function nameOf({ label, user, app }: Partial<Actor>): string | undefined {
  return user !== undefined && app !== undefined ? `${app} (${user})` : (label ?? app ?? user);
}

/** The operator at work in one tenant, with the standing of an owner's issued key: calls use the stored credentials. */
export function operatorIn(tenant: string): Caller {
  return { tenant, role: "owner", id: OPERATOR, kind: "issued", vouched: true };
}
