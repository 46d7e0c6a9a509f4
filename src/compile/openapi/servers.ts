import type { Json } from "../../lib/json.ts";
import { listOf, objectOf } from "../../lib/json.ts";
import { UserError } from "../user-error.ts";
import type { Description } from "./load.ts";
import { textOf } from "./nodes.ts";
import type { ApiOperation } from "./operations.ts";
import { swaggerServers } from "./swagger.ts";

/** The URL of the description's first server, if it names a host. */
export function firstServer({ root, url }: Description, operations: ApiOperation[]): string | undefined {
  const declared = root.swagger === undefined ? listOf(root.servers) : swaggerServers(root);
  const server = declared[0] ?? operations.find(({ servers }) => servers.length > 0)?.servers[0] ?? { url: "/" };
  return serverUrl(server, url.href);
}

/** An operation's own server, where that is not the first one. */
export function ownServer({ servers }: ApiOperation, { url }: Description, first?: string): string | undefined {
  if (!servers[0]) return undefined;
  const server = serverUrl(servers[0], url.protocol === "file:" ? first : url.href);
  if (first && !server) throw new UserError("Its own server is not a usable http URL; set baseUrl.");
  return server === first ? undefined : server;
}

/** An absolute URL with no trailing slash, its variables at their defaults. */
function serverUrl(server: Json, base: string | undefined): string | undefined {
  const { url: template = server, variables } = objectOf(server);
  const filled = textOf(template).replace(/\{([^{}]+)\}/g, (whole, name: string) => {
    const variable = objectOf(objectOf(variables)[name]);
    const value = variable.default ?? listOf(variable.enum)[0];
    return value === undefined ? whole : textOf(value);
  });
  const url = /[{}]/.test(filled) ? null : URL.parse(filled.startsWith("//") ? `https:${filled}` : filled, base);
  return url && /^https?:$/.test(url.protocol) ? withoutTrailingSlash(url.origin + url.pathname) : undefined;
}

export function withoutTrailingSlash(url: string): string {
  return url.replace(/\/+$/, "");
}
