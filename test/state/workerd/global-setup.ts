import type { TestProject } from "vitest/node";
import { checkConfig, compile } from "../../../src/compile/index.ts";
import type { Catalog } from "../../../src/core/catalog.ts";
import { DEPLOYMENTS } from "./deployments.ts";

declare module "vitest" {
  interface ProvidedContext {
    catalogs: Record<string, Catalog>;
  }
}

export default async function compileCatalogs(project: TestProject): Promise<void> {
  const catalogs: Record<string, Catalog> = {};
  for (const [name, config] of Object.entries(DEPLOYMENTS)) {
    catalogs[name] = (await compile(checkConfig(config), import.meta.dirname)).catalog;
  }
  project.provide("catalogs", catalogs);
}
