import type { CodeTool } from "../../../index.ts";
import { createTool, getTool, listTool, updateTool } from "../declare.ts";
import { PAYMENT_METHOD, TRANSACTION } from "../entities.ts";
import { choice, type Fields, required, text } from "../fields.ts";
import { guardedUpdateTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, NAME, OPTIONAL_NUMBER } from "./shared.ts";

const STATUS = choice(["PENDING", "CLOSED", "CANCELLED"], "Where the purchase stands.");

const SETTLEMENT: Fields = {
  date_closed: text("When it was closed, in ISO 8601."),
  payment_method: text("The payment method's number."),
};

export const paymentTools: CodeTool[] = [
  listTool(TRANSACTION, "Lists transactions, which record purchases."),
  getTool(TRANSACTION, "Reads one transaction."),
  createTool(TRANSACTION, "Records a transaction.", {
    status: required(STATUS),
    source: text("Where it came from.", { default: "SHOP" }),
    licensee_number: text("The licensee who bought."),
    number: OPTIONAL_NUMBER,
    name: NAME,
    active: ACTIVE_AT_FIRST,
    date_created: text("When it began, in ISO 8601."),
    ...SETTLEMENT,
  }),
  updateTool(TRANSACTION, "Updates a transaction.", { status: STATUS, active: ACTIVE, name: NAME, ...SETTLEMENT }),

  listTool(PAYMENT_METHOD, "Lists the shop's payment methods. Their providers' settings are masked."),
  getTool(PAYMENT_METHOD, "Reads one payment method. Its provider's settings are masked."),
  ...guardedUpdateTools(
    PAYMENT_METHOD,
    "Updates a payment method.",
    {
      active: ACTIVE,
      paypal_subject: text("The PayPal account that is paid.", { wire: "paypal.subject", secret: true }),
    },
    ["active"],
  ),
];
