import type { Deployment } from "./scope.ts";

// The runtime constructs Durable Objects itself, so this is how they learn what `createWorker` was given.
let active: Deployment | undefined;

export function activate(deployment: Deployment): void {
  active = deployment;
}

export function activeDeployment(): Deployment {
  if (!active) throw new Error("The Worker's entry must call createWorker at its top level.");
  return active;
}
