import { redactorFor } from "../connectors/redactor.ts";
import { type Content, isDone, isFailed, type Outcome, type Refused } from "../core/outcome.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { splitPath, withoutField } from "../lib/paths.ts";
import { redactBlock } from "../lib/redaction/blocks.ts";
import { mask } from "../lib/redaction/mask.ts";
import { type Position, positionOf } from "../lib/redaction/positions.ts";
import type { FoundSecret, Redactor } from "../lib/redaction/redactor.ts";
import { Scrubber } from "../lib/redaction/scrubber.ts";
import { summarizeHtml } from "../lib/results/html.ts";
import { mapStrings } from "../lib/strings.ts";
import type { CallRequest, ReadyCall } from "./types.ts";

const SHORTEST_ECHO = 6;

/** The redaction of one call: its arguments, its reply, and whatever is said or stored about them. */
export class CallRedaction {
  readonly #request: CallRequest;
  readonly #redactor: Redactor;
  #arguments: JsonObject;
  #shownArguments: JsonObject | undefined;
  #credential: string[] = [];

  constructor(request: CallRequest) {
    this.#request = request;
    this.#arguments = request.arguments;
    this.#redactor = redactorFor(request.scope, request.tool.connector);
  }

  /** From here on, an echo of the credential or of a secret argument is masked too. */
  prepared({ args, prepared }: ReadyCall): void {
    this.#arguments = args;
    this.credential(prepared.secrets);
    this.arguments();
  }

  credential(secrets: string[]): void {
    this.#credential = secrets;
    this.#redactor.know(...secrets);
    this.#shownArguments = undefined;
  }

  /** The arguments for a preview or the history, without the operator's forced fields or any token of ours. */
  arguments(): JsonObject {
    if (this.#shownArguments) return this.#shownArguments;
    const { scope, tool } = this.#request;
    const { force = {}, secretArguments = [] } = tool.rules;
    const unshown = [...Object.keys(force), ...(tool.detail.credentialFields ?? [])];
    const {
      _confirm,
      _idempotency_key,
      [tool.connector.config.confirmAlias ?? "_confirm"]: _alias,
      ...own
    } = this.#arguments;
    const redactor = redactorFor(scope, tool.connector);
    redactor.know(...this.#credential);
    // Until they are valid, arguments may hold a secret in any shape and at any depth.
    const isValid = this.#arguments !== this.#request.arguments;
    const strays = isValid
      ? []
      : secretArguments.map((path) => `**.${splitPath(path).findLast((key) => /^[^*\d]/.test(key))}`);
    const paths = [...secretArguments, ...strays];
    const positions = [...paths.map((path) => positionOf(path, "mask")), ...this.#passwordFields()];
    const masked = redactor[isValid ? "json" : "error"](
      unshown.map(splitPath).reduce(withoutField, own as JsonObject),
      positions,
    );
    const secrets = redactor.found.map(({ value }) => value).filter((value) => value.length >= SHORTEST_ECHO);
    this.#redactor.know(...secrets);
    this.#shownArguments = (
      secrets.length === 0 ? masked : mapStrings(masked, (text) => this.scrub(text))
    ) as JsonObject;
    return this.#shownArguments;
  }

  /** An upstream's reply, to which the tool's rules by position apply. */
  reply<T extends Outcome>(reply: T): T {
    const { redact = [], showOnce } = this.#request.tool.rules;
    const shown = showOnce === true ? [""] : showOnce || [];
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
    this.arguments();
    return { ...refusal, message: this.scrub(refusal.message), notes: refusal.notes?.map((note) => this.scrub(note)) };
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
    const plain = new CallRedaction(this.#request);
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

  #passwordFields(): Position[] {
    return (this.#request.tool.detail.secretFields ?? []).map((name) => positionOf(`**.${name}`, "mask_text"));
  }
}

function isWebPage(text: string | undefined): text is string {
  return text !== undefined && /<(!doctype|html|head|body|title|h1)\b/i.test(text.slice(0, 2000));
}

function prose<T extends object>(redactor: Redactor, value: T, how: "text" | "scrub"): T {
  return mapStrings(value as JsonObject, (text) => redactor[how](text)) as T;
}
