import { UserError } from "../compile/user-error.ts";
import { clip } from "../lib/text.ts";
import type { Resealed } from "../state/tenant/reseal.ts";

interface TenantRow {
  id: string;
  hash: string;
  created_at: string;
  suspended: boolean;
  /** The patterns of the frozen tools. A deployment of an earlier release leaves this out. */
  frozen?: string[];
  keys: number;
  credentials: number;
}

interface KeyRow {
  id: string;
  tenant: string;
  role: string;
  label: string;
  created_at: string;
}

interface TenantSettings {
  strategy?: string;
  keys?: { id: string; strategy?: string }[];
  /** The grants that have a strategy. A deployment of an earlier release leaves this out. */
  grants?: { id: string; strategy?: string }[];
}

interface Frozen {
  tenant?: string;
  frozen: string[];
  warning?: string;
}

const TIMEOUT = 120_000;

function queryOf(given: Record<string, string | undefined>): string {
  const query = new URLSearchParams(
    Object.entries(given).filter((pair): pair is [string, string] => pair[1] !== undefined),
  );
  return query.size > 0 ? `?${query}` : "";
}

/** A deployment's `/admin/v1`. The token comes from the environment, since arguments show in `ps` and in history. */
export class AdminClient {
  /** The patterns of the tools that are frozen for every tenant, as the last call of `tenants` found them. */
  frozenEverywhere: string[] = [];
  readonly #origin: string;
  readonly #token: string;

  constructor(url: string) {
    const token = process.env.TOOLWEIR_ADMIN_TOKEN?.trim();
    if (!token) throw new UserError("Set TOOLWEIR_ADMIN_TOKEN to the deployment's admin token.");
    if (!/^[\x20-\x7e]+$/.test(token)) throw new UserError("TOOLWEIR_ADMIN_TOKEN must be printable ASCII.");
    this.#origin = new URL(url).origin;
    this.#token = token;
  }

  /** Sends a request and parses its reply. `path` is the segments after `/admin/v1/tenants`. */
  async json<T>(method: string, path: string[], body?: object): Promise<T> {
    return this.#parse<T>(await this.send(method, path, body));
  }

  /** Sets or lifts the freeze of one tenant, or of all. Gives what is frozen afterwards. */
  async freeze(method: "PUT" | "DELETE", tenant: string | undefined, tools: string | undefined): Promise<Frozen> {
    const rest = `${tenant === undefined ? "" : this.#pathOf([tenant])}/freeze${queryOf({ tools })}`;
    return this.#parse(await this.#fetch(method, rest));
  }

  async reseal(tenant: string, secret: string | undefined): Promise<Resealed & { secrets?: string[] }> {
    return this.#parse(await this.#fetch("POST", this.#pathOf([tenant, "reseal"]) + queryOf({ secret })));
  }

  undo(tenant: string, query: Record<string, string | undefined>): Promise<Response> {
    return this.#fetch("POST", this.#pathOf([tenant, "undo"]) + queryOf(query));
  }

  send(method: string, path: string[], body?: object): Promise<Response> {
    return this.#fetch(method, this.#pathOf(path), body);
  }

  #pathOf(path: string[]): string {
    // URL parsing removes or merges an empty, `.` or `..` segment, so the request would reach another route.
    const unfit = path.find((segment) => /^\.{0,2}$/.test(segment));
    if (unfit !== undefined) throw new UserError(`"${unfit}" is not a tenant or a key's id.`);
    return `/tenants${path.map((segment) => `/${encodeURIComponent(segment)}`).join("")}`;
  }

  async *tenants(): AsyncGenerator<TenantRow> {
    let cursor: string | undefined = "";
    while (cursor !== undefined) {
      const response = await this.#fetch("GET", `/tenants?cursor=${encodeURIComponent(cursor)}`);
      const page: { tenants: TenantRow[]; cursor?: string; frozen?: string[] } = await this.#parse(response);
      if (!Array.isArray(page.tenants)) throw this.#notOurs();
      this.frozenEverywhere = page.frozen ?? [];
      yield* page.tenants;
      cursor = page.cursor;
    }
  }

  /** The first line of a tenant's export. Its history is not read. */
  async settingsOf(tenant: string): Promise<TenantSettings> {
    const { body } = await this.send("GET", [tenant, "export"]);
    let text = "";
    for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += chunk;
      if (chunk.includes("\n")) return JSON.parse(text.slice(0, text.indexOf("\n")));
    }
    throw this.#notOurs();
  }

  /** The issued keys of one tenant, or of all tenants. */
  async keys(tenant: string | undefined): Promise<KeyRow[]> {
    if (tenant !== undefined) return (await this.json<{ keys: KeyRow[] }>("GET", [tenant, "keys"])).keys;
    const keys: KeyRow[] = [];
    for await (const row of this.tenants()) if (row.keys > 0) keys.push(...(await this.keys(row.id)));
    return keys;
  }

  /** Only the start of an answer is timed, since a rollback takes as long as its actions do. */
  async #fetch(method: string, rest: string, body?: object): Promise<Response> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error("it took too long")), TIMEOUT);
    const response = await fetch(`${this.#origin}/admin/v1${rest}`, {
      method,
      headers: { authorization: `Bearer ${this.#token}`, ...(body && { "content-type": "application/json" }) },
      body: body && JSON.stringify(body),
      redirect: "manual",
      signal: late.signal,
    })
      .catch((error: Error) => {
        const cause = error.cause instanceof Error ? error.cause : error;
        throw new UserError(`${this.#origin} did not answer: ${cause.message || cause.name}.`);
      })
      .finally(() => clearTimeout(timer));
    if (response.ok) return response;
    throw new UserError(`${this.#origin} answered ${response.status}. ${clip((await response.text()).trim(), 300)}`);
  }

  async #parse<T>(response: Response): Promise<T> {
    if (!response.headers.get("content-type")?.includes("json")) throw this.#notOurs();
    return (await response.json()) as T;
  }

  #notOurs(): UserError {
    return new UserError(`${this.#origin} does not answer as a toolweir deployment does.`);
  }
}
