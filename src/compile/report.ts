import type { Auth, ConnectorConfig, Effect } from "../core/config/types.ts";
import { foldName } from "../lib/paths.ts";

export interface Report {
  /** The tools that callers can list. A code tool has no route. */
  tools: { name: string; connector: string; route?: string; effect: Effect }[];
  skipped: { route: string; reason: string }[];
  /** The tools that are about tokens or keys, each with the names under which it masks a value that looks random. */
  masked: { tool: string; route?: string; fields: string[] }[];
  warnings: string[];
  /** One for each connector that has a description. */
  suggestions: Suggestion[];
}

/** Guesses at a better config, for `init` and `check`. The build does not act on them. */
export interface Suggestion {
  connector: string;
  verify?: ConnectorConfig["verify"];
  /** What the description needs, where that is more than the default and the config sets no `auth`. */
  auth?: Auth;
  /** Set when the API's tokens come only from signing in, which needs a client that the operator registers. */
  oauth?: { scopes?: string[] };
  /** Reply fields whose names suggest a secret, including those that are masked by default. */
  secretFields: string[];
  /** This and the fields below leave out what the config has set already. */
  idempotencyHeader?: string;
  /** By route, for the writes whose 2xx can be a refusal. */
  failWhen?: Record<string, string>;
  /** The routes that move money, and do not wait for the owner. */
  money?: string[];
  /** The routes that are guarded as writes, and look as if they only read. */
  reads?: string[];
}

export interface CompileOptions {
  onProgress?(text: string): void;
  /** Follows references to other hosts. */
  fetchReferences?: boolean;
  /** The lock to obey, in place of the one in `baseDir`. `false` means none. */
  lockFile?: string | false;
  /** For comparing with the lock: its names are kept, and nothing is held back. */
  acceptsAll?: boolean;
  /** An exact count for `CatalogConnector.tokens`, in place of four bytes a token. */
  countTokens?(text: string): number;
}

/** A tool's entry in `Report.masked`, if any of its token fields is not unmasked. */
export function maskedIn(
  { name, route }: { name: string; route?: string },
  tokenFields: string[] | undefined,
  unmask: (string[] | undefined)[],
): Report["masked"] {
  const unmasked = unmask.flatMap((entries) => entries?.map(foldName) ?? []);
  const fields = tokenFields?.filter((field) => !unmasked.includes(foldName(field))) ?? [];
  return fields.length > 0 ? [{ tool: name, route, fields }] : [];
}
