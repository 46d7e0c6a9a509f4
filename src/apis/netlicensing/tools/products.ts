import type { CodeTool } from "../../../index.ts";
import { createTool, getTool, listTool } from "../declare.ts";
import { LICENSEE, MODULE, PRODUCT } from "../entities.ts";
import { choice, type Fields, flag, required, text, withDefault } from "../fields.ts";
import { childrenOf, deleteTools, guardedUpdateTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, NAME, NUMBER } from "./shared.ts";

const VERSION = text("The product's version.");

const SETTINGS: Fields = {
  description: text("What the product is."),
  licensing_info: text("Licensing terms shown to customers."),
  licensee_auto_create: flag("Whether validating an unknown licensee creates it."),
  vat_mode: choice(["GROSS", "NET"], "Whether prices include VAT."),
  licensee_secret_mode: choice(["DISABLED", "PREDEFINED", "CLIENT"], "Who sets a licensee's secret."),
};

export const productTools: CodeTool[] = [
  listTool(PRODUCT, "Lists the account's products."),
  getTool(PRODUCT, "Reads one product, with its discounts."),
  createTool(PRODUCT, "Creates a product, the root of its modules and licensees.", {
    number: NUMBER,
    name: required(NAME),
    version: withDefault(VERSION, "1.0"),
    active: ACTIVE_AT_FIRST,
    ...SETTINGS,
  }),
  ...guardedUpdateTools(PRODUCT, "Updates a product.", { name: NAME, active: ACTIVE, version: VERSION, ...SETTINGS }, [
    "licensee_auto_create",
    "vat_mode",
  ]),
  ...deleteTools(PRODUCT, "Deletes a product.", async ({ number }, context) => {
    const [modules, licensees] = await Promise.all([
      childrenOf(MODULE, { product_number: number }, context),
      childrenOf(LICENSEE, { product_number: number }, context),
    ]);
    return {
      affected: { product_modules: modules.count, licensees: licensees.count },
      samples: { licensees: licensees.sample },
    };
  }),
];
