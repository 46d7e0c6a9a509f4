import type { ClientCapabilities, LoggingLevel, Progress } from "@modelcontextprotocol/server";
import type { Json, JsonObject } from "../lib/json.ts";
import type { Catalog } from "./catalog.ts";
import type { Limits } from "./config/limits.ts";
import type { Config, Surface } from "./config/types.ts";
import type { Connector } from "./connector.ts";
import type { Env } from "./env.ts";
import type { RoundState } from "./outcome.ts";
import type { Span } from "./spans/span.ts";

/** What is the same for every request. */
export interface Deployment {
  config: Config;
  catalog: Catalog;
  limits: Limits;
  surface: Surface;
  /** In the config's order, then our own. */
  connectors: Connector[];
  /** The one that takes the caller's own key. */
  callerConnector?: Connector;
}

export type Role = "owner" | "agent";

export interface Caller {
  tenant: string;
  role: Role;
  /** What the history calls the key: an issued key's or a grant's id, or a short hash of the API's own key. */
  id: string;
  /** An issued key's label, or the name of a grant's app. */
  label?: string;
  /** `provider` is a person's console session or their JWT, both of which the operator's provider vouches for. */
  kind: "own" | "issued" | "oauth" | "provider" | "anonymous";
  /** Who they are at the operator's provider. */
  person?: Person;
  /** The API key that an issued key or a grant was made with, where that is not the one in the vault. */
  apiKey?: string;
  /** When what they presented stops being good. */
  expiresAt?: number;
  /** Someone other than the caller vouches for the key: the upstream through `verify`, or whoever issued it. */
  vouched: boolean;
  /** What the caller presented. Only an `own` key ever goes upstream. */
  key?: string;
  /** The id of the issued key or the grant, whose record must still stand for the caller to get in. */
  record?: { kind: "key" | "grant"; id: string };
  /** The grant itself allows no writes. */
  readonly?: boolean;
  /** Forwarded headers that the grant fixes, since they chose its account. */
  forwarded?: Record<string, string>;
}

interface Person {
  /** What the history calls them. */
  name: string;
  claims: JsonObject;
  /** Absent for a JWT, which we only check. */
  signedIn?: UserRef;
}

/** Names the tokens that we hold for a person. This is a stored format. */
export interface UserRef {
  id: string;
  signIn: string;
}

export interface Selectors {
  readonly?: boolean;
  toolsets?: string[];
  tools?: string[];
  excludeTools?: string[];
  surface?: Surface;
  /** `false` treats the client as one that cannot elicit, whatever it declares. */
  elicit?: boolean;
}

/** What the edge learned from one HTTP request. It is plain data, so that it can be handed to a `Session`. */
export interface Visit {
  caller: Caller;
  selectors: Selectors;
  /** The inbound headers that some connector lets through, by lower-case name. */
  forwarded: Record<string, string>;
  /** This deployment as the caller reached it, for links. */
  origin: string;
  requestId: string;
  trace?: Trace;
}

/** W3C trace context. */
export interface Trace {
  traceparent: string;
  tracestate?: string;
}

/** What every request has, before anyone knows whose it is. */
export interface Runtime {
  deployment: Deployment;
  env: Env;
  waitUntil(work: Promise<unknown>): void;
}

// Each of the next four types adds to the one before, so a `Scope` can be passed as any of them with no copy made. A
// function asks for the first that is enough.

/** Enough to reach a caller's tenant, and to apply the deployment's limits and rules to it. */
export interface TenantAccess extends Pick<Runtime, "deployment" | "env"> {
  caller: Caller;
}

/** Enough to decide whose credential a caller gets, to open and refresh what their tenant keeps, and to link to its page. */
export interface VaultAccess extends TenantAccess, Pick<Visit, "origin" | "requestId">, Pick<Runtime, "waitUntil"> {}

/**
 * Enough for a connector to reach its upstream as one caller, and to relay what comes back to their client. It has no
 * selectors, because a connector has no say in which tools a caller may use.
 */
export interface ConnectorAccess extends VaultAccess, Runtime, Pick<Visit, "forwarded" | "trace"> {
  /** Absent when no MCP client is there, as in the console. */
  client?: Client;
  /** Present in an older client's session. */
  session?: SessionState;
  /** The span of the `tools/call` that this is part of, when it is exported. `trace` then names that span. */
  span?: Span;
}

/** Everything that a call may depend on. It is for code that makes a call, or lists the tools that a caller may use. */
export interface Scope extends ConnectorAccess, Visit {
  /** The call is made by the operator's `guard`, which is not asked about its own reads. */
  isInGuard?: boolean;
  /** The call is a script's step, or is made on behalf of one. */
  isInScript?: boolean;
}

/** The MCP client, for the length of one request. */
export interface Client {
  generation: "modern" | "legacy";
  /** The capabilities that the client declared, less those that this request has no way to carry. */
  capabilities: ClientCapabilities;
  /** Where an upstream may ask it less than we may: the capabilities by which we ask for a confirmation. */
  confirmsBy?: ClientCapabilities;
  signal: AbortSignal;
  /** Its answers to our input requests, on a later round of the same call. */
  round?: Round;
  /** The least severe level of log message that the client asked for. */
  logLevel?: LoggingLevel;
  log(level: LoggingLevel, data: unknown, logger?: string): Promise<void>;
  /** Sends the client a request during its call. Only an older client with a session and a stream can take one. */
  ask?(request: { method: string; params?: JsonObject }, signal: AbortSignal): Promise<JsonObject>;
  /** Writes padding to the client, so that a closed connection is noticed. Only the call's result may follow it. */
  probe?(): Promise<void>;
  /** Reports progress to the client. Absent when the client asked for none. */
  progress?(progress: Progress): Promise<void>;
}

export interface Round {
  responses: Record<string, unknown>;
  state: RoundState;
}

/** The little that an older client's session remembers. It must hold no secret. */
export interface SessionState {
  id: string;
  get(name: string): Json | undefined;
  set(name: string, value: Json | undefined): void;
  /** Whether this request's connection has closed. In a session, that does not cancel it. */
  hasHungUp?(): boolean;
}
