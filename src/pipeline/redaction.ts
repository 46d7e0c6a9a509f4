import { redactedPaths, redactorFor, unmaskedPaths } from "../connectors/redactor.ts";
import type { RawReply, Tool } from "../core/connector.ts";
import { type Content, type Done, type Failed, isDone, isFailed, type Outcome, type Refused } from "../core/outcome.ts";
import type { Scope, TenantAccess } from "../core/scope.ts";
import { givenFields, withoutFields } from "../lib/fields.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { foldName, splitPath, valueAt } from "../lib/paths.ts";
import { redactBlock } from "../lib/redaction/blocks.ts";
import type { Found } from "../lib/redaction/known.ts";
import { mask } from "../lib/redaction/mask.ts";
import { SECRET_DATA } from "../lib/redaction/names.ts";
import { type Position, positionOf } from "../lib/redaction/positions.ts";
import type { Redactor } from "../lib/redaction/redactor.ts";
import { Scrubber, TooManySecrets } from "../lib/redaction/scrubber.ts";
import { isWebPage, summarizeHtml } from "../lib/results/html.ts";
import { mapStrings, scalarsIn } from "../lib/strings.ts";
import { hasWord } from "../lib/words.ts";

/** A header with such a word, as in Keystone's `X-Subject-Token`, is a credential when its value looks random. */
const CREDENTIAL_WORDS = ["token", "key", "auth", "session", "secret", "signature"];
const PAGING = /next|page|contin|cursor|sync|idempoten/i;

/** The call that is being redacted. */
interface RedactedCall {
  scope: TenantAccess & Pick<Scope, "isInScript">;
  tool: Tool;
  args: JsonObject;
  /** The arguments have passed the tool's schema. Until then, they may hold a secret in any shape and at any depth. */
  isValid?: boolean;
  /** Every form of the credential. The list may grow while the call is sent. */
  secrets?: string[];
  /** Secrets that the request holds and `args` does not, as when an undo puts one back. */
  unseen?: string[];
}

/** The redaction of one call: its arguments, its reply, and whatever is said or stored about them. */
export class CallRedaction {
  readonly #call: RedactedCall;
  readonly #ownRedactor: Redactor;
  readonly #shownArguments: JsonObject;
  #hasUnknownSecrets = false;
  #knownSecrets = 0;

  constructor(call: RedactedCall) {
    this.#call = call;
    this.#ownRedactor = redactorFor(call.scope, call.tool.connector, call.tool.rules, call.tool.detail.tokenFields);
    this.#redactor.know(...(call.unseen ?? []));
    this.#shownArguments = this.#maskArguments();
  }

  /** The redactor, once it has learned any credential that the call has gained since it was last used. */
  get #redactor(): Redactor {
    const { secrets } = this.#call;
    while (secrets && this.#knownSecrets < secrets.length) this.#ownRedactor.know(secrets[this.#knownSecrets++]);
    return this.#ownRedactor;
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
    const redactor = redactorFor(scope, tool.connector, tool.rules, tool.detail.tokenFields);
    redactor.know(...credential);
    const strays = isValid
      ? []
      : secretArguments.map((path) => `**.${splitPath(path).findLast((key) => /^[^*\d]/.test(key))}`);
    const named = secretArguments.flatMap((path) => positionsOf(own, path));
    const positions = [
      ...named,
      ...strays.map((path) => positionOf(path, "mask")),
      ...this.#declaredSecrets(),
      ...this.#renamedSecrets(),
      // XML text has not been read into fields yet, so the secrets in it cannot be found by their paths.
      ...(!isValid && tool.detail.http?.body?.xml ? xmlTextIn(own) : []),
    ];
    const redact = (): Json => redactor.json(unshown.reduce(withoutFields, own as JsonObject), positions);
    try {
      const masked = isValid ? redact() : redactor.inError(redact);
      const { found } = redactor;
      this.#redactor.knowSent(found);
      return (found.length === 0 ? masked : mapStrings(masked, (text) => this.scrub(text))) as JsonObject;
    } catch (error) {
      if (!(error instanceof TooManySecrets)) throw error;
      this.#hasUnknownSecrets = true;
      return { withheld: "The arguments hold too many secrets to be searched." };
    }
  }

  /** An upstream's reply, to which the tool's rules by position apply. */
  reply({ raw: reply }: RawReply): Outcome {
    const { scope, tool, unseen } = this.#call;
    // A script's steps are logged and replayed, so nothing is shown to one just once. The owner can reveal it.
    const showOnce = !scope.isInScript && tool.rules.showOnce;
    const shown = showOnce === true ? [""] : showOnce || [];
    const hasContent = isDone(reply) || isFailed(reply);
    // An echo of such a secret may be too short, or in too new a place, to be recognised.
    if (hasContent && (unseen || this.#hasUnknownSecrets)) return withoutContent(reply, "it may repeat a masked value");
    try {
      return this.#outcome(reply, [
        ...redactedPaths(tool.rules),
        ...(isDone(reply) ? shown.map((path) => positionOf(path, "show")) : []),
        ...this.#replyPositions(),
      ]);
    } catch (error) {
      if (!(hasContent && error instanceof TooManySecrets)) throw error;
      return withoutContent(reply, "it holds too many secrets to be searched. Ask for less at a time");
    }
  }

  /** Data that the connector's code made. */
  data(data: Json): Json {
    return this.#redactor.json(data, this.#replyPositions());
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
  get withheld(): Found[] {
    return this.#redactor.found.filter(({ isPersonal }) => !isPersonal);
  }

  /** Whether a part of the reply, as it came, was masked for personal data and for nothing else. */
  isOnlyPersonal(value: Json | undefined): boolean {
    const texts = scalarsIn(value).map(([text]) => text);
    const held = this.#redactor.found.filter((found) => texts.some((text) => text.includes(found.value)));
    return held.length > 0 && held.every(({ isPersonal }) => isPersonal);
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
    return plain.#outcome({ ...outcome, ...hidden }, plain.#replyPositions());
  }

  #outcome<T extends Outcome>(outcome: T, positions: Position[]): T {
    return this.#redactor[isFailed(outcome) ? "inError" : "together"](() => this.#parts(outcome, positions));
  }

  #parts<T extends Outcome>(outcome: T, positions: Position[]): T {
    const redactor = this.#redactor;
    const redacted = { ...outcome };
    if (outcome.data !== undefined) redacted.data = redactor.json(outcome.data, positions);
    if (outcome.structured !== undefined) redacted.structured = redactor.json(outcome.structured, positions);
    if (outcome.text !== undefined) redacted.text = redactor.text(outcome.text, positions);
    if (outcome.blocks) redacted.blocks = outcome.blocks.map((block) => redactBlock(redactor, block, positions));
    if (outcome.notes) redacted.notes = outcome.notes.map((note) => redactor.text(note));
    if (isDone(redacted)) this.#noteHeaders(redacted);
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

  /** `showOnce` is about the body, so it does not reach the headers. */
  #noteHeaders(reply: Done): void {
    const { headers, notes = [] } = reply;
    if (headers) {
      const credentials = Object.keys(headers).filter((name) => hasWord(name, CREDENTIAL_WORDS) && !PAGING.test(name));
      const positions = credentials.map((name): Position => ({ keys: [foldName(name)], handling: "mask_random" }));
      const shown = this.#redactor.json(headers, [...positions, ...this.#replyPositions()]);
      reply.notes = [...notes, `Reply headers: ${JSON.stringify(shown)}`];
    }
    reply.headers = undefined;
    reply.nextLink = undefined;
  }

  /** An argument that the operator published under a new name is as secret as the field that it is sent as. */
  #renamedSecrets(): Position[] {
    const { rules, detail } = this.#call.tool;
    return Object.entries(rules.arguments ?? {}).flatMap(([name, path]) =>
      splitPath(path).flatMap((key) => {
        const handling =
          this.#redactor.names.treatment(key) ?? (detail.secretFields?.includes(key) ? "mask_text" : null);
        return handling && handling !== "unmask" ? [{ keys: [foldName(name)], handling }] : [];
      }),
    );
  }

  /** The fields that the tool's description marks as passwords, or that are secret because of what the tool is for. */
  #declaredSecrets(): Position[] {
    const { secretFields = [], tokenFields = [] } = this.#call.tool.detail;
    return [
      ...secretFields.map((name) => positionOf(`**.${name}`, "mask_text")),
      ...tokenFields.filter((name) => name !== SECRET_DATA).map((name) => positionOf(`**.${name}`, "mask_random")),
    ];
  }

  #replyPositions(): Position[] {
    const { connector, rules, detail } = this.#call.tool;
    // The reply of such a tool may be nothing but the token.
    const whole = detail.tokenFields ? [positionOf("", "mask_random")] : [];
    return [...this.#declaredSecrets(), ...whole, ...unmaskedPaths(connector, rules)];
  }
}

function withoutContent(reply: Done | Failed, reason: string): Done | Failed {
  const { httpStatus } = reply;
  const notes = [`The upstream's reply is left out, because ${reason}.`];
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

function xmlTextIn(args: JsonObject): Position[] {
  const names = Object.keys(args).filter((name) => typeof args[name] === "string" && args[name].includes("<"));
  return names.map((name) => ({ keys: [foldName(name)], handling: "mask" }));
}

function prose<T extends object>(redactor: Redactor, value: T, how: "text" | "scrub"): T {
  return mapStrings(value as JsonObject, (text) => redactor[how](text)) as T;
}
