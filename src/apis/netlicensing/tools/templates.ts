import type { CodeTool } from "../../../index.ts";
import { createTool, getTool, listTool } from "../declare.ts";
import { TEMPLATE } from "../entities.ts";
import { CUSTOM_PROPERTIES, choice, type Fields, flag, integer, required, text, withDefault } from "../fields.ts";
import { deleteTools, guardedUpdateTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, CURRENCY, NAME, NUMBER, PERIOD, PRICE } from "./shared.ts";

const IN_MODULE: Fields = {
  module_number: required(text("The product module's number.", { wire: "productModuleNumber" })),
};
const AUTOMATIC = flag("Whether every new licensee gets a license from it.");
const HIDDEN = flag("Whether the shop hides it.");
const HIDE_LICENSES = flag("Whether the shop hides the licenses made from it.");

const TERMS: Fields = {
  time_volume: integer("TIMEVOLUME: how long a license lasts."),
  time_volume_period: PERIOD,
  max_sessions: integer("FLOATING: how many sessions may run at once."),
  quantity: integer("QUANTITY: the units that a license grants."),
  grace_period: flag("Subscription: whether a license has a grace period after it expires."),
  custom_properties: CUSTOM_PROPERTIES,
};

export const templateTools: CodeTool[] = [
  listTool(TEMPLATE, "Lists a module's license templates.", IN_MODULE),
  getTool(TEMPLATE, "Reads one license template."),
  createTool(TEMPLATE, "Creates a license template: the terms and price that licenses are made from.", {
    ...IN_MODULE,
    number: NUMBER,
    name: required(NAME),
    license_type: required(choice(["FEATURE", "TIMEVOLUME", "FLOATING", "QUANTITY"], "What a license grants.")),
    price: withDefault(PRICE, 0),
    currency: withDefault(CURRENCY, "EUR"),
    automatic: withDefault(AUTOMATIC, false),
    hidden: withDefault(HIDDEN, false),
    hide_licenses: withDefault(HIDE_LICENSES, false),
    active: ACTIVE_AT_FIRST,
    ...TERMS,
  }),
  ...guardedUpdateTools(
    TEMPLATE,
    "Updates a license template.",
    {
      name: NAME,
      active: ACTIVE,
      price: PRICE,
      currency: CURRENCY,
      automatic: AUTOMATIC,
      hidden: HIDDEN,
      hide_licenses: HIDE_LICENSES,
      ...TERMS,
    },
    ["price", "currency", "active"],
  ),
  ...deleteTools(TEMPLATE, "Deletes a license template.", ({ name, price }) => ({
    affected: { licenses: "Unknown: a cascade deletes every license made from this template." },
    samples: { template_name: name, price },
  })),
];
