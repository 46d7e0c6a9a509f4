// Personal data that is known by its form.

import type { JsonObject } from "../json.ts";
import type { Mark } from "./cover.ts";

export const PERSONAL_KINDS = ["email", "phone", "card", "iban"] as const;
export type PersonalKind = (typeof PERSONAL_KINDS)[number];

const EMAIL =
  /(?<![\p{L}\p{N}_.+-])[\p{L}\p{N}_][\p{L}\p{N}_.+'-]{0,63}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}(?!(?:png|jpe?g|gif|svg|webp)\b)\p{L}{2,24}/gu;
const PHONE = new RegExp(
  `(?<![\\w+.-])(?:${[
    /(?:\+|%2B)[1-9](?:[ .\u00a0-]?\(?\d\)?){7,14}/,
    /(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}/,
    // Most other countries write a national number in groups, after a 0.
    /(?:\(0\d{1,4}\) ?|0\d{1,4}[ /-])\d{2,4}[ -]?\d{2,4}(?:[ -]?\d{2,4}){0,2}/,
    /0\d(?:\.\d\d){4}/,
  ]
    .map(({ source }) => source)
    .join("|")})(?![\\w:]|[.-]\\d)`,
  "g",
);
const DATE = /^\d\d[/-]\d\d[/-]\d{4}/;
/**
 * An amount or a coordinate with its sign. WHOIS writes a phone number with one dot too, after at most three digits and
 * before at least eight.
 */
const DECIMAL = /^(?:\+|%2B)(?:\d{4,}\.\d+|\d+\.\d{1,7})$/;
/** What follows the host in the address of a repository or a remote file, such as `git@github.com:org/repo`. */
const REMOTE_PATH = /^:[\w.~-]{0,100}(?:\/|\.git\b)/;
const PHONE_PART = /^(?:number|value|digits|e164|national|international|formatted|raw)(?:_?number)?$/i;
const PHONE_FIELD = /phone|mobile|msisdn|whatsapp|(?:^|_)(?:tel|fax|cell)(?:$|_)/i;
const PHONE_VALUE = /^\+?[\d ()./-]{7,20}$/;
const CARD = /(?<![\w.-])(?=[2-6]\d{3}[ -]?\d{4})/g;
/** The ways in which cards are printed: 4-6-5 and 4-6-4, fours with or without three more, and unbroken. */
const CARD_LAYOUTS = [
  /\d{4}([ -])\d{6}\1\d{4,5}(?!\w)/y,
  /\d{4}([ -])\d{4}\1\d{4}\1\d{4}\1\d{3}(?!\w)/y,
  /\d{4}([ -])\d{4}\1\d{4}\1\d{1,4}(?!\w|-\w{4})/y,
  /\d{13,19}(?!\w|\.\d)/y,
];
/** The leading digits and the lengths that card networks issue. One number in ten passes the checksum alone. */
const ISSUED = /^(?:4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12,14}|(?:35|6\d)\d{14,17})$/;
const IBAN = /(?<![A-Za-z0-9])(?:[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}|[a-z]{2}\d\d(?: ?[a-z\d]){11,30})/g;
const IBAN_COUNTRIES = new Set(
  (
    "AD AE AL AT AZ BA BE BG BH BI BR BY CH CR CY CZ DE DJ DK DO EE EG ES FI FK FO FR GB GE GI GL GR GT HN HR HU IE IL " +
    "IQ IS IT JO KW KZ LB LC LI LT LU LV LY MC MD ME MK MN MR MT MU NI NL NO OM PK PL PS PT QA RO RS RU SA SC SD SE SI " +
    "SK SM SO ST SV TL TN TR UA VA VG XK YE"
  ).split(" "),
);

const FINDERS: Record<PersonalKind, (text: string, mark: Mark, field: string) => void> = {
  email(text, mark) {
    if (!text.includes("@") && !text.includes("%40")) return;
    for (const { 0: address, index } of text.matchAll(EMAIL)) {
      const end = index + address.length;
      if (!address.startsWith("git@") && !REMOTE_PATH.test(text.slice(end, end + 110))) mark(index, end);
    }
  },
  phone(text, mark, field) {
    // Bare digits are as often an id, so they count only under a name that says what they are.
    if (PHONE_VALUE.test(text) && PHONE_FIELD.test(field) && !/(?:id|at|date|count)$/i.test(field))
      mark(0, text.length);
    for (const { 0: number, index } of text.matchAll(PHONE)) {
      if (digitsOf(number).length >= 9 && !DATE.test(number) && !DECIMAL.test(number))
        mark(index, index + number.length);
    }
  },
  card(text, mark) {
    for (const { index } of text.matchAll(CARD)) {
      for (const layout of CARD_LAYOUTS) {
        layout.lastIndex = index;
        const digits = digitsOf(layout.exec(text)?.[0] ?? "");
        if (ISSUED.test(digits) && passesLuhn(digits)) mark(index, layout.lastIndex);
      }
    }
  },
  iban(text, mark) {
    IBAN.lastIndex = 0;
    for (let match = IBAN.exec(text); match; match = IBAN.exec(text)) {
      const { 0: run, index } = match;
      // The run may go on into the next words, or the next account, so it is tried at each place where it could end.
      const ends = [...run.matchAll(/ |$/g)].map((gap) => gap.index).reverse();
      const end = ends.find((length) => !/\w/.test(text[index + length] ?? "") && isIban(run.slice(0, length)));
      if (end) mark(index, index + end);
      IBAN.lastIndex = index + (end ?? 4);
    }
  },
};

/** `field` is the name of the field that holds the text, if there is one. */
export function findPersonalData(text: string, kinds: readonly PersonalKind[], mark: Mark, field: string): void {
  if (text.length >= 6) for (const kind of kinds) FINDERS[kind](text, mark, field);
}

/** Whether a JSON number may be personal data. Ids and amounts are numbers far more often, so its name must agree. */
export function namesPersonalNumber(field: string): boolean {
  return PHONE_FIELD.test(field) || /card|^(?:pan|cc|number)$/i.test(field);
}

/** A name for the number in an object that is a phone, by its own name or its type: `phones: [{ number }]`. */
export function phoneLabel(object: JsonObject, key: string, name: string): string | undefined {
  if (!PHONE_PART.test(key)) return undefined;
  const isPhone =
    PHONE_FIELD.test(name) || (typeof object.type === "string" && /^(?:phone|mobile|fax)$/i.test(object.type));
  return isPhone ? "phone" : undefined;
}

function digitsOf(text: string): string {
  return text.replace(/\D/g, "");
}

function passesLuhn(digits: string): boolean {
  const weighed = [...digits].reverse().map((digit, place) => Number(digit) * (1 + (place % 2)));
  return weighed.reduce((sum, each) => sum + (each > 9 ? each - 9 : each), 0) % 10 === 0;
}

/** The check of ISO 13616. */
function isIban(written: string): boolean {
  const account = written.replaceAll(" ", "").toUpperCase();
  if (account.length < 15 || !IBAN_COUNTRIES.has(account.slice(0, 2))) return false;
  const digits = (account.slice(4) + account.slice(0, 4)).replace(/[A-Z]/g, (letter) => `${letter.charCodeAt(0) - 55}`);
  return BigInt(digits) % 97n === 1n;
}
