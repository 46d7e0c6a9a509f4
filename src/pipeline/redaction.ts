import { redactorFor } from "../connectors/redactor.ts";
import type { RawReply, Tool } from "../core/connector.ts";
import { type Content, type Done, type Failed, isDone, isFailed, type Outcome, type Refused } from "../core/outcome.ts";
import type { TenantAccess } from "../core/scope.ts";
import { givenFields, withoutFields } from "../lib/fields.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { foldName, splitPath, valueAt } from "../lib/paths.ts";
import { redactBlock } from "../lib/redaction/blocks.ts";
import { mask } from "../lib/redaction/mask.ts";
import { type Position, positionOf } from "../lib/redaction/positions.ts";
import type { FoundSecret, Redactor } from "../lib/redaction/redactor.ts";
import { Scrubber } from "../lib/redaction/scrubber.ts";
import { isWebPage, summarizeHtml } from "../lib/results/html.ts";
import { mapStrings } from "../lib/strings.ts";

const SHORTEST_ECHO = 6;

/** The call that is being redacted. */
interface RedactedCall {
  scope: TenantAccess;
  tool: Tool;
  args: JsonObject;
  /** The arguments have passed the tool's schema. Until then, they may hold a secret in any shape and at any depth. */
  isValid?: boolean;
  /** Every form of the credential. */
  secrets?: string[];
  /** Secrets that the request holds and `args` does not, as when an undo puts one back. */
  unseen?: string[];
}

/** The redaction of one call: its arguments, its reply, and whatever is said or stored about them. */
export class CallRedaction {
  readonly #call: RedactedCall;
  readonly #redactor: Redactor;
  readonly #shownArguments: JsonObject;

  constructor(call: RedactedCall) {
    this.#call = call;
    this.#redactor = redactorFor(call.scope, call.tool.connector);
    this.#redactor.know(...(call.secrets ?? []), ...(call.unseen ?? []));
    this.#shownArguments = this.#maskArguments();
  }

  /** The arguments for a preview or the history, without the operator's forced fields or any token of ours. */
  arguments(): JsonObject {
    return this.#shownArguments;
  }

  /** This also learns the secrets among the arguments, so that an echo of one is masked in the reply. */
  #maskArguments(): JsonObject {
    const { scope, tool, args, isValid, secrets: credential = [] } = this.#call;
    const { force = {}, secretArguments = [] } = tool.rules;
    const unshown = [...Object.keys(force), ...(tool.detail.credentialFields ?? [])];
    const { _confirm, _idempotency_key, [tool.connector.config.confirmAlias ?? "_confirm"]: _alias, ...own } = args;
    const redactor = redactorFor(scope, tool.connector);
    redactor.know(...credential);
    const strays = isValid
      ? []
      : secretArguments.map((path) => `**.${splitPath(path).findLast((key) => /^[^*\d]/.test(key))}`);
    const named = secretArguments.flatMap((path) => positionsOf(own, path));
    const positions = [
      ...named,
      ...strays.map((path) => positionOf(path, "mask")),
      ...this.#passwordFields(),
      ...this.#renamedSecrets(),
    ];
    const masked = redactor[isValid ? "json" : "error"](unshown.reduce(withoutFields, own as JsonObject), positions);
    const secrets = redactor.found.map(({ value }) => value).filter((value) => value.length >= SHORTEST_ECHO);
    this.#redactor.know(...secrets);
    return (secrets.length === 0 ? masked : mapStrings(masked, (text) => this.scrub(text))) as JsonObject;
  }

  /** An upstream's reply, to which the tool's rules by position apply. */
  reply({ raw: reply }: RawReply): Outcome {
    const { redact = [], showOnce } = this.#call.tool.rules;
    const shown = showOnce === true ? [""] : showOnce || [];
    // An echo of such a secret may be too short, or in too new a place, to be recognised.
    if (this.#call.unseen && (isDone(reply) || isFailed(reply))) return withoutContent(reply);
    return this.#outcome(reply, [
      ...redact.map((rule) => (typeof rule === "string" ? positionOf(rule, "mask") : positionOf(rule.path, "remove"))),
      ...(isDone(reply) ? shown.map((path) => positionOf(path, "show")) : []),
      ...this.#passwordFields(),
    ]);
  }

  /** Data that the connector's code made. */
  data(data: Json): Json {
    return this.#redactor.json(data, this.#passwordFields());
  }

  refusal(refusal: Refused): Refused {
    return { ...refusal, message: this.scrub(refusal.message), notes: refusal.notes?.map((note) => this.scrub(note)) };
  }

  /** A line that an upstream says beside its reply. The tool's rules for the reply do not apply to it. */
  text(text: string): string {
    return this.#redactor.text(text);
  }

  scrub(text: string): string {
    return this.#redactor.scrub(text);
  }

  /** Secrets that the reply held and the model did not get. */
  get withheld(): FoundSecret[] {
    return this.#redactor.found;
  }

  get showsSecret(): boolean {
    return this.#redactor.shownSecrets.size > 0;
  }

  /** The outcome as it may be stored and repeated: a credential that was shown once is masked. */
  forKeeping<T extends Outcome>(outcome: T): T {
    if (!this.showsSecret) return outcome;
    const shown = this.#redactor.shownSecrets;
    const scrubber = new Scrubber();
    for (const secret of shown) scrubber.add(secret);
    const { data, text, blocks, structured } = outcome;
    const content = { data, text, blocks, structured } as JsonObject;
    const hidden = mapStrings(content, (value) => (shown.has(value) ? mask(value) : scrubber.scrub(value))) as Content;
    const plain = new CallRedaction({ ...this.#call, args: {} });
    return plain.#outcome({ ...outcome, ...hidden }, plain.#passwordFields());
  }

  #outcome<T extends Outcome>(outcome: T, positions: Position[]): T {
    const redactor = this.#redactor;
    const redacted = { ...outcome };
    // Structured parts go first: the secrets found by name there are then recognised in the prose.
    if (outcome.data !== undefined)
      redacted.data = redactor[isFailed(outcome) ? "error" : "json"](outcome.data, positions);
    if (outcome.structured !== undefined) redacted.structured = redactor.json(outcome.structured, positions);
    if (outcome.text !== undefined) redacted.text = redactor.text(outcome.text, positions);
    if (outcome.blocks) redacted.blocks = outcome.blocks.map((block) => redactBlock(redactor, block, positions));
    if (outcome.notes) redacted.notes = outcome.notes.map((note) => redactor.text(note));
    if (redacted.status === "refused") redacted.message = redactor.scrub(redacted.message);
    if (redacted.status === "input_required") redacted.requests &&= prose(redactor, redacted.requests, "scrub");
    if (isFailed(redacted)) {
      // Reading a page undoes its escaping, which can uncover a secret, so it is redacted on both sides of that.
      if (redacted.cause === "api" && isWebPage(redacted.text))
        redacted.text = redactor.text(summarizeHtml(redacted.text));
      redacted.problem &&= prose(redactor, redacted.problem, "text");
      redacted.requestId &&= redactor.scrub(redacted.requestId);
      redacted.protocolError &&= prose(redactor, redacted.protocolError, "text");
    }
    return redacted;
  }

  /** An argument that the operator published under a new name is as secret as the field that it is sent as. */
  #renamedSecrets(): Position[] {
    const { rules, detail } = this.#call.tool;
    return Object.entries(rules.arguments ?? {}).flatMap(([name, path]) =>
      splitPath(path).flatMap((key) => {
        const handling = this.#redactor.treatment(key) ?? (detail.secretFields?.includes(key) ? "mask_text" : null);
        return handling ? [{ keys: [foldName(name)], handling }] : [];
      }),
    );
  }

  #passwordFields(): Position[] {
    return (this.#call.tool.detail.secretFields ?? []).map((name) => positionOf(`**.${name}`, "mask_text"));
  }
}

function withoutContent(reply: Done | Failed): Done | Failed {
  const { httpStatus } = reply;
  const notes = ["The upstream's reply is left out, because it may repeat a masked value."];
  if (!isFailed(reply)) return { status: reply.status, httpStatus, notes };
  const { status, cause, retryAfter } = reply;
  return { status, cause, httpStatus, retryAfter, notes, problem: cause === "transport" ? reply.problem : undefined };
}

/** Where a path finds something, for the redactor. That looks into every list, so one position serves all elements. */
function positionsOf(args: JsonObject, path: string): Position[] {
  const places = givenFields(args, path).map(({ keys }) =>
    keys.filter((_key, depth) => !Array.isArray(valueAt(args, keys.slice(0, depth)))).map(foldName),
  );
  const distinct = new Map(places.map((keys) => [JSON.stringify(keys), keys]));
  return [...distinct.values()].map((keys) => ({ keys, handling: "mask" }));
}

function prose<T extends object>(redactor: Redactor, value: T, how: "text" | "scrub"): T {
  return mapStrings(value as JsonObject, (text) => redactor[how](text)) as T;
}
