import type { Json, JsonObject } from "../../lib/json.ts";
import type {
  CallInfo,
  Capture,
  CodeTool,
  Guard,
  Problem,
  Prompt,
  Reversal,
  Serve,
  ToolContext,
  UpstreamReply,
} from "./code.ts";
import type { Limits } from "./limits.ts";

/**
 * What `toolweir.config.ts` exports. `docs/configuration.md` describes each key.
 *
 * @example
 * ```ts
 * import type { Config } from "toolweir";
 *
 * export default {
 *   strategy: "./STRATEGY.md",
 *   hosts: ["mcp.example.com"],
 *   limits: { historyDays: 30 },
 *   connectors: [{ id: "billing", openapi: "./billing.yaml" }],
 * } satisfies Config;
 * ```
 */
export interface Config {
  name?: string;
  version?: string;
  /**
   * `direct` lists every tool, and `lean` lists five that search and call the rest. When unset, it is direct up to 40
   * tools and lean above.
   */
  surface?: Surface;
  /** The path of the operator's STRATEGY.md. */
  strategy?: string;
  reminder?: boolean;
  /** Host names served beyond localhost and workers.dev. `*.example.com` covers subdomains. */
  hosts?: string[];
  /** Browser origins allowed beyond localhost and the deployment's own. */
  origins?: string[];
  limits?: Partial<Limits>;
  /**
   * An MCP registry whose servers `search` finds. One may be used if its host is in `allowHosts`, or, under `dev` and
   * `stdio`, if its npm package matches `allowPackages`. Such a package runs with the rights of the user.
   */
  registry?: { url: string; allowHosts?: string[]; allowPackages?: string[] };
  /** Lets MCP clients sign in. When unset, it is on with `signIn` and off without. */
  oauth?: boolean;
  signIn?: SignIn;
  keyInQuery?: boolean;
  secretsInChat?: boolean;
  auditReads?: boolean;
  /** Adds `toolweir_run`, which runs the model's JavaScript in a sandbox whose only way out is the guarded tools. */
  scripts?: boolean;
  /** Writes log lines even for a request whose URL holds a key. Cloudflare probably stores the URL with each line. */
  logKeyedUrls?: boolean;
  connectors: ConnectorConfig[];
}

/** The operator's OpenID Connect provider, at which people sign in. `docs/sign-in.md` describes each key. */
export interface SignIn {
  issuer: string;
  clientId: string;
  clientSecret?: { secret: string };
  scopes?: string[];
  /** A JMESPath over the claims that gives the tenant's id. When unset, each person is a tenant of their own. */
  tenant?: string;
  /** A JMESPath over the claims that is truthy for an owner. */
  owner?: string;
  /** Also accepts the provider's own JWTs for this audience, as agents. */
  audience?: string;
}

export type Surface = "direct" | "lean";
export type Effect = "read" | "write" | "destructive";

/** Text, or the name of a Worker secret or Secrets Store binding that holds it. */
export type AuthValue = string | { secret: string };

/** Where a value goes in a request. `{key}` stands for the key, which is also what `query` sends by default. */
export type Placement =
  | { header: string; value: AuthValue }
  | { basic: { user: AuthValue; password: AuthValue } }
  | { query: string; value?: AuthValue };

/** The key is `id:secret`, and is exchanged for a token. A URL that is only a path is on the upstream's origin. */
export interface ClientCredentials {
  tokenUrl?: string;
  scopes?: string[];
}

/** A client that was registered by hand, through which each tenant signs in. */
export interface OAuthClient extends ClientCredentials {
  clientId: string;
  clientSecret?: { secret: string };
  authorizeUrl?: string;
}

export type AuthForm = Placement | { clientCredentials: ClientCredentials } | { oauth: OAuthClient };

/** What is presented upstream. `docs/upstream-auth.md` describes each form. */
export type Auth = AuthForm | AuthForm[];

export interface Confirm {
  /**
   * Which calls need confirmation. On a connector the default is `destructive`. On an operation it is `writes`, because
   * giving an operation a `confirm` means that it should ask.
   */
  when?: "destructive" | "writes" | "never";
  /** Who must agree. A `person` may answer in the client, and the `owner` only in the console. */
  by?: "caller" | "person" | "owner";
  /** Ask only when one of these arguments is sent. */
  fields?: string[];
  /** Ask only when this holds for the final arguments. */
  only?(args: JsonObject): boolean;
}

/** An MCP server that speaks stdio. `docs/local-servers.md` says how it is run. */
export interface LocalProgram {
  /** A program on the PATH, or its path. No shell reads it. */
  command: string;
  args?: string[];
  /** Added to the environment that it inherits. */
  env?: Record<string, string>;
  /** Relative to the config's folder, which is the default. */
  cwd?: string;
}

/** Where a tool's money is, as argument paths such as `body.daily_micros`. */
export interface Budget {
  daily?: string;
  lifetime?: string;
  current?: string;
  unit?: "currency" | "micros";
}

/**
 * One upstream and its tools, which come from an OpenAPI description, a remote MCP server or code.
 *
 * @example
 * ```ts
 * import type { ConnectorConfig } from "toolweir";
 *
 * const billing: ConnectorConfig = {
 *   id: "billing",
 *   openapi: "./billing.yaml",
 *   auth: { header: "X-Api-Key", value: "{key}" },
 *   verify: { route: "GET /me", tenant: "account.id" },
 * };
 * const wiki: ConnectorConfig = { id: "wiki", mcp: "https://wiki.example.com/mcp", credential: "none" };
 * ```
 */
export interface ConnectorConfig {
  id: string;
  prefix?: string;
  /** `short` names the tools of a description by verb and object. Setting it later renames them. */
  names?: "short";
  /** The surface that suits this connector, used when the config sets none. */
  surface?: Surface;
  /** A description's path or URL, or the parsed document itself. */
  openapi?: string | JsonObject;
  /** An MCP server: its URL, or a program for `dev` and `stdio` to start. */
  mcp?: string | LocalProgram;
  baseUrl?: string;
  /** A variable that, when set, replaces the base URL at run time. */
  baseUrlEnv?: string;
  allowOrigins?: string[];
  credential?: "caller" | "vault" | "none" | "signIn" | { secret: string };
  auth?: Auth;
  /**
   * Gives the request to send in place of each one to the upstream, for HMAC or SigV4. It cannot change the origin. The
   * key is then sent only where `auth` says.
   */
  sign?(request: Request, key: string): Request | Promise<Request>;
  /** The name of a service, VPC or mTLS binding, through which requests to the upstream are sent. */
  binding?: string;
  keyHeader?: string;
  keyEnv?: string;
  /**
   * The request that checks a caller's key. `route` is like `GET /me`, and `tenant` is the path of the account's id in
   * its reply. With `optional`, a key that the route does not serve is let in unverified. `owner` is a JMESPath over
   * the reply, and a key for which it is falsy is an agent's.
   */
  verify?: { route: string; tenant?: string; owner?: string; optional?: boolean };
  /** The credential for callers with no key. With `ifEnv`, only while that variable is true. */
  anonymous?: { key: string; auth?: Placement; ifEnv?: string };
  headers?: Record<string, string>;
  /**
   * Headers of the client's request that are passed upstream. One that is also in `headers` replaces the value there.
   */
  forwardHeaders?: string[];
  /** More field names to mask or remove. A `personal` one is masked, and is not treated as a secret. */
  redact?: (string | { name: string; remove: true } | { name: string; personal: true })[];
  /** Kinds of personal data to mask wherever they appear, by their form. */
  personalData?: ("email" | "phone" | "card" | "iban")[];
  /** Field names, or paths in the reply, that only look secret. A credential that the Worker holds stays masked. */
  unmask?: string[];
  confirm?: Confirm;
  /** Another name for the `_confirm` argument, published in its place. */
  confirmAlias?: string;
  expose?: "all" | "listed";
  timeoutMs?: number;
  idempotencyHeader?: string;
  undoCreates?: boolean;
  /** Refuses a field of `body` that its schema does not declare, for an API that would ignore it and say nothing. */
  strictBody?: boolean;
  trustHints?: boolean;
  errorPrefix?: string;
  /** A JMESPath over a successful reply's body. When it is truthy, the call failed. */
  failWhen?: string;
  /**
   * Settings for single tools, keyed by route (`POST /monitors`), or by tool name for `mcp`. `false` hides the tool.
   */
  operations?: Record<string, Operation | false>;

  tools?: CodeTool[];
  prompts?: Prompt[];
  instructions?: string;
  /** The names of the Worker variables that this connector's code may read, as `variables` in its `CallInfo`. */
  variables?: string[];
  /** Recognises an upstream error, even inside a 200. If it throws on a 2xx, a read fails and a write is unknown. */
  failure?(reply: UpstreamReply): Problem | undefined | Promise<Problem | undefined>;
  /** Reshapes a successful result. It is given redacted data, and its output is redacted again. */
  present?: Present;
  /** A rule in code, for every tool of this connector. */
  guard?: Guard;
  /** A line added to every result of this connector, errors included. */
  notice?(call: CallInfo): string | undefined;
  /** Answers this connector's requests inside the Worker, in place of the network. */
  serve?: Serve;
  /**
   * Keeps this connector's deployment local: on any other host it answers 503, unless the variable named here is true.
   */
  localUnlessEnv?: string;
}

export type Present = (data: Json, call: CallInfo) => Json | Promise<Json>;

/** The settings that any tool can have, whether it comes from a description, a remote server or code. */
export interface ToolRules {
  /** Values always sent, by argument path. The model neither sees nor sets them. */
  force?: Record<string, Json>;
  /** Argument paths that are never published, and are dropped when sent. */
  hide?: string[];
  /** Values for top-level arguments that the caller leaves out. */
  defaults?: JsonObject;
  /**
   * Paths in the reply to mask or remove. A path applies to every element of an array, `*` is any key and `**` is any
   * depth.
   */
  redact?: (string | { path: string; remove: true } | { path: string; personal: true })[];
  /** Adds to the connector's `unmask`. */
  unmask?: string[];
  /** Argument paths whose values are secret, whatever they are called. */
  secretArguments?: string[];
  /**
   * For a tool whose reply holds a new credential, which the caller must see once. `true` leaves the whole reply
   * unmasked, and a list of paths leaves only those.
   */
  showOnce?: boolean | string[];
  confirm?: Confirm | boolean;
  /** A rule in code, asked after the connector's own. */
  guard?: Guard;
  /** What a confirmation shows beside the request, such as what a delete would take with it. */
  preview?(args: JsonObject, context: ToolContext): Promise<Json>;
  /** Which arguments the budget caps apply to. `false` says that the tool sets no budget, whatever they are called. */
  budget?: Budget | false;
  /** How to undo this write. `false` means that it has no undo, not even one derived from the description. */
  undo?: Reversal | Capture | false;
  repeatable?: boolean;
  /** Replaces the connector's `failWhen`. `false` says that nothing in the body of a 2xx means failure. */
  failWhen?: string | false;
  /** Joins a read's pages: `items` and `more` are paths in the reply, and `query` is the page number's parameter. */
  paginate?: { query: string; items: string; more: string; maxPages: number };
  /** Replaces the connector's `present` for this tool. */
  present?: Present;
}

/**
 * The operator's settings for one operation of a description, or one tool of a remote server.
 *
 * @example
 * ```ts
 * import type { Operation } from "toolweir";
 *
 * const operations: Record<string, Operation> = {
 *   "POST /orders/{id}/refunds": { name: "refund_order", confirm: { by: "owner" } },
 *   "POST /orders/search": { effect: "read", redact: ["items.customer.email"] },
 * };
 * ```
 */
export interface Operation extends ToolRules {
  name?: string;
  description?: string;
  effect?: Effect;
  /** Publishes a parameter or nested field under a top-level name: `{ monitor_id: "id", message: "body.text" }`. */
  arguments?: Record<string, string>;
}
