// The Worker that `toolweir test` runs. Each case takes the real path of a call, up to a send that goes nowhere.

import { isRemote } from "../../connectors/remote/index.ts";
import { activate } from "../../core/active.ts";
import type { Catalog } from "../../core/catalog.ts";
import type { Config } from "../../core/config/types.ts";
import type { Connector, Draft } from "../../core/connector.ts";
import type { Env } from "../../core/env.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Deployment, Scope } from "../../core/scope.ts";
import { soundsLikeRead } from "../../core/writes/words.ts";
import { createDeployment } from "../../deployment.ts";
import { type JsonObject, objectOf } from "../../lib/json.ts";
import { aliasOf, hashedAliasOf, isSafeName } from "../../lib/tool-alias.ts";
import { wordsOf } from "../../lib/words.ts";
import { callTool } from "../../pipeline/call.ts";
import { findTool } from "../../pipeline/find.ts";
import { Tenant as StoredTenant } from "../../state/tenant/tenant.ts";
import { tenantNamed } from "../../state/tenant-id.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import type { Worker } from "../../worker.ts";
import { standIn } from "../stand-in.ts";
import type { TestCase, Verdict } from "./cases.ts";

export { Directory, Session } from "../../worker.ts";

/** The cases set the clock to times of their own, so the alarm that removes expired data is turned off. */
export class Tenant extends StoredTenant {
  override async alarm(): Promise<void> {}
}

export interface Result {
  /** Absent when there is no such tool. */
  verdict?: Verdict;
  /** What the model would be told. */
  message?: string;
  /** It was turned away before any rule was asked. */
  isInvalid?: boolean;
}

const NOWHERE = "https://upstream.invalid";
const CALLER = { tenant: tenantNamed("test"), role: "agent", id: "test", kind: "issued", vouched: true } as const;

/** It takes the cases in a POST, each with its time, and answers with a result for each. */
export function createWorker(config: Config, catalog: Catalog): Worker {
  return {
    async fetch(request, env, context) {
      const cases = await request.json<(TestCase & { at: number })[]>();
      let current: TestCase | undefined;
      const deployment = offline(config, catalog, cases, (draft) => replyTo(draft, current));
      activate(deployment);
      // The operator's own code may try the network.
      globalThis.fetch = () => Promise.reject(new Error("toolweir test sends nothing."));
      const scope = scopeIn(deployment, env, context);
      await tenantOf(scope).create(CALLER.tenant, true);
      const results: Result[] = [];
      for (const [index, testCase] of cases.entries()) {
        current = testCase;
        Date.now = () => testCase.at;
        results.push(await run(scope, testCase, index));
      }
      return Response.json(results);
    },
  };
}

function scopeIn(deployment: Deployment, env: Env, context: ExecutionContext): Scope {
  const visit = { caller: CALLER, selectors: {}, forwarded: {}, origin: "http://localhost", requestId: "test" };
  return { ...visit, deployment, env, waitUntil: (work) => context.waitUntil(work) };
}

async function run(scope: Scope, { tool: name, arguments: given }: TestCase, index: number): Promise<Result> {
  const tool = await findTool(scope, name);
  if (!tool) return {};
  // Two cases that are alike are two writes, and the second is no repeat of the first.
  const args = tool.effect === "read" ? given : { _idempotency_key: `case-${index}`, ...given };
  return resultOf(await callTool({ scope, tool, arguments: args, via: "direct" }));
}

function resultOf(outcome: Outcome): Result {
  const code = "code" in outcome ? outcome.code : undefined;
  if (code === undefined) return { verdict: "allowed" };
  const message = outcome.status === "refused" ? outcome.message : (outcome.text ?? "");
  if (/needs the owner's approval/.test(message)) return { verdict: "approve", message };
  if (code === "confirmation_required" || /needs a person's approval/.test(message))
    return { verdict: "confirm", message };
  return { verdict: "refused", message, isInvalid: code === "invalid_arguments" };
}

/** A write echoes its body. A read gives the case's `before`, and without one finds nothing. */
function replyTo({ tool, args }: Draft, { before }: Partial<TestCase> = {}): Outcome {
  if (tool.effect !== "read") return { status: "ok", data: { ...objectOf(before), ...objectOf(args.body) } };
  return before === undefined ? { status: "failed", cause: "api", httpStatus: 404 } : { status: "ok", data: before };
}

/** The deployment with no credential, no rate limit and no way out. */
function offline(config: Config, catalog: Catalog, cases: TestCase[], reply: (draft: Draft) => Outcome): Deployment {
  const deployment = createDeployment(
    {
      ...config,
      registry: undefined,
      limits: { ...config.limits, callsPerMinute: Number.MAX_SAFE_INTEGER },
      connectors: config.connectors.map((connector) => ({
        ...connector,
        credential: "none",
        baseUrlEnv: undefined,
        binding: undefined,
      })),
    },
    { ...catalog, connectors: catalog.connectors.map((each) => ({ ...each, baseUrl: each.baseUrl ?? NOWHERE })) },
  );
  const { connectors } = deployment;
  const isCompiled = (name: string): boolean => connectors.some((each) => each.fixedTools?.().has(name));
  const others = [...new Set(cases.map(({ tool }) => tool))].filter((name) => !isCompiled(name));
  const written = [...others, ...namesWrittenIn(config, catalog)];
  const byServer = Map.groupBy(new Set(others.map((name) => formerNameOf(name, written))), (name) =>
    serverOf(connectors.filter(isRemote), name),
  );
  deployment.connectors = connectors.map((real) => {
    const names = byServer.get(real) ?? [];
    const connector = isRemote(real)
      ? standIn(
          real,
          names.map((name) => guessedTool(real, name)),
        )
      : real;
    if (!connector.traits.hasUpstream) return connector;
    const prepare = connector.prepare.bind(connector);
    connector.prepare = async (draft) => ({ ...(await prepare(draft)), send: async () => ({ raw: reply(draft) }) });
    return connector;
  });
  return deployment;
}

/** Whatever in the config or the strategy may be a remote tool's name. A rule's target goes on to name an argument. */
function namesWrittenIn({ connectors }: Config, { strategy = "" }: Catalog): string[] {
  const keys = connectors.flatMap(({ prefix = "", operations = {} }) =>
    Object.keys(operations).map((key) => prefix + key),
  );
  const words = strategy.match(/[^\s,()`]+/g) ?? [];
  return [
    ...keys,
    ...words.flatMap((word) => word.split(".").map((_part, at, parts) => parts.slice(0, at + 1).join("."))),
  ];
}

/** The server is not asked, so a case's tool is taken for an alias only if the name that it stands for is written. */
function formerNameOf(name: string, written: string[]): string {
  return written.find((each) => !isSafeName(each) && [aliasOf(each), hashedAliasOf(each)].includes(name)) ?? name;
}

/** The remote server whose config names a tool, or else the one with the longest prefix that fits it. */
function serverOf(servers: Connector[], name: string): Connector | undefined {
  const fitting = servers.filter(({ config: { prefix = "" } }) => name.startsWith(prefix));
  const named = fitting.find(({ config }) => Object.hasOwn(config.operations ?? {}, upstreamName(config, name)));
  return named ?? fitting.sort((a, b) => (b.config.prefix ?? "").length - (a.config.prefix ?? "").length)[0];
}

function upstreamName({ prefix = "", operations = {} }: Connector["config"], name: string): string {
  const local = name.slice(prefix.length);
  return Object.entries(operations).find(([, operation]) => operation && operation.name === local)?.[0] ?? local;
}

/** The server is not asked, so a tool takes any arguments, and its name stands in for its hint. */
function guessedTool({ config }: Connector, name: string): JsonObject {
  const own = upstreamName(config, name);
  const annotations = { readOnlyHint: soundsLikeRead(wordsOf(own)) };
  return { name: own, inputSchema: { type: "object", additionalProperties: true }, annotations };
}
