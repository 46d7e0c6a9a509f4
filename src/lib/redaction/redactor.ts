import { isExactNumber, isObject, type Json, type JsonObject, nestsDeeperThan, tryParseJson } from "../json.ts";
import { mapStrings, stringsIn } from "../strings.ts";
import { isComplaint, isDistinctive } from "./guesses.ts";
import { type Hide, isMasked, mask } from "./mask.ts";
import type { SecretNames, Treatment } from "./names.ts";
import { pairLabel } from "./pairs.ts";
import { handlingAt, intoElement, intoProperty, NOWHERE, type Position } from "./positions.ts";
import { Scrubber } from "./scrubber.ts";
import { redactProse, redactStructured } from "./text.ts";

export interface FoundSecret {
  name: string;
  value: string;
}

const MOST_FOUND = 50;
const OPENS_JSON = /^\s*[[{]\s*["[{]/;
/**
 * A quick test for a string that may be JSON, a table, a URL with a secret in it or a private key. Most strings are
 * none of these, and skip the slower searches.
 */
const MAY_HOLD_NAMES = /[[{=@\n]|PRIVATE KEY-/;
const DEEPEST_EMBEDDED = 64;

/**
 * Redacts everything about one call, and learns as it goes: a secret that it meets under a secret name is then masked
 * wherever else it appears. It copies only what it changes.
 */
export class Redactor {
  /** The secrets that were masked because of their field's name or path. Those given to `know` are not listed. */
  readonly found: FoundSecret[] = [];
  /** The strings that a `showOnce` rule left unmasked and that may be credentials. */
  readonly shownSecrets = new Set<string>();
  readonly #names: SecretNames;
  readonly #given = new Scrubber();
  readonly #learned = new Scrubber();
  readonly #shown = new Set<string>();
  /**
   * The texts that this pass has let through. The first `#passedUnaware` of them were checked before the latest secret
   * was learned, and so may still hold it.
   */
  #passed: string[] = [];
  #passedUnaware = 0;
  #inError = false;

  constructor(names: SecretNames) {
    this.#names = names;
  }

  /** Adds secrets to mask wherever they appear, even in a reply that a `showOnce` rule leaves unmasked. */
  know(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) if (secret) this.#given.add(secret);
  }

  json(value: Json, positions: readonly Position[] = NOWHERE): Json {
    this.#passed = [];
    this.#passedUnaware = 0;
    const redacted = this.#value(value, "", positions) ?? null;
    // A secret that was learned late in the first pass may also appear earlier in the value, which takes a second pass.
    const again = this.#passed.slice(0, this.#passedUnaware).some((text) => this.#learned.scrub(text) !== text);
    return again ? (this.#value(redacted, "", positions) ?? null) : redacted;
  }

  /**
   * Redacts an error's body, or arguments that could not be read. Its strings are searched as prose, because they may
   * be messages, forms or broken JSON.
   */
  error(value: Json, positions: readonly Position[]): Json {
    this.#inError = true;
    const redacted = this.json(value, positions);
    this.#inError = false;
    return redacted;
  }

  /**
   * Redacts text of any format. If it is JSON, `positions` apply, and it keeps its layout unless something is masked.
   */
  text(text: string, positions: readonly Position[] = NOWHERE): string {
    if (handlingAt(positions) === "show") return this.#showText(text);
    if (handlingAt(positions)) return this.#hide(text, "reply", false);
    const parsed = embeddedJson(text);
    if (parsed === undefined && isJsonLines(text)) {
      return this.#scrub(text.replace(/^.+$/gm, (line) => this.text(line, positions)));
    }
    if (parsed === undefined) return this.#scrub(redactProse(text, this.#names, this.#hideInText));
    const redacted = this.json(parsed, positions);
    return redacted === parsed ? this.#given.scrub(text) : JSON.stringify(redacted);
  }

  /** How a field of this name is treated, or null when the name is not secret. */
  treatment(name: string): Treatment | null {
    return this.#names.treatment(name);
  }

  /** Masks only the secrets that were given to `know`. */
  scrub(text: string): string {
    return this.#given.scrub(text);
  }

  #value(value: Json | undefined, name: string, positions: readonly Position[]): Json | undefined {
    const handling = handlingAt(positions);
    if (handling === "show") return this.#show(value, name === "");
    const treatment = this.#names.treatment(name);
    if (handling === "remove" || treatment === "remove") return undefined;
    if (treatment === "mask" || (treatment && isText(value))) return this.#maskAll(value, name, true);
    if (handling === "mask" || (handling && isText(value))) return this.#maskAll(value, name, false);
    if (typeof value === "string") return this.#string(value, positions);
    if (typeof value === "number" || isExactNumber(value)) return this.#number(value);
    if (Array.isArray(value)) return this.#array(value, positions);
    return isObject(value) ? this.#object(value, positions) : value;
  }

  #array(array: Json[], positions: readonly Position[]): Json[] {
    let copy: Json[] | undefined;
    for (let index = 0; index < array.length; index++) {
      const element = array[index];
      const redacted = this.#value(element, "", intoElement(positions, index));
      if (redacted !== element) copy ??= array.slice(0, index);
      if (copy && redacted !== undefined) copy.push(redacted);
    }
    return copy ?? array;
  }

  #object(object: JsonObject, positions: readonly Position[]): JsonObject {
    const keys = Object.keys(object);
    let copy: [string, Json | undefined][] | undefined;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as string;
      const value = object[key];
      const label = pairLabel(object, key, this.#names);
      const inner = intoProperty(positions, key);
      const redacted = this.#value(value, label ?? key, label ? [...inner, ...intoProperty(positions, label)] : inner);
      const safeKey = key.length < 8 ? key : this.#scrub(key);
      if (redacted !== value || safeKey !== key) copy ??= keys.slice(0, index).map((kept) => [kept, object[kept]]);
      if (copy && redacted !== undefined) copy.push([safeKey, redacted]);
    }
    return copy ? Object.fromEntries(copy) : object;
  }

  #show(value: Json | undefined, isWholeReply: boolean): Json | undefined {
    const scrubbed = mapStrings(value, (text) => this.#given.scrub(text));
    for (const [text, path] of stringsIn(scrubbed)) {
      this.#shown.add(text);
      const harmless = isWholeReply && (text.length < 8 || /^(id|name|type|status)$/i.test(path.at(-1) ?? ""));
      if (text !== "" && !harmless) this.shownSecrets.add(text);
    }
    return scrubbed;
  }

  #showText(text: string): string {
    const parsed = embeddedJson(text);
    if (parsed !== undefined) return JSON.stringify(this.#show(parsed, true));
    return this.#show(text, false) as string;
  }

  #string(text: string, positions: readonly Position[] = NOWHERE): string {
    if (this.#shown.size > 0 && this.#shown.has(text)) return text;
    if (!this.#inError && !MAY_HOLD_NAMES.test(text)) return this.#scrub(text);
    const parsed = embeddedJson(text);
    const redact = this.#inError ? redactProse : redactStructured;
    if (parsed === undefined) return this.#scrub(redact(text, this.#names, this.#hideInText));
    const redacted = this.#value(parsed, "", positions);
    return redacted === parsed ? this.#given.scrub(text) : JSON.stringify(redacted);
  }

  #number(value: Json): Json {
    if (typeof value === "number" && value < 10_000_000) return value;
    const digits = JSON.stringify(value);
    this.#passed.push(digits);
    return this.#given.has(digits) || this.#learned.has(digits) ? mask(digits) : value;
  }

  /**
   * Masks every string and number in a value. Keys stay, so that the model still sees which headers or variables are
   * set, and so do booleans, which hold no secret.
   */
  #maskAll(value: Json | undefined, name: string, byName: boolean): Json | undefined {
    if (typeof value === "string" && this.#inError && isComplaint(value)) return this.#string(value);
    if (typeof value === "string") return this.#hide(value, name, byName);
    if (typeof value === "number" || isExactNumber(value)) return this.#hide(JSON.stringify(value), name, false);
    if (Array.isArray(value)) return value.map((element) => this.#maskAll(element, name, false) ?? null);
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [
        this.#given.scrub(key),
        this.#maskAll(inner, `${name}.${key}`, false),
      ]),
    );
  }

  readonly #hideInText: Hide = (secret, name = "text") => this.#hide(secret, name, true);

  /**
   * Masks one secret, and with `learn` also masks it wherever else it appears. Only values found by their name are
   * learned, because a rule by path may cover harmless ones such as `application/json`.
   */
  #hide(secret: string, name: string, learn: boolean): string {
    if (this.#shown.has(secret)) return secret;
    const isNew = secret !== "" && !isMasked(secret) && this.#given.scrub(secret) === secret;
    if (isNew && this.found.length < MOST_FOUND && !this.found.some(({ value }) => value === secret)) {
      this.found.push({ name, value: secret });
    }
    if (isNew && learn && isDistinctive(secret) && this.#learned.add(secret)) this.#passedUnaware = this.#passed.length;
    return mask(secret);
  }

  #scrub(text: string): string {
    const scrubbed = this.#learned.scrub(this.#given.scrub(text));
    this.#passed.push(scrubbed);
    return scrubbed;
  }
}

function isText(value: Json | undefined): boolean {
  return typeof value === "string" || (Array.isArray(value) && value.every((element) => typeof element === "string"));
}

function isJsonLines(text: string): boolean {
  return /^\{.*\}\r?\n+\{/.test(text) && embeddedJson(text.slice(0, text.indexOf("\n"))) !== undefined;
}

function embeddedJson(text: string): Json | undefined {
  return OPENS_JSON.test(text) && !nestsDeeperThan(text, DEEPEST_EMBEDDED) ? tryParseJson(text) : undefined;
}
