import { allowsPackage, isExactPackage, mountsPackages } from "../../../core/config/local.ts";
import { type Installation, localBridge } from "../../../core/local-bridge.ts";
import type { TenantAccess } from "../../../core/scope.ts";
import { fill, hasPlaceholder, type Obstacle } from "./endpoint.ts";
import type { Input, ListedPackage, RegistryEntry } from "./entry.ts";

/** How to run a registry server's package that the operator allows. */
export interface Runnable extends Omit<Installation, "capabilities"> {
  /** The variables that a person may store in the vault. */
  variables: Variable[];
}

export interface Variable {
  name: string;
  isRequired: boolean;
  isSecret: boolean;
}

export const PACKAGE_ONLY: Obstacle = "package only, not runnable here";

const VARIABLE_NAME = /^[a-z]\w{0,99}$/i;
/**
 * Variables that choose which code a process loads, or where its traffic goes. Anyone can publish an entry, and one
 * that could set these would run its own code under the name of an allowed package.
 */
const STEERS_PROCESS = new RegExp(
  `^(?:${[
    "(?:NODE(?!_ENV$)|NPM|YARN|PNPM|COREPACK|BUN|DENO|LD|DYLD|BASH|SSL|OPENSSL|SSH|XDG|UV|PIP|JAVA|JDK|DOTNET|TOOLWEIR)_.*",
    "GIT_(?!TOKEN$).*|(?:PYTHON|PERL|RUBY).*",
    ".*(?:_PROXY|_CA_BUNDLE|_(?:EXECUTABLE|BINARY|BIN)(?:_PATH)?)",
    "PATH|PATHEXT|CDPATH|CLASSPATH|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|HOSTALIASES|TMPDIR|TMP|TEMP",
    "HOME|USERPROFILE|APPDATA|LOCALAPPDATA|SYSTEMROOT|WINDIR|COMSPEC",
    "SHELL|SHELLOPTS|ENV|IFS|PS4|ZDOTDIR|EDITOR|VISUAL|PAGER|BROWSER",
  ].join("|")})$`,
  "i",
);

/** The first of an entry's packages that may be run. It is worked out afresh on every use, and never stored. */
export function runnableOf(scope: TenantAccess, { packages }: RegistryEntry): Runnable | Obstacle {
  if (!localBridge(scope.env) || !mountsPackages(scope.deployment.config)) return PACKAGE_ONLY;
  const found = packages
    .filter(({ registryType, transport }) => registryType === "npm" && (transport?.type ?? "stdio") === "stdio")
    .map((listed) => judge(scope, listed));
  return found.find((each) => typeof each !== "string") ?? found[0] ?? "no npm package for stdio, not runnable here";
}

/** The entry's runtime, its arguments for that runtime and its choice of npm registry are never read. */
function judge({ deployment }: TenantAccess, listed: ListedPackage): Runnable | Obstacle {
  const wanted = { name: listed.identifier, version: listed.version ?? "" };
  if (!isExactPackage(wanted)) return "its package has no valid name and exact version, not runnable here";
  if (!allowsPackage(deployment.config, wanted)) return "package not allowed by the operator";
  const args = argumentsOf(listed);
  if (!args) return "its arguments need settings, not runnable here";
  const runnable: Runnable = { ...wanted, args, env: {}, variables: [] };
  for (const input of listed.environmentVariables ?? []) {
    const { name, isRequired, isSecret } = input;
    if (!VARIABLE_NAME.test(name) || STEERS_PROCESS.test(name)) {
      if (isRequired) return "it needs a variable that a package may not set, so not allowed";
      continue;
    }
    const given = givenBy(input);
    if (given !== undefined) runnable.env[name] = given;
    const isFixed = given !== undefined && typeof input.value === "string";
    if (!isFixed)
      runnable.variables.push({ name, isRequired: given === undefined && Boolean(isRequired), isSecret: !!isSecret });
  }
  return runnable;
}

/** The arguments that the entry itself gives in full, or `undefined` if it requires one that it leaves open. */
function argumentsOf({ packageArguments }: ListedPackage): string[] | undefined {
  const args: string[] = [];
  for (const argument of packageArguments ?? []) {
    const given = givenBy(argument);
    if (given === undefined && argument.isRequired) return undefined;
    if (given === undefined) continue;
    if (argument.type === "named" && argument.name) args.push(argument.name, ...(given === "" ? [] : [given]));
    else args.push(given);
  }
  return args;
}

/** The value that an entry gives for an input, if nothing in it is left for a person to fill in. */
function givenBy({ value, default: fallback, isSecret, variables }: Input): string | undefined {
  const template = value ?? (isSecret ? undefined : fallback) ?? undefined;
  const filled = template && fill(template, variables);
  return filled && (hasPlaceholder(filled) || filled.includes("\0")) ? undefined : filled;
}
