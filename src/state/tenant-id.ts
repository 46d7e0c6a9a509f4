import { BoundedMap } from "../lib/bounded-map.ts";
import { sha256 } from "../lib/crypto.ts";

// These ids name stored objects, so they can never change. None depends on TOOLWEIR_SECRET.

export const ANONYMOUS_TENANT = "anonymous";

/** A client sends the same key with every call, and hashing it is a twentieth of a read. This is never stored. */
const recent = new BoundedMap<string, string>(200);

export async function tenantOfKey(key: string): Promise<string> {
  const tenant = recent.get(key) ?? `key:${(await sha256(`toolweir tenant:${key}`)).slice(0, 40)}`;
  if (!recent.has(key)) recent.set(key, tenant);
  return tenant;
}

export function tenantOfAccount(account: string): string {
  return `account:${account}`;
}

/** A person who signs in, where the claims choose no tenant. */
export function tenantOfUser(subject: string): string {
  return `user:${subject}`;
}

export function tenantNamed(name: string): string {
  return `named:${name}`;
}

const labels = new BoundedMap<string, string>(2000);

/** What the log calls a tenant, since an account's id may be a person's address. */
export async function tenantLabel(tenant: string): Promise<string> {
  const label = labels.get(tenant) ?? (await sha256(tenant)).slice(0, 12);
  if (!labels.has(tenant)) labels.set(tenant, label);
  return label;
}

export function isAccount(tenant: string): boolean {
  return tenant.startsWith(tenantOfAccount(""));
}

export function isNamed(tenant: string): boolean {
  return tenant.startsWith(tenantNamed(""));
}
