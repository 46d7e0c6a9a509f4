// Generates one API, and the config that puts toolweir in front of it.

import type { Config, ConnectorConfig } from "../../../src/index.ts";
import type { Dice } from "../support/seed.ts";

export const STYLES = ["patch", "put", "rpc", "remote", "map", "remote-older"] as const;

/** The tools go by these names in every world. The API's own names for them are generated. */
export type Operation = "pay" | "pay_many" | "note" | "pause" | "resume" | "edit" | "read";

export interface World {
  name: string;
  style: (typeof STYLES)[number];
  isRemote: boolean;
  /** Whether an edit replaces the whole record. */
  replaces: boolean;
  /** `METHOD /path`, or a remote tool's name. */
  routes: Record<Operation, string>;
  refusal: "status" | "flag" | "success" | "graphql" | "verdict";
  batch: "multi-status" | "list" | "counts";
  hasEnvelope: boolean;
  /** Whether an edit is answered with the record. */
  echoes: boolean;
  honoursKeys: boolean;
  confirmBy?: "caller" | "owner";
}

export function generateWorld(index: number, luck: Dice): World {
  const style = STYLES[index % STYLES.length]!;
  const isRemote = style.startsWith("remote");
  const money = luck.pick(["payout", "refund", "transfer", "payment"]);
  const thing = luck.pick(["campaign", "database", "monitor", "project"]);
  const payee = luck.pick(["customer", "vendor"]);
  const [off, on] = luck.pick([
    ["pause", "resume"],
    ["disable", "enable"],
    ["lock", "unlock"],
    ["stop", "start"],
  ]);
  const base = luck.pick(["", "/v1", "/api/v2"]);
  const resources = {
    pay: `POST ${base}${luck.pick(["", `/${payee}s/{payee}`])}/${money}s`,
    pay_many: `POST ${base}/${luck.pick([`${money}s/batch`, "batches", `bulk-${money}s`])}`,
    note: `POST ${base}/${payee}s/{payee}/notes`,
    pause: `POST ${base}/${thing}s/{id}/${off}`,
    resume: `POST ${base}/${thing}s/{id}/${on}`,
    edit: `${style === "patch" ? "PATCH" : "PUT"} ${base}/${thing}s/{id}`,
    read: `GET ${base}/${thing}s/{id}`,
  };
  const call = (verb: string, noun: string) => (isRemote ? `${verb}_${noun}` : `POST ${base}/${noun}s.${verb}`);
  const calls = {
    pay: call("create", money),
    pay_many: call("createBatch", money),
    note: call("add", "note"),
    pause: call(off!, thing),
    resume: call(on!, thing),
    edit: call("update", thing),
    read: call("get", thing),
  };
  return {
    name: `world ${index}`,
    style,
    isRemote,
    replaces: style === "put" || style === "map",
    routes: isRemote || style === "rpc" ? calls : resources,
    refusal: luck.pick(["status", "flag", "success", "graphql", "verdict"]),
    batch: luck.pick(["multi-status", "list", "counts"]),
    hasEnvelope: luck.oneIn(2),
    echoes: luck.oneIn(2),
    // Each style meets both kinds of API in turn.
    honoursKeys: (index + Math.floor(index / STYLES.length)) % 2 === 0,
    confirmBy: luck.pick([undefined, undefined, "caller", "owner"] as const),
  };
}

const text = { type: "string" };
const object = (properties: object) => ({ type: "object", properties });
const payment = object({ payee: text, amount: { type: "integer" }, reference: text });
export const FIELDS = ["title", "engine_version", "conversion_goal", "api_secret"];

/** The arguments of an operation. A route with no `{id}` or `{payee}` takes that in its body. */
export function schemaOf({ style }: World, operation: Operation): object {
  const record =
    style === "map"
      ? { type: "object", additionalProperties: text }
      : object(Object.fromEntries(FIELDS.map((name) => [name, text])));
  const isCall = style === "rpc" || style.startsWith("remote");
  if (operation === "edit") return isCall ? object({ id: text, ...(record as any).properties }) : record;
  if (operation === "pay") return payment;
  if (operation === "pay_many") return object({ items: { type: "array", items: payment } });
  return operation === "note" ? object({ payee: text, text }) : object({ id: text });
}

export function configOf(world: World, url: string): Config {
  const { routes, isRemote, style } = world;
  const operations: any = Object.fromEntries(
    Object.entries(routes).map(([name, route]) => [route, { name, confirm: false }]),
  );
  operations[routes.read].effect = "read";
  if (world.confirmBy) operations[routes.pay].confirm = { by: world.confirmBy };
  // With no GET on the same path, an operator writes the undo. It is copied into the config as source.
  if (isRemote || style === "rpc")
    operations[routes.edit].undo = async (args: any, context: any) => {
      const wrap = (fields: object) => (args.body ? { body: fields } : fields);
      const { id, ...sent } = args.body ?? args;
      const reply = await context.call("read", wrap({ id }));
      const before = Object.fromEntries(Object.keys(sent).map((name) => [name, (reply.data ?? reply)[name]]));
      return {
        tool: "edit",
        arguments: wrap({ id, ...before }),
        change: { read: { tool: "read", arguments: wrap({ id }) }, before },
      };
    };
  const connector: ConnectorConfig = {
    id: "api",
    operations,
    timeoutMs: 1000,
    idempotencyHeader: world.honoursKeys ? "Idempotency-Key" : undefined,
    failWhen: world.refusal === "verdict" ? "verdict == 'ABORT'" : undefined,
    ...(isRemote ? { mcp: `${url}/mcp` } : { baseUrl: url, openapi: descriptionOf(world), tools: [PAY_AND_NOTE] }),
  };
  return {
    scripts: true,
    connectors: [connector],
    limits: { callsPerMinute: 1e6, newTenantsPerMinute: 1e4, remoteCeilingMs: 5000 },
  };
}

const PAY_AND_NOTE = {
  name: "pay_and_note",
  description: "Pays, and leaves a note.",
  effect: "write" as const,
  input: object({ pay: { type: "object" }, note: { type: "object" } }),
  run: async ({ pay, note }: any, context: any) => [await context.call("pay", pay), await context.call("note", note)],
};

function descriptionOf(world: World): any {
  const paths: any = {};
  const json = (schema: object) => ({ content: { "application/json": { schema } } });
  for (const [operation, route] of Object.entries(world.routes)) {
    const [method, path] = route.split(" ") as [string, string];
    const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: text,
    }));
    const requestBody = method === "GET" ? undefined : json(schemaOf(world, operation as Operation));
    paths[path] ??= {};
    paths[path][method.toLowerCase()] = {
      parameters,
      requestBody,
      responses: { 200: { description: "Done", ...json({}) } },
    };
  }
  return { openapi: "3.1.0", info: { title: world.name, version: "1" }, paths };
}

/** A tool's arguments for these values, wherever this world's route takes each. */
export function argumentsOf({ routes, isRemote }: World, operation: Operation, values: Record<string, unknown>): any {
  if (isRemote) return values;
  const inPath = ([name]: [string, unknown]) => routes[operation].includes(`{${name}}`);
  const entries = Object.entries(values);
  return {
    ...Object.fromEntries(entries.filter(inPath)),
    body: Object.fromEntries(entries.filter((entry) => !inPath(entry))),
  };
}
