import { isExactNumber, isObject, type Json, type JsonObject, nestsDeeperThan, toText, tryParseJson } from "../json.ts";
import { mapStrings, stringsIn } from "../strings.ts";
import { isIdentifier } from "./code.ts";
import { columnsAbove, columnsBeside, mayBeRows, wrapperKey } from "./columns.ts";
import { Cover, type Mark } from "./cover.ts";
import { holdsFile, withFileText } from "./encoded.ts";
import { withEventData } from "./events.ts";
import { editedInPlace } from "./in-place.ts";
import { type Found, KnownValues } from "./known.ts";
import { labelBefore, pairLabel, pointsToSecret } from "./labels.ts";
import { IN_AN_ENTRY, markedAt, treatmentOfData } from "./markers.ts";
import { mask } from "./mask.ts";
import { isSecretText, type SecretNames, type Treatment } from "./names.ts";
import { findPersonalData, namesPersonalNumber, type PersonalKind, phoneLabel } from "./personal.ts";
import { handlingAt, intoElement, intoProperty, NOWHERE, type Position, stronger } from "./positions.ts";
import { isComplaint } from "./remarks.ts";
import { findSecrets, mayHoldSecret } from "./text.ts";
import { namesMany } from "./usual-names.ts";

const OPENS_JSON = /^\s*[[{]\s*["[{]/;
const DEEPEST_EMBEDDED = 64;
/** No shorter key is worth searching, and most keys are shorter. */
const SHORTEST_KEY = 8;
/** Under a secret's name, a smaller number is a count or a setting, and too short to be a PIN. */
const SMALLEST_CODE = 1000;

type Positions = readonly Position[];

/** What the list or object that holds a value knows about it. */
interface Context {
  /** It is the `data` of an operation about secrets. */
  isData?: boolean;
  /** With `columns` and neither of these, it is a table's list of rows. */
  isRow?: boolean;
  isCell?: boolean;
  columns?: string[];
}

/**
 * Redacts everything about one call, and learns as it goes: a secret that it finds is then masked wherever else it
 * appears. It copies only what it changes. Past a bound, it throws `TooManySecrets`.
 */
export class Redactor {
  /** The strings that a `showOnce` rule left unmasked and that may be credentials. */
  readonly shownSecrets = new Set<string>();
  readonly names: SecretNames;
  readonly #personalData: readonly PersonalKind[];
  readonly #known = new KnownValues();
  readonly #shown = new Set<string>();
  /**
   * The texts that this pass has searched, or undefined between passes. The first `#passedUnaware` of them were searched
   * before the latest secret was learned, and so may still hold it.
   */
  #passed: string[] | undefined;
  #passedUnaware = 0;
  /** Each file in base64 that held a secret, with what it became. A reply often has a second copy of a file. */
  readonly #files = new Map<string, string>();
  /** Whether this pass has masked a file, of which it may already have let a copy through. */
  #hasNewFile = false;
  #inError = false;

  constructor(names: SecretNames, personalData: readonly PersonalKind[] = []) {
    this.names = names;
    this.#personalData = personalData;
  }

  /** What was masked because of its name, place or shape. Values given to `know` or `knowSent` are not listed. */
  get found(): Found[] {
    return this.#known.found;
  }

  /** Adds credentials to mask wherever they appear, even where `showOnce` or `unmask` applies. */
  know(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) if (secret) this.#known.held.add(secret);
  }

  /** Adds what was found in the request, so that an echo of it is masked. */
  knowSent(sent: Found[]): void {
    for (const found of sent) this.#known.addSent(found);
  }

  /** Runs several redactions as one, so that a secret which is found in a later part is masked in an earlier one too. */
  together<T>(redact: () => T): T {
    if (this.#passed) return redact();
    const passed: string[] = [];
    this.#passed = passed;
    this.#passedUnaware = 0;
    this.#hasNewFile = false;
    try {
      const redacted = redact();
      if (this.#hasNewFile) return redact();
      return passed.slice(0, this.#passedUnaware).some((text) => this.#known.isLearnedIn(text)) ? redact() : redacted;
    } finally {
      this.#passed = undefined;
    }
  }

  json(value: Json, positions: Positions = NOWHERE): Json {
    return this.together(() => this.#value(value, "", positions) ?? null);
  }

  /** Redacts the parts of an error, in which a secret's name may be followed by a complaint about it. */
  inError<T>(redact: () => T): T {
    this.#inError = true;
    try {
      return this.together(redact);
    } finally {
      this.#inError = false;
    }
  }

  /**
   * Redacts text of any format. If it is JSON, `positions` apply, and it keeps its layout unless a field is removed or repeated.
   */
  text(text: string, positions: Positions = NOWHERE): string {
    if (handlingAt(positions) === "show") return this.#showText(text);
    return this.together(() => {
      const lines = isJsonLines(text) ? text.replace(/^.+$/gm, (line) => this.#string(line, "", positions)) : undefined;
      const rest = lines === undefined ? withEventData(text, (data) => this.#string(data, "", positions)) : text;
      return lines ?? toText(this.#value(rest, "", positions) ?? mask(""));
    });
  }

  /** Redacts a file in base64, if it is text. Any string that is equal to it is then redacted as that file. */
  file(encoded: string, positions: Positions = NOWHERE): string {
    const redacted = withFileText(encoded, (text) => this.text(text, positions));
    if (redacted !== encoded) {
      this.#files.set(encoded, redacted);
      this.#hasNewFile = true;
    }
    return redacted;
  }

  /** Masks only the secrets that were given to `know` or `knowSent`. */
  scrub(text: string): string {
    return this.#known.scrub(text);
  }

  #value(value: Json | undefined, name: string, positions: Positions, context?: Context): Json | undefined {
    const named = this.names.treatment(name);
    const placed = handlingAt(positions);
    const handling = stronger(placed, named);
    if (handling === "show") return this.#show(value, name === "");
    if (handling === "remove") return undefined;
    // A rule by path may cover harmless values such as `application/json`, so these are not looked for elsewhere.
    const spreads = handling !== "mask" || named !== null;
    if (handling === "mask" || handling === "personal") return this.#maskAll(value, name, handling, spreads);
    if (typeof value === "string") {
      if (handling === "unmask") return this.#known.held.scrub(value);
      const isGuess = placed !== "mask_text" && placed !== "mask_secret";
      return handling && isSecretText(value, handling, isGuess ? name : undefined)
        ? this.#maskAll(value, name, handling, true)
        : this.#string(value, name, positions);
    }
    if (typeof value === "number" || isExactNumber(value)) return this.#number(value, name, handling);
    if (Array.isArray(value)) return this.#array(value, name, positions, context);
    if (!isObject(value)) return value;
    if (context?.columns && (context.isRow || context.isCell)) {
      const key = wrapperKey(value);
      if (key !== undefined && !this.names.treatment(key)) return this.#wrapper(value, key, name, positions, context);
    }
    if (handling === "mask_secret") return this.#object(value, name, positions, handling);
    if (context?.isData && handling !== "unmask") return this.#object(value, name, positions, treatmentOfData(value));
    const isMap = named !== null && handling !== "unmask" && namesMany(name);
    return this.#object(value, name, positions, isMap ? "mask_unusual" : undefined);
  }

  #array(array: Json[], name: string, positions: Positions, { isRow = false, columns }: Context = {}): Json[] {
    const above = isRow || columns ? undefined : columnsAbove(array, this.names);
    let copy: Json[] | undefined;
    for (let index = 0; index < array.length; index++) {
      const element = array[index];
      const isHeader = above !== undefined && index === 0;
      const label =
        isRow && columns ? columns[index] : index > 0 ? labelBefore(array, index, isRow, this.names) : undefined;
      const inner = intoElement(positions, index);
      let row: Context | undefined;
      if (Array.isArray(element)) row = { isRow: true, columns: isHeader ? [] : (above ?? columns) };
      else if (columns && isObject(element)) row = { isRow: !isRow, isCell: isRow, columns };
      const redacted = this.#value(
        element,
        label ?? name,
        label ? [...inner, ...intoProperty(inner, label)] : inner,
        row,
      );
      if (redacted !== element) copy ??= array.slice(0, index);
      // A cell that is removed leaves a null, so that the others stay under their headings.
      if (copy && (redacted !== undefined || label)) copy.push(redacted ?? null);
    }
    return copy ?? array;
  }

  /** An object that only wraps a table's row or cell, whose name and columns pass through it. */
  #wrapper(object: JsonObject, key: string, name: string, positions: Positions, context: Context): JsonObject {
    const own = positions.filter(({ keys }) => keys.length === 0);
    const inner = context.isCell ? undefined : context;
    const redacted = this.#value(object[key], name, [...own, ...intoProperty(positions, key)], inner);
    const safeKey = this.#key(key);
    if (redacted === object[key] && safeKey === key) return object;
    return redacted === undefined ? {} : { [safeKey]: redacted };
  }

  /** `within` is for an object under a secret's name, and applies to those of its fields that may hold the secret. */
  #object(object: JsonObject, name: string, positions: Positions, within?: Treatment): JsonObject {
    const keys = Object.keys(object);
    let copy: Map<string, Json | undefined> | undefined;
    let table: Context | undefined;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as string;
      const value = object[key];
      const label = pairLabel(object, key, this.names);
      let inner = intoProperty(positions, key);
      if (label) inner = [...inner, ...intoProperty(positions, label)];
      if (within && !pointsToSecret(object, key))
        inner = [...inner, { keys: [], handling: within }, ...(/secrets$/i.test(name) ? IN_AN_ENTRY : NOWHERE)];
      const marked = markedAt(object, key, this.names);
      if (marked.length > 0) inner = [...inner, ...marked];
      if (typeof value === "string" && holdsFile(object, key) && !this.#files.has(value)) this.file(value, inner);
      let context: Context | undefined;
      if (mayBeRows(value)) context = table ??= { columns: columnsBeside(object, this.names) };
      else if (this.names.hasSecretData && key === "data") context = { isData: true };
      const phone =
        this.#personalData.length > 0 && !this.names.treatment(label ?? key) && phoneLabel(object, key, name);
      const redacted = this.#value(value, phone || (label ?? key), inner, context);
      const safeKey = this.#key(key);
      if (redacted !== value || safeKey !== key)
        copy ??= new Map(keys.slice(0, index).map((kept) => [kept, object[kept]]));
      // Two keys may have the same mask, and neither entry is to be lost.
      if (copy && redacted !== undefined) copy.set(copy.has(safeKey) ? `${safeKey} (${index + 1})` : safeKey, redacted);
    }
    return copy ? Object.fromEntries(copy) : object;
  }

  #key(key: string): string {
    return key.length < SHORTEST_KEY ? key : this.#search(key, "");
  }

  #show(value: Json | undefined, isWholeReply: boolean): Json | undefined {
    const scrubbed = mapStrings(value, (text) => this.scrub(text));
    for (const [text, path] of stringsIn(scrubbed)) {
      this.#shown.add(text);
      const harmless = isWholeReply && (text.length < 8 || /^(id|name|type|status)$/i.test(path.at(-1) ?? ""));
      if (text !== "" && !harmless) this.shownSecrets.add(text);
    }
    return scrubbed;
  }

  #showText(text: string): string {
    const parsed = embeddedJson(text);
    if (parsed !== undefined) return this.#rewritten(text, parsed, this.#show(parsed, true));
    return this.#show(text, false) as string;
  }

  #string(text: string, name: string, positions: Positions): string {
    if (this.#shown.size > 0 && this.#shown.has(text)) return text;
    const file = this.#files.size > 0 ? this.#files.get(text) : undefined;
    // More secrets may have been learned since the file was masked.
    if (file !== undefined) return withFileText(file, (inside) => this.text(inside));
    const parsed = embeddedJson(text);
    if (parsed === undefined) return this.#search(text, name);
    const redacted = this.#value(parsed, "", positions);
    return redacted === parsed ? this.#known.held.scrub(text) : this.#rewritten(text, parsed, redacted);
  }

  /** JSON text for the redacted value, in the layout that it came in if that can be kept. */
  #rewritten(text: string, parsed: Json, redacted: Json = null): string {
    const edited = editedInPlace(text, parsed, redacted);
    return edited !== undefined && this.#known.held.scrub(edited) === edited ? edited : JSON.stringify(redacted);
  }

  #search(text: string, field: string): string {
    const cover = new Cover(text);
    if (mayHoldSecret(text, this.names)) findSecrets(text, this.names, this.#marker(cover, field, false), field);
    if (this.#personalData.length > 0)
      findPersonalData(text, this.#personalData, this.#marker(cover, field, true), field);
    this.#known.find(cover, field, this.#inError);
    this.#passed?.push(text);
    return cover.masked(this.#known.secretOf);
  }

  #marker(cover: Cover, field: string, isPersonal: boolean): Mark {
    return (start, end, label, value = cover.text.slice(start, end)) => {
      if (this.#shown.has(value)) return;
      const name = label ?? (field || "text");
      const treatment = this.names.treatment(name);
      // Source code that was taken for a setting would otherwise lose a type or a variable wherever it is used.
      const mayBeCode = treatment?.startsWith("mask_") && label && /[a-z]/.test(label) && isIdentifier(value);
      // Personal data that has a form is known by it wherever it is, so only secrets are looked for elsewhere.
      this.#note(value, name, isPersonal || treatment === "personal", !isPersonal && !mayBeCode);
      cover.add(start, end);
    };
  }

  #number(value: Json, name: string, handling: Treatment | undefined): Json | undefined {
    const isSmall = typeof value === "number" && (value < SMALLEST_CODE || !Number.isInteger(value));
    if (handling === "mask_secret" && !isSmall) return this.#maskAll(value, name, handling, false);
    if (typeof value === "number" && value < 10_000_000) return value;
    const digits = isExactNumber(value) ? value.rawJSON : JSON.stringify(value);
    if (handling === "unmask") return this.#known.held.has(digits) ? mask(digits) : value;
    if (this.#personalData.length > 0 && namesPersonalNumber(name) && this.#search(digits, name) !== digits)
      return mask(digits);
    this.#passed?.push(digits);
    return this.#known.has(digits) ? mask(digits) : value;
  }

  /**
   * Masks every string and number in a value. Keys stay, so that the model still sees which headers or variables are
   * set, and so do booleans, which hold no secret.
   */
  #maskAll(value: Json | undefined, name: string, treatment: Treatment, spreads: boolean): Json | undefined {
    const isPersonal = treatment === "personal";
    if (typeof value === "string" && this.#inError && isComplaint(value)) return this.#search(value, name);
    if (typeof value === "string" || typeof value === "number" || isExactNumber(value)) {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      if (this.#shown.has(text)) return value;
      this.#note(text, name || "reply", isPersonal, spreads && typeof value === "string");
      return mask(text);
    }
    if (Array.isArray(value))
      return value.map((element) => this.#maskAll(element, name, treatment, isPersonal) ?? null);
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [
        this.#key(key),
        this.#maskAll(inner, `${name}.${key}`, treatment, isPersonal),
      ]),
    );
  }

  #note(value: string, name: string, isPersonal: boolean, spreads: boolean): void {
    const found: Found = isPersonal ? { name, value, isPersonal } : { name, value };
    if (this.#known.note(found, spreads)) this.#passedUnaware = this.#passed?.length ?? 0;
  }
}

function isJsonLines(text: string): boolean {
  return /^\{.*\}\r?\n+\{/.test(text) && embeddedJson(text.slice(0, text.indexOf("\n"))) !== undefined;
}

function embeddedJson(text: string): Json | undefined {
  return OPENS_JSON.test(text) && !nestsDeeperThan(text, DEEPEST_EMBEDDED) ? tryParseJson(text) : undefined;
}
