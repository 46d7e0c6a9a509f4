import type { Env } from "../core/env.ts";
import type { Directory } from "./directory.ts";
import { type Stub, stubOf } from "./stub.ts";

export function tenantList(env: Env): Stub<Directory> {
  return stubOf<Directory>(env.DIRECTORY, "tenants");
}

/** It is an object of its own, so that no search of the tenants can hold up a write. */
export function deploymentSettings(env: Env): Stub<Directory> {
  return stubOf<Directory>(env.DIRECTORY, "settings");
}

/** It holds one person's sign-in while they are away at the provider, when it is not yet known whose tenant is theirs. */
export function signInUnderWay(env: Env, name: string): Stub<Directory> {
  return stubOf<Directory>(env.DIRECTORY, `sign-in:${name}`);
}

export function arrivalsFrom(env: Env, address: string): Stub<Directory> {
  return stubOf<Directory>(env.DIRECTORY, `address:${address}`);
}
