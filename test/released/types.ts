import type * as toolweir from "toolweir";
import type { demo } from "toolweir/demo";
import type { DevHelmOptions, devhelm } from "toolweir/devhelm";
import type { netlicensing } from "toolweir/netlicensing";
import type { createWorker, Worker } from "toolweir/worker";

// The released types and their members, as a file that must keep compiling.
// The members of Config, ConnectorConfig and Operation are held by config.ts, which uses each of them.

type Json = toolweir.Json;
type JsonObject = toolweir.JsonObject;

/** For a type that toolweir hands to a user's code: it must still offer everything that it did. */
type Offers<Released, Current extends Released> = Current;

/** For a type that a user's code writes: what was valid must still be valid, and no member may have gone. */
type Accepts<Current, Released extends Current & Record<Exclude<keyof Released, keyof Current>, never>> = Released;

interface CallInfo {
  tool: string;
  arguments: JsonObject;
  anonymous: boolean;
  variables: Record<string, string | undefined>;
  handle: (secret: string) => Promise<string>;
}

interface ToolContext extends CallInfo {
  call: (tool: string, args?: JsonObject) => Promise<Json>;
  preview: (tool: string, args: JsonObject) => Promise<{ token?: string; expiresAt: string; detail?: Json }>;
}

interface UpstreamReply {
  tool: string;
  status: number;
  headers: Headers;
  data: Json | undefined;
}

interface Store {
  get: (key: string) => Promise<Json | undefined>;
  update: (key: string, change: (current: Json | undefined) => Json) => Promise<void>;
}

interface RequestPlan {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  params?: JsonObject;
  query?: JsonObject;
  body?: Json;
  encoding?: "json" | "form";
}

interface Reversal {
  tool: string;
  arguments?: JsonObject;
  caveats?: string[];
  change?: { read: { tool: string; arguments: JsonObject }; before: JsonObject; after?: JsonObject };
}

type Capture = (args: JsonObject, context: ToolContext) => Promise<Reversal | undefined>;

interface CodeTool {
  name: string;
  title?: string;
  description: string;
  input: JsonObject;
  effect: "read" | "write" | "destructive";
  tags?: string[];
  internal?: boolean;
  request?: (args: JsonObject, context: ToolContext) => RequestPlan | Promise<RequestPlan>;
  run?: (args: JsonObject, context: ToolContext) => Promise<Json>;
  force?: Record<string, Json>;
  hide?: string[];
  defaults?: JsonObject;
  redact?: (string | { path: string; remove: true })[];
  secretArguments?: string[];
  showOnce?: boolean | string[];
  confirm?: boolean | { when?: "destructive" | "writes" | "never"; by?: "caller" | "person"; fields?: string[] };
  preview?: (args: JsonObject, context: ToolContext) => Promise<Json>;
  budget?: false | { daily?: string; lifetime?: string; current?: string; unit?: "currency" | "micros" };
  undo?: Reversal | Capture | false;
  repeatable?: boolean;
  paginate?: { query: string; items: string; more: string; maxPages: number };
  present?: (data: Json, call: CallInfo) => Json | Promise<Json>;
}

interface Problem {
  message: string;
  code?: string;
  detail?: string;
}

interface Prompt {
  name: string;
  description: string;
  arguments?: { name: string; description: string; required?: boolean }[];
  text: (args: Record<string, string>) => string;
}

type Connector = toolweir.ConnectorConfig;

export type Released = [
  Offers<CallInfo, toolweir.CallInfo>,
  Offers<ToolContext, toolweir.ToolContext>,
  Offers<{ token: unknown; detail: unknown }, Required<Awaited<ReturnType<toolweir.ToolContext["preview"]>>>>,
  Offers<UpstreamReply, toolweir.UpstreamReply>,
  Offers<Store, toolweir.Store>,
  Offers<{ fetch: (request: Request, env: never, context: ExecutionContext) => Promise<Response> }, Worker>,
  Accepts<toolweir.RequestPlan, RequestPlan>,
  Accepts<toolweir.Reversal, Reversal>,
  Accepts<toolweir.Capture, Capture>,
  Accepts<toolweir.CodeTool, CodeTool>,
  Accepts<toolweir.Problem, Problem>,
  Accepts<toolweir.Prompt, Prompt>,
  Accepts<toolweir.Config, { connectors: Connector[] }>,
  Accepts<Connector, { id: string }>,
  Accepts<toolweir.Operation, { name?: string }>,
  Accepts<DevHelmOptions, Partial<Connector> & { openapi: string | JsonObject }>,
  Offers<Json, null | boolean | number | string | Json[] | JsonObject>,
  Offers<JsonObject, { key: Json }>,
  Offers<(config: toolweir.Config) => toolweir.Config, typeof toolweir.defineConfig>,
  Offers<(connector: Connector) => Connector, typeof toolweir.defineConnector>,
  Offers<new (message: string) => Error, typeof toolweir.InvalidArguments>,
  Offers<(secret: string) => string, typeof toolweir.mask>,
  Offers<(text: string) => boolean, typeof toolweir.isMasked>,
  Offers<(value: unknown) => value is JsonObject, typeof toolweir.isObject>,
  Offers<(config: toolweir.Config, catalog: never) => Worker, typeof createWorker>,
  Offers<() => Connector, typeof demo>,
  Offers<(options: DevHelmOptions) => Connector, typeof devhelm>,
  Offers<(overrides?: Partial<Connector>) => Connector, typeof netlicensing>,
];
