import type { CatalogConnector, HttpOperation } from "../../core/catalog.ts";
import type { Clearance } from "../../core/clearance.ts";
import { oauthClientOf } from "../../core/config/auth.ts";
import type { CodeTool } from "../../core/config/code.ts";
import type { ConnectorConfig } from "../../core/config/types.ts";
import type { Connector, Draft, Prepared, RawReply, ToolTable, Traits } from "../../core/connector.ts";
import { isDone } from "../../core/outcome.ts";
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { credentialFor } from "../credential.ts";
import { Guide } from "./guide.ts";
import { argumentsFor, forPage, nextPageOf } from "./next-link.ts";
import { joinPages } from "./paginate.ts";
import { renewingSender } from "./renewing.ts";
import { buildPlannedRequest, buildRequest, type HttpRequest, identityOf, RouteTable } from "./request/index.ts";
import { nestedForm, withNestedForm } from "./request/nested-form.ts";
import { withXmlBody } from "./request/xml/index.ts";
import { CompiledTool } from "./tool.ts";
import { Upstream } from "./upstream.ts";

/** An HTTP API, whose tools come from a description, from code, or both. */
export class RestConnector implements Connector {
  readonly traits: Traits;
  readonly id: string;
  readonly about: string;
  readonly config: ConnectorConfig;
  readonly #compiled: CatalogConnector;
  readonly #upstream: Upstream;
  readonly #routes: RouteTable;
  readonly #guide: Guide;
  readonly #definitions = new Map<string, JsonObject>();
  #tools: ToolTable | undefined;

  constructor(config: ConnectorConfig, compiled: CatalogConnector) {
    const takesSignIn = oauthClientOf(config.auth) !== undefined;
    this.traits = { hasUpstream: true, listsLive: false, repliesInJson: true, takesSignIn };
    this.id = config.id;
    this.about = compiled.about;
    this.config = config;
    this.#compiled = compiled;
    this.#upstream = new Upstream(config, compiled);
    this.#routes = new RouteTable(compiled.routes);
    this.#guide = new Guide(compiled.guide);
  }

  tools(): ToolTable {
    return this.fixedTools();
  }

  fixedTools(): ToolTable {
    this.#tools ??= new Map(
      this.#compiled.tools.map((entry) => [entry.name, new CompiledTool(this, entry, this.#definition, this.#guide)]),
    );
    return this.#tools;
  }

  async prepare(draft: Draft): Promise<Prepared> {
    const { code, detail } = draft.tool;
    if (code?.request) return this.#preparePlanned(draft, code.request);
    const operation = detail.http as HttpOperation;
    const xml = operation.body?.xml && withXmlBody(draft.tool, draft.args, operation.body.xml);
    const request = buildRequest(operation, xml?.args ?? draft.args, this.#routes);
    const understood = xml?.guarded ?? withNestedForm(draft.tool, draft.args, operation.body);
    const guarded =
      draft.page === undefined ? understood : argumentsFor(draft.page, draft.tool, understood ?? draft.args);
    return { ...(await this.#prepareRequest(draft, request, operation.server)), guarded, unread: xml?.unread };
  }

  async #preparePlanned(draft: Draft, plan: NonNullable<CodeTool["request"]>): Promise<Prepared> {
    const planned = await plan(draft.args, draft.context());
    const body =
      planned.encoding === "form" && isObject(planned.body) ? nestedForm(draft.tool, planned.body) : planned.body;
    const guarded = body === undefined ? undefined : { ...draft.args, body };
    const request = buildPlannedRequest(planned, this.#routes);
    return {
      ...(await this.#prepareRequest({ ...draft, args: guarded ?? draft.args }, request)),
      guarded,
      plan: planned as unknown as Json,
    };
  }

  async #prepareRequest({ scope, tool, args, page }: Draft, built: HttpRequest, server?: string): Promise<Prepared> {
    const credential = await credentialFor(scope, this);
    const isRead = tool.effect === "read";
    const first = this.#upstream.address(scope, built, { credential, isRead, server });
    const request = page === undefined ? first : forPage(first, page);
    const { idempotencyHeader } = this.config;
    const send = async (clearance: Clearance): Promise<RawReply> => {
      const { signal, idempotencyKey, intake } = clearance.spend();
      if (idempotencyHeader && idempotencyKey) request.headers[idempotencyHeader.toLowerCase()] = idempotencyKey;
      const sendTo = renewingSender(
        { tool, args, isTypeDeclared: "accept" in built.headers },
        { ...request, signal, intake },
      );
      const { paginate } = tool.rules;
      if (isRead && paginate) return { raw: await joinPages(paginate, request.url, sendTo) };
      const raw = await sendTo(request.url);
      if (!isRead || !tool.detail.http || !isDone(raw)) return { raw };
      return { raw, nextPage: nextPageOf(raw, { tool, first, built, sentTo: request.url, routes: this.#routes }) };
    };
    return {
      summary: `${built.method} ${built.path}`,
      query: built.query,
      request: isRead ? undefined : [server ?? null, identityOf(built, Object.keys(this.config.headers ?? {}))],
      secrets: request.secrets,
      timeoutMs: request.timeoutMs,
      send,
    };
  }

  readonly #definition = (name: string): JsonObject | undefined => {
    const { definitions } = this.#compiled;
    if (!this.#definitions.has(name) && Object.hasOwn(definitions, name)) {
      this.#definitions.set(name, JSON.parse(definitions[name] as string));
    }
    return this.#definitions.get(name);
  };
}
