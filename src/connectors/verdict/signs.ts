// The fields by which APIs say, inside a successful reply, that something went wrong.

import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { scalarsIn } from "../../lib/strings.ts";
import { hasWord, LONGEST_NAME, wordsOf } from "../../lib/words.ts";

const FLAG = /^(?:is|was)?(?:ok|success|successful|succeeded)$/;
const ERROR = /^(?:user|insert|validation|has|partialfailure)?err(?:ors?)?(?:code|messages?|msg)?$|^fault$/;
/** What an error field holds when there is no error. */
const NO_ERROR = /^(?:0*|2\d\d|ok|none|null|false|success\w*|no.?errors?)$/i;
const LEAVES_DOUBT =
  /timed.?out|time.?out(?:error|exception|"|[.!]?$| (?:of|after|while|when|during|on|from|exceeded|reached|expired|occurred|\w+ing)\b)|(?:gateway|upstream|connection|socket|read) time.?out(?! (?:must|should|is|cannot)\b)|internal.?(?:server.?)?error|fatal.?error|bad.gateway|connection.(?:reset|closed|terminat)|econnreset|socket hang up|outcome is unknown/i;
const STATE = /^(?:status|state|result|outcome)$/;
const FAILED = /^(?:error|errored|fail|failed|failure|rejected)$/i;
const HTTP_STATUS = /^(?:status|code|statuscode|httpstatus|httpstatuscode)$/;
/** What these words identify is the exchange itself, and not a record. */
const NOT_A_RECORD = ["request", "trace", "correlation", "error", "log", "debug", "span"];

type Field = [name: string, value: Json | undefined];

/** What a write sent. A reply that only repeats one of these values says nothing of how the write went. */
export class Sent {
  readonly #tool: string;
  readonly #args: JsonObject;
  readonly #isEdit: boolean;
  #pairs: Set<string> | undefined;

  constructor(tool: string, args: JsonObject, isEdit: boolean) {
    this.#tool = tool;
    this.#args = args;
    this.#isEdit = isEdit;
  }

  /** The length of the longest list that was sent, which is the size of a batch. */
  get items(): number {
    return longestList(this.#args);
  }

  has([name, value]: Field): boolean {
    this.#pairs ??= new Set(scalarsIn(this.#args).map(([scalar, key]) => `${foldName(key)}=${scalar}`));
    return scalarsIn(value, name).every(([scalar, key]) => this.#pairs?.has(`${foldName(key)}=${scalar}`));
  }

  /** Whether the write is named for a state, as `reject_request` is for `rejected`. */
  asksFor(state: string): boolean {
    return hasWord(this.#tool, [state.toLowerCase().replace(/ed$/, ""), state.toLowerCase()]);
  }

  /** Whether an object is the record that was edited: it holds every field of the body, as it was sent. */
  isShownBy(reply: JsonObject): boolean {
    if (!this.#isEdit) return false;
    const fields = Object.entries(isObject(this.#args.body) ? this.#args.body : this.#args);
    return fields.length > 0 && fields.every(([name]) => Object.hasOwn(reply, name) && this.has([name, reply[name]]));
  }
}

function longestList(value: Json | undefined): number {
  if (Array.isArray(value)) return value.length;
  return isObject(value)
    ? Object.values(value).reduce<number>((most, each) => Math.max(most, longestList(each)), 0)
    : 0;
}

/** What one object says of itself. */
export interface Signs {
  /** The value of a field such as `ok` or `success`. */
  flag?: boolean;
  error?: Json;
  /** A field such as `status` holds a word such as `failed`. */
  isFailedState?: true;
  /** An HTTP status of 2xx. */
  isAccepted?: true;
  /** An HTTP status of 400 or more, as each item of a batch may have. */
  httpStatus?: number;
}

export function signsOf(object: JsonObject, sent: Sent): Signs {
  const signs: Signs = {};
  for (const field of Object.entries(object)) {
    const [name, value] = [foldName(field[0]), field[1]];
    const isNo = value === false || value === "false" || value === 0;
    if (FLAG.test(name) && (value === true || (isNo && !sent.has(field)))) signs.flag = value === true;
    else if (name === "status" && value === false && "message" in object && !isRecord(object)) signs.flag = false;
    else if (ERROR.test(name) && scalarsIn(value).some(([text]) => !NO_ERROR.test(text)) && !sent.has(field))
      signs.error = value;
    else if (STATE.test(name) && FAILED.test(textOf(value)) && !sent.has(field) && !sent.asksFor(textOf(value)))
      signs.isFailedState = true;
    else if (HTTP_STATUS.test(name)) {
      const [, status] = /^(?:HTTP\/[\d.]+ )?([245]\d\d)(?: |$)/.exec(textOf(value)) ?? [];
      if (status?.startsWith("2")) signs.isAccepted = true;
      else if (status && !sent.has(field)) signs.httpStatus = Number(status);
    }
  }
  return signs;
}

/** Whether an error says that the upstream broke or gave up waiting, and so does not know what was done. */
export function leavesDoubt(said: string): boolean {
  return LEAVES_DOUBT.test(said.slice(0, 4000));
}

function textOf(value: Json | undefined): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Whether a value holds nothing but nulls, zeros, `false` and empty text. */
export function isEmpty(value: Json | undefined): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).every(isEmpty);
  return !value || value === "0";
}

export function isIdName(name: string): boolean {
  const words = wordsOf(name.slice(-LONGEST_NAME));
  return /^(?:uu|gu|s)?id$/.test(words.at(-1) ?? "") && !words.some((word) => NOT_A_RECORD.includes(word));
}

/** A record's own `status` or `error` may be about its past, and not about this write. */
export function isRecord(object: JsonObject): boolean {
  return !object.jsonrpc && Object.entries(object).some(([name, value]) => !isEmpty(value) && isIdName(name));
}
