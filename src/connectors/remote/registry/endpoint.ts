import type { VaultAccess } from "../../../core/scope.ts";
import { isLocalhost, isOwnUrl, matchesHost } from "../../../lib/hosts.ts";
import type { Header, RegistryEntry, Remote } from "./entry.ts";

/** How to reach a registry server that the operator allows. */
export interface Endpoint {
  url: string;
  host: string;
  headers: Record<string, string>;
  /** Where its credential goes. `value` has `{key}` in it, and is absent when the entry does not say. */
  key?: { header: string; value?: string; required: boolean };
}

/** Why a registry server cannot be used, in a few words that can follow its name. */
export type Obstacle = string;

const PLACEHOLDER = /\{([\w.-]+)\}/g;
const HEADER_NAME = /^[a-z][\w-]{0,63}$/i;
const HEADER_VALUE = /^[\x20-\x7e]*$/;
/** Headers that control the connection or the protocol, which a registry entry may not set. */
const OURS =
  /^(host|connection|upgrade|te|trailer|expect|forwarded|origin|accept.*|(content|transfer|proxy|mcp|cf|x-forwarded)-.*)$/i;

/** The first of an entry's remotes that may be used. It is worked out afresh on every use, and never stored. */
export function endpointOf(
  scope: Pick<VaultAccess, "deployment" | "origin">,
  { remotes }: RegistryEntry,
): Endpoint | Obstacle {
  const found = remotes.filter(({ type }) => type === "streamable-http").map((remote) => judge(scope, remote));
  return found.find((each) => typeof each !== "string") ?? found[0] ?? "no Streamable HTTP, not runnable here";
}

function judge(
  { deployment, origin }: Pick<VaultAccess, "deployment" | "origin">,
  remote: Remote,
): Endpoint | Obstacle {
  const filled = fill(remote.url, remote.variables);
  if (/[{}]/.test(filled)) return "its URL needs settings, not runnable here";
  const url = URL.parse(filled);
  if (!url || url.username || url.password) return "its URL is not valid, not runnable here";
  const { registry, hosts } = deployment.config;
  if (!registry?.allowHosts?.some((pattern) => allows(pattern, url))) return "host not allowed by the operator";
  const isLocal = isLocalhost(url.hostname);
  if (url.protocol !== "https:" && !(isLocal && url.protocol === "http:")) return "not https, so not allowed";
  if (isOwnUrl(url, origin, hosts)) return "it points at this deployment, so not allowed";
  const headers = headersOf(remote.headers ?? []);
  return headers ? { url: url.href, host: url.host, ...headers } : "its headers need settings, not runnable here";
}

/** A pattern with a port allows that port alone. */
function allows(pattern: string, url: URL): boolean {
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  return matchesHost(pattern, /:\d+$/.test(pattern) ? `${url.hostname}:${port}` : url.hostname);
}

export function hasPlaceholder(text: string): boolean {
  return text.search(PLACEHOLDER) !== -1;
}

export function fill(template: string, variables: Remote["variables"]): string {
  return template.replace(PLACEHOLDER, (whole, name: string) => {
    const variable = variables && Object.hasOwn(variables, name) ? variables[name] : undefined;
    return (variable?.isSecret ? undefined : (variable?.value ?? variable?.default)) ?? whole;
  });
}

/**
 * Sorts an entry's headers into fixed ones and the one that carries the credential. The vault holds one credential for
 * a server, so an entry that requires two gives `undefined`. An entry says where the credential goes, and never which
 * one is used.
 */
function headersOf(listed: Header[]): Pick<Endpoint, "headers" | "key"> | undefined {
  const headers: Record<string, string> = {};
  const blanks: NonNullable<Endpoint["key"]>[] = [];
  for (const { name, value: template, default: fallback, variables, isRequired, isSecret } of listed) {
    const value = fill(template ?? (isSecret ? "" : (fallback ?? "")), variables);
    const holes = [...value.matchAll(PLACEHOLDER)];
    const required = isRequired === true || holes.some(([, hole = ""]) => variables?.[hole]?.isRequired);
    if (!HEADER_NAME.test(name) || OURS.test(name) || !HEADER_VALUE.test(value) || holes.length > 1) {
      if (required) return undefined;
    } else if (value !== "" && holes.length === 0) headers[name] = value;
    else if (required || isSecret || holes.length > 0)
      blanks.push({ header: name, value: value.replace(PLACEHOLDER, "{key}") || undefined, required });
  }
  const required = blanks.filter((blank) => blank.required);
  return required.length > 1 ? undefined : { headers, key: required[0] ?? blanks[0] };
}
