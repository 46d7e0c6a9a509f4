import { MINUTE, SECOND } from "../lib/time.ts";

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

/** A Secrets Store binding. */
interface StoredSecret {
  get(): Promise<unknown>;
}

/** How long a value from a Secrets Store is used, and how soon the store is asked again after it gave none. */
const KEEP = { value: MINUTE, failure: 5 * SECOND };
/** A store reports a deleted secret and an outage alike, so the last value is used for this long and no longer. */
const OUTAGE = 5 * MINUTE;

/** What each Secrets Store binding last gave, by the binding's name. */
const stored = new Map<string, { value?: string; readAt: number; askAt: number }>();

function settingOf(env: Env, name: string): unknown {
  return (env as unknown as Record<string, unknown>)[name];
}

export function isStoredSecret(env: Env, name: string): boolean {
  return typeof (settingOf(env, name) as Partial<StoredSecret> | undefined)?.get === "function";
}

/**
 * A variable that the config names. Blank counts as unset. For a Secrets Store binding, it is what `secretOf` last read
 * in this isolate.
 */
export function variable(env: Env, name: string | undefined): string | undefined {
  if (name === undefined) return undefined;
  if (isStoredSecret(env, name)) return stored.get(name)?.value;
  const value = settingOf(env, name);
  return typeof value === "object" || value === undefined ? undefined : String(value).trim() || undefined;
}

/** A secret that the config names, from a variable or a Secrets Store binding. */
export async function secretOf(env: Env, name: string): Promise<string | undefined> {
  const last = stored.get(name);
  if (!isStoredSecret(env, name) || (last && Date.now() < last.askAt)) return variable(env, name);
  // Other requests go on with the last value while this one asks.
  if (last) last.askAt = Date.now() + KEEP.failure;
  const given = await (settingOf(env, name) as StoredSecret).get().catch(() => undefined);
  const now = Date.now();
  if (typeof given === "string")
    stored.set(name, { value: given.trim() || undefined, readAt: now, askAt: now + KEEP.value });
  else if (!last || now >= last.readAt + OUTAGE) stored.set(name, { readAt: 0, askAt: now + KEEP.failure });
  return variable(env, name);
}

/** A service, VPC or mTLS binding. */
export function fetcherOf(env: Env, name: string): Pick<Fetcher, "fetch"> | undefined {
  const binding = settingOf(env, name) as Fetcher | undefined;
  return typeof binding?.fetch === "function" ? binding : undefined;
}

export function isOn(env: Env, name: string): boolean {
  return /^(true|1|yes)$/i.test(variable(env, name) ?? "");
}
