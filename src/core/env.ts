/** The Worker's bindings, secrets and variables. Each object's stub is typed where it is made. */
export interface Env {
  SESSION: DurableObjectNamespace;
  TENANT: DurableObjectNamespace;
  DIRECTORY: DurableObjectNamespace;
  OAUTH_KV?: KVNamespace;
  TOOLWEIR_SECRET: string;
  TOOLWEIR_ADMIN_TOKEN?: string;
  MCP_REDACT_FIELDS?: string;
  MCP_VERBOSE?: string;
  OTEL_EXPORTER_OTLP_ENDPOINT?: string;
  OTEL_EXPORTER_OTLP_HEADERS?: string;
  OTEL_SERVICE_NAME?: string;
}

/** A variable that the config names. Blank counts as unset. */
export function variable(env: Env, name: string | undefined): string | undefined {
  const value = name === undefined ? undefined : (env as unknown as Record<string, unknown>)[name];
  return typeof value === "object" || value === undefined ? undefined : String(value).trim() || undefined;
}

/** A secret that the config names. */
export async function secretOf(env: Env, name: string): Promise<string | undefined> {
  return variable(env, name);
}

export function isOn(env: Env, name: string): boolean {
  return /^(true|1|yes)$/i.test(variable(env, name) ?? "");
}
