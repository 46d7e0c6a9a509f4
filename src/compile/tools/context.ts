import type { ConnectorConfig } from "../../core/config/types.ts";
import type { References } from "../openapi/references.ts";
import type { IsCredential } from "../openapi/security.ts";
import type { Converter } from "../schemas/convert.ts";
import type { Definitions } from "../schemas/definitions.ts";

/** What reading an operation's request needs to know of its connector. */
export interface RequestContext {
  config: ConnectorConfig;
  references: References;
  definitions: Definitions;
  converter: Converter;
  isCredential: IsCredential;
  /** The argument paths that the config forces, hides or renames for this operation. */
  claimed: Set<string>;
  /** The argument names that a lock keeps, by a parameter's place and name, as in `query ids[]`. */
  lockedArguments?: Map<string, string>;
}
