import type { Env } from "../core/env.ts";
import type { Directory } from "./directory.ts";
import { type Stub, stubOf } from "./stub.ts";

/** A newcomer who is counted twice only uses up a little more of their address's minute. */
const REPEATABLE = new Set<keyof Directory>([
  ...(["list", "search", "frozen", "events", "hasSession"] as const),
  ...(["add", "remove", "markActive", "endSession", "arrive", "arriveAsTenant"] as const),
]);

function directory(env: Env, name: string): Stub<Directory> {
  return stubOf<Directory>(env.DIRECTORY, name, REPEATABLE);
}

export function tenantList(env: Env): Stub<Directory> {
  return directory(env, "tenants");
}

/** It is an object of its own, so that no search of the tenants can hold up a write. */
export function deploymentSettings(env: Env): Stub<Directory> {
  return directory(env, "settings");
}

/** It holds one person's sign-in while they are away at the provider, when it is not yet known whose tenant is theirs. */
export function signInUnderWay(env: Env, name: string): Stub<Directory> {
  return directory(env, `sign-in:${name}`);
}

export function arrivalsFrom(env: Env, address: string): Stub<Directory> {
  return directory(env, `address:${address}`);
}
