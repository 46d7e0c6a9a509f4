import { UserError } from "../../compile/user-error.ts";
import { namedSecrets, takesCallerKey } from "../../core/config/credentials.ts";
import type { Config, ConnectorConfig } from "../../core/config/types.ts";
import { BRIDGE_VARIABLE } from "../../core/local-bridge.ts";

export const KEY_VARIABLE = "TOOLWEIR_KEY";

/** The key of whoever runs the command. */
export function callerKey(connector?: ConnectorConfig): string | undefined {
  for (const name of [connector?.keyEnv, KEY_VARIABLE]) {
    const key = name && process.env[name]?.trim();
    // The key is checked here, because the error that `fetch` throws for a bad header would quote it.
    if (key && /[^ -~]/.test(key))
      throw new UserError(`${name} holds a line break or another character that no key has.`);
    if (key) return key;
  }
  return undefined;
}

/** The key of whoever runs the command, for this config as a whole. */
export function ownersKey({ connectors }: Config): string | undefined {
  return callerKey(connectors.find((each) => takesCallerKey(each, connectors)));
}

/** What the Worker is given from our environment: our own settings and those the config names, but no caller's key. */
export function workerVariables(config: Config): Record<string, string> {
  const { connectors } = config;
  const named = new Set([...connectors.flatMap(namedBy), ...namedSecrets(config).map(({ name }) => name)]);
  const keys = new Set([KEY_VARIABLE, BRIDGE_VARIABLE, ...connectors.map(({ keyEnv }) => keyEnv)]);
  const variables: Record<string, string> = {};
  for (const [name, value = ""] of Object.entries(process.env)) {
    if (named.has(name) || (/^(TOOLWEIR|MCP|OTEL)_/.test(name) && !keys.has(name))) variables[name] = value;
  }
  return variables;
}

function namedBy(connector: ConnectorConfig): (string | undefined)[] {
  const { baseUrlEnv, localUnlessEnv, anonymous, variables = [] } = connector;
  return [baseUrlEnv, localUnlessEnv, anonymous?.ifEnv, ...variables];
}
