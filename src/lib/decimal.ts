import { isExactNumber, type Json } from "./json.ts";

/** An amount in billionths. Sums of money must be exact, and in doubles 0.1 + 0.2 is over a cap of 0.3. */
export type Amount = bigint;

const PLACES = 9;
const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/**
 * Reads a number or a numeric string, and nothing else. Digits past the ninth place round away from zero. Text with a
 * negative exponent is not read: it is sent as it is, and a server that stops at the `e` would take it for more.
 */
export function readAmount(value: Json | undefined, shift = 0): Amount | undefined {
  const text = isExactNumber(value) ? value.rawJSON : typeof value === "number" ? String(value) : value;
  if (typeof text !== "string" || text.length > 100 || (typeof value !== "number" && /e-/i.test(text)))
    return undefined;
  const [, sign, whole = "", fraction = "", exponent = "0"] = DECIMAL.exec(text.trim()) ?? [];
  if (whole + fraction === "" || !Number.isFinite(Number(text))) return undefined;
  const digits = BigInt(whole + fraction);
  const power = PLACES + shift + Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const size = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === "-" ? -size : size;
}

export function amountOf(limit: number): Amount {
  return readAmount(limit) ?? 0n;
}

export function formatAmount(amount: Amount): string {
  const digits = (amount < 0n ? -amount : amount).toString().padStart(PLACES + 1, "0");
  const fraction = digits.slice(-PLACES).replace(/0+$/, "");
  return `${amount < 0n ? "-" : ""}${digits.slice(0, -PLACES)}${fraction && `.${fraction}`}`;
}
