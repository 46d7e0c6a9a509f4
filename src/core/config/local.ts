// Questions about the programs that a config may have started on the operator's own machine.

import { fitsGlob } from "../../lib/glob.ts";
import type { Config, ConnectorConfig, LocalProgram } from "./types.ts";

/** One version of a package on npm. */
export interface NpmPackage {
  name: string;
  version: string;
}

const NAME = /^(?:@[a-z\d][\w.-]{0,99}\/)?[a-z\d][\w.-]{0,199}$/i;
const VERSION = /^\d{1,15}\.\d{1,15}\.\d{1,15}(?:-[a-z\d][a-z\d.-]{0,99})?(?:\+[a-z\d.-]{1,99})?$/i;
/** npm takes a name or a version with this ending for a file on disk. */
const ARCHIVE = /\.(?:tgz|tar|tar.gz)$/i;

export function programOf({ mcp }: Pick<ConnectorConfig, "mcp">): LocalProgram | undefined {
  return typeof mcp === "object" ? mcp : undefined;
}

export function serverUrlOf({ mcp }: Pick<ConnectorConfig, "mcp">): string | undefined {
  return typeof mcp === "string" ? mcp : undefined;
}

export function mountsPackages({ registry }: Pick<Config, "registry">): boolean {
  return Boolean(registry?.allowPackages?.length);
}

/** Whether npm can read this only as one version of one package, and not as a range, tag, alias, URL, path or flag. */
export function isExactPackage({ name, version }: NpmPackage): boolean {
  return NAME.test(name) && VERSION.test(version) && !ARCHIVE.test(name) && !ARCHIVE.test(version);
}

/** The name and the version are matched apart, so that a `*` in one cannot reach into the other. */
export function allowsPackage({ registry }: Pick<Config, "registry">, wanted: NpmPackage): boolean {
  const fits = (pattern: string): boolean => {
    const [name = "", version = "*"] = pattern.split(/(?<=.)@/);
    return fitsGlob(name, wanted.name) && fitsGlob(version, wanted.version);
  };
  return isExactPackage(wanted) && (registry?.allowPackages ?? []).some(fits);
}
