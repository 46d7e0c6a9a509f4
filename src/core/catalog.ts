import type { JsonObject } from "../lib/json.ts";
import type { Field, Outline } from "../lib/outline/outline.ts";
import type { Auth, Effect } from "./config/types.ts";
import type { ReadsWhen } from "./writes/only-reads.ts";

/** What `toolweir build` writes and the Worker loads. It is rebuilt with every deploy, so its shape is not public. */
export interface Catalog {
  name: string;
  version: string;
  /** The text of the operator's STRATEGY.md, already checked. */
  strategy?: string;
  /** One for each connector in the config, in the same order. A remote server's has no tools. */
  connectors: CatalogConnector[];
  /** The script engine, in a deployment that has scripts. */
  engine?: WebAssembly.Module;
}

export interface CatalogConnector {
  id: string;
  /** One line on what the API is for. */
  about: string;
  /** The config's `baseUrl`, or else the description's first server. No trailing slash. */
  baseUrl?: string;
  /** The config's `auth` with the description's URLs filled in, or else the description's scheme, or else Bearer. */
  auth: Auth;
  tools: CatalogTool[];
  /**
   * Every `METHOD /path/{template}` in the description, hidden ones too, so that no value can land on one. A resource
   * name is written `{name=pattern}`.
   */
  routes: string[];
  /** Shared schemas as JSON text, which `#/$defs/<name>` refers to. */
  definitions: Record<string, string>;
  /** For a remote server that the lock has: the server's name for each tool, and the canonical JSON of its pin. */
  pins?: [name: string, pin: string][];
  /** What listing this connector's tools costs, in o200k tokens. */
  tokens: number;
  /** Only a connector with a description has one. */
  guide?: CatalogGuide;
}

/** What only `search` needs. Each part is one JSON text, so that starting the Worker and calling a tool parse none. */
export interface CatalogGuide {
  /** `CatalogReplies`. */
  replies: string;
  /** A list of each tool's name with its `Hints`. */
  hints: string;
}

/** What a search knows of a tool beyond its name and prose. */
export interface Hints {
  /** It gives a list of records. */
  lists?: true;
  /** It is guarded as a write, and seems only to read. */
  reads?: true;
  /** Words with spaces between: of its arguments' names, enum values and descriptions, and of a read's reply fields. */
  takes?: string;
  values?: string;
  says?: string;
  gives?: string;
  needs?: Need[];
}

/** An argument that is a record's id, with the tools that list such records, the best first. */
export interface Need {
  argument: string;
  tools: string[];
  isOptional?: true;
}

export interface CatalogReplies {
  /** By tool name, what a successful call gives, where the description says. */
  roots: [tool: string, root: Outline][];
  /** The fields of the objects in those, by id. */
  objects: Record<string, Field[]>;
}

export interface CatalogTool {
  /** With the connector's prefix. */
  name: string;
  /** `METHOD /path`, as the description and `operations` spell it. A code tool has none. */
  route?: string;
  /** The keys of `operations` that are patterns for this route, the least specific first. */
  patterns?: string[];
  effect: Effect;
  title: string;
  description: string;
  tags: string[];
  isHeld?: boolean;
  /** A `ToolDetail` as JSON text, parsed on first use so that start-up does not grow with the catalog. */
  detail: string;
}

export interface ToolDetail {
  /**
   * The full JSON Schema (2020-12) of the arguments as the model sends them: renamed as the config says, without
   * credentials, forced or hidden fields, or our `_` arguments. Its root is an object that lists every argument in
   * `properties`. It has no `$defs` of its own.
   */
  input: JsonObject;
  /** The plain form of `input` that clients see, also without our `_` arguments. */
  published: JsonObject;
  /** It is guarded as a write, and its route or name says that it only reads. So a repeat of it is sent again. */
  readsWhen?: ReadsWhen;
  /** The description's values for required arguments that the caller leaves out. */
  defaults?: JsonObject;
  /** Properties marked `format: password` in this operation's request or replies. */
  secretFields?: string[];
  /** In an operation about tokens or keys, the names under which a random value is a secret. `data.*` is a map of secrets. */
  tokenFields?: string[];
  /** Argument paths that the description declares for a credential. Nothing the model sends there is passed on. */
  credentialFields?: string[];
  /** A call that gives one of these is refused. */
  heldFields?: HeldField[];
  /** For a remote tool: the names under which its oddly named arguments are published, each with its own. */
  aliases?: Record<string, string>;
  http?: HttpOperation;
  /** The GET tool on the same path, by its full name. `arguments` maps each of its argument names to ours. */
  reader?: { tool: string; arguments: Record<string, string> };
  /**
   * For a POST to a collection, the DELETE tool of one member, by its full name. `id` is its argument for the new
   * member, whose value is at the path `field` in the reply, such as `id` or `data.id`.
   */
  deleter?: {
    tool: string;
    arguments: Record<string, string>;
    id: string;
    field: string;
    /** The POST declares a 201, so a 200 found something that was there already. */
    only201?: true;
  };
}

/** A field that the lock does not have. */
export interface HeldField {
  keys: string[];
  /** An accepted field differs from it only in spelling, so it is matched to the letter. */
  isExact?: boolean;
  /** It is new only where the tag beside it has one of these values. */
  kinds?: { key: string; values: string[] };
}

export interface HttpOperation {
  method: string;
  /** The template, without any `#fragment` or `?query` of its key in the description. */
  path: string;
  /** A query that was part of the path's key, already encoded. */
  fixedQuery?: string;
  /**
   * The operation's own server, when it has one and the config sets no `baseUrl`. Nothing is sent there unless its
   * origin is that of the connector's `baseUrl`, or one in `allowOrigins`.
   */
  server?: string;
  /** The fixed queries of the other operations at its path, less its own. A request that has one would be theirs. */
  rivalQueries?: string[];
  /** Forced and hidden parameters are here too. */
  parameters: HttpParameter[];
  body?: HttpBody;
  /** Where each name in the config's `arguments` goes, as keys from the top level, applied before serialising. */
  moves?: Record<string, string[]>;
  accept?: string;
  /** Its reply may link to a next page, so `_next` is worth the tokens that publishing it costs. */
  mayLinkOn?: true;
  /** The headers that the description declares for a successful reply. */
  replyHeaders?: string[];
}

/** In a resource name's pattern, `*` is one segment and this is any number. */
export const ANY_SEGMENTS = "**";

export interface HttpParameter {
  /** Its name among the arguments: its own, or an alias when that is odd or taken. */
  argument: string;
  name: string;
  in: "path" | "query" | "header" | "cookie" | "querystring";
  style: ParameterStyle;
  explode: boolean;
  allowReserved?: boolean;
  /** For a resource name, which keeps its slashes: the pattern of its segments. */
  segments?: string;
  /** The description gives `""` a meaning here. */
  takesEmpty?: boolean;
}

/** `json` is a parameter with JSON `content`; `tabDelimited` is Swagger's `tsv`. */
export type ParameterStyle =
  | "cookie"
  | "simple"
  | "label"
  | "matrix"
  | "form"
  | "spaceDelimited"
  | "pipeDelimited"
  | "tabDelimited"
  | "deepObject"
  | "json";

/**
 * A file, whether a multipart field or a whole `binary` body, is given as `{ text | base64, filename?, contentType? }`.
 * A plain string is taken as its text.
 */
export interface HttpBody {
  mediaType: string;
  kind: "json" | "form" | "multipart" | "text" | "binary";
  required: boolean;
  /**
   * For `text` that is XML with a schema. `schema` has the forced and hidden fields too, and `name` is for a root
   * element that it does not name.
   */
  xml?: { schema: JsonObject; name: string };
  /** For a PATCH: the query parameter or body field that lists the fields which it sets. */
  mask?: string;
  /** For `form` and `multipart`: the fields that are not sent in the default way. */
  fields?: Record<string, { style?: ParameterStyle; explode?: boolean; contentType?: string; file?: boolean }>;
}
