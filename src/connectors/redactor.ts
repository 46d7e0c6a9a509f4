import type { Connector } from "../core/connector.ts";
import type { TenantAccess } from "../core/scope.ts";
import { SecretNames } from "../lib/redaction/names.ts";
import { Redactor } from "../lib/redaction/redactor.ts";

const namesByConnector = new WeakMap<Connector, SecretNames>();

/** A redactor that knows the connector's secret names and the caller's key. */
export function redactorFor({ env, caller }: TenantAccess, connector: Connector): Redactor {
  let names = namesByConnector.get(connector);
  if (!names) {
    const fromEnv = (env.MCP_REDACT_FIELDS ?? "").split(/[\s,]+/).filter((name) => name !== "");
    names = new SecretNames([...fromEnv, ...(connector.config.redact ?? [])]);
    namesByConnector.set(connector, names);
  }
  const redactor = new Redactor(names);
  redactor.know(caller.key);
  return redactor;
}
