import type { ConnectorConfig, Effect } from "../core/config/types.ts";

export interface Report {
  /** The tools that callers can list. A code tool has no route. */
  tools: { name: string; connector: string; route?: string; effect: Effect }[];
  skipped: { route: string; reason: string }[];
  warnings: string[];
  /** One for each connector that has a description. */
  suggestions: Suggestion[];
}

/** Guesses for a new project's config. Nothing acts on them. */
export interface Suggestion {
  connector: string;
  verify?: ConnectorConfig["verify"];
  /** Reply fields whose names suggest a secret, including those that are masked by default. */
  secretFields: string[];
}

export interface CompileOptions {
  onProgress?(text: string): void;
  /** Follows references to other hosts. */
  fetchReferences?: boolean;
  /** An exact count for `CatalogConnector.tokens`, in place of four bytes a token. */
  countTokens?(text: string): number;
}
