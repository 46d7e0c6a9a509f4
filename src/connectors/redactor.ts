import type { ToolRules } from "../core/config/types.ts";
import type { Connector } from "../core/connector.ts";
import type { TenantAccess } from "../core/scope.ts";
import { SecretNames } from "../lib/redaction/names.ts";
import { type Position, positionOf } from "../lib/redaction/positions.ts";
import { Redactor } from "../lib/redaction/redactor.ts";

/** By connector, and then by the names that an operation unmasks and its token fields. */
const namesByConnector = new WeakMap<Connector, Map<string, SecretNames>>();

/**
 * A redactor that knows the connector's secret names and the caller's key. `rules` and `tokenFields` are those of one of
 * its tools.
 */
export function redactorFor(
  { env, caller }: TenantAccess,
  connector: Connector,
  rules: ToolRules = {},
  tokenFields: string[] = [],
): Redactor {
  const { redact = [], personalData } = connector.config;
  const known = namesByConnector.get(connector) ?? new Map<string, SecretNames>();
  const key = `${rules.unmask?.join("\n") ?? ""}\0${tokenFields.join("\n")}`;
  let names = known.get(key);
  if (!names) {
    const fromEnv = (env.MCP_REDACT_FIELDS ?? "").split(/[\s,]+/).filter((name) => name !== "");
    names = new SecretNames([...fromEnv, ...redact], unmasked(connector, rules), tokenFields);
    namesByConnector.set(connector, known.set(key, names));
  }
  const redactor = new Redactor(names, personalData);
  redactor.know(caller.key);
  return redactor;
}

/** The paths of a tool's `redact`, each with what is done there. */
export function redactedPaths({ redact = [] }: ToolRules): Position[] {
  return redact.map((rule) =>
    typeof rule === "string"
      ? positionOf(rule, "mask")
      : positionOf(rule.path, "remove" in rule ? "remove" : "personal"),
  );
}

/** An entry of `unmask` that has several parts is a path too. It may also be a name, such as `tls.key`. */
export function unmaskedPaths(connector: Connector, rules: ToolRules): Position[] {
  return unmasked(connector, rules)
    .filter((entry) => /[.[*]/.test(entry))
    .map((path) => positionOf(path, "unmask"));
}

function unmasked({ config }: Connector, rules: ToolRules): string[] {
  return [...(config.unmask ?? []), ...(rules.unmask ?? [])];
}
