import type { CodeTool } from "../../../index.ts";
import { createTool, getTool, listTool, numberField, updateTool } from "../declare.ts";
import { MODULE, PRODUCT, TEMPLATE } from "../entities.ts";
import { CUSTOM_PROPERTIES, choice, type Fields, integer, required, text } from "../fields.ts";
import { childrenOf, deleteTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, NAME, NUMBER } from "./shared.ts";

const LICENSING_MODEL = text(
  "TryAndBuy, Subscription, Rental, Floating, MultiFeature, PayPerUse, PricingTable, Quota, NodeLocked or Discount.",
);

const SETTINGS: Fields = {
  max_checkout_validity: integer("Floating: how many days a checkout may last."),
  yellow_threshold: integer("Rental: the days left at which the warning level turns yellow."),
  red_threshold: integer("Rental: the days left at which it turns red."),
  node_secret_mode: choice(["PREDEFINED", "CLIENT"], "NodeLocked: who sets a device's secret."),
  custom_properties: CUSTOM_PROPERTIES,
};

export const moduleTools: CodeTool[] = [
  listTool(MODULE, "Lists a product's modules.", numberField(PRODUCT)),
  getTool(MODULE, "Reads one product module."),
  createTool(MODULE, "Creates a module: a part of a product that is licensed under one licensing model.", {
    ...numberField(PRODUCT),
    number: NUMBER,
    name: required(NAME),
    licensing_model: required(LICENSING_MODEL),
    active: ACTIVE_AT_FIRST,
    ...SETTINGS,
  }),
  updateTool(MODULE, "Updates a product module.", { name: NAME, active: ACTIVE, ...SETTINGS }),
  ...deleteTools(MODULE, "Deletes a product module.", async ({ number }, context) => {
    const { count, sample } = await childrenOf(TEMPLATE, { module_number: number }, context);
    return { affected: { license_templates: count }, samples: { license_templates: sample } };
  }),
];
