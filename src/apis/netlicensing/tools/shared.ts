import { amount, choice, flag, required, text, withDefault } from "../fields.ts";

export const NUMBER = required(text("A unique number of your choosing. It is case-sensitive."));
export const OPTIONAL_NUMBER = text("A unique number. Left out, NetLicensing makes one.");
export const NAME = text("The display name.");
export const ACTIVE = flag("False switches it off without deleting it.");
export const ACTIVE_AT_FIRST = withDefault(ACTIVE, true);
export const PRICE = amount("The price, in whole units of the currency, such as 9.99.");
export const CURRENCY = text("The price's ISO 4217 code, such as EUR.");
export const PERIOD = choice(["DAY", "WEEK", "MONTH", "YEAR"], "The unit of time_volume.");
