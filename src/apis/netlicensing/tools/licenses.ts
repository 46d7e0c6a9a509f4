import type { CodeTool } from "../../../index.ts";
import { createTool, getTool, listTool, numberField, updateTool } from "../declare.ts";
import { LICENSE, LICENSEE, TEMPLATE } from "../entities.ts";
import { digits, type Fields, flag, required, text } from "../fields.ts";
import { deleteTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, CURRENCY, NAME, OPTIONAL_NUMBER, PERIOD, PRICE } from "./shared.ts";

const TERMS: Fields = {
  name: NAME,
  start_date: text("TIMEVOLUME: when it starts, in ISO 8601."),
  price: PRICE,
  currency: CURRENCY,
  time_volume: digits("TIMEVOLUME: how long it lasts."),
  time_volume_period: PERIOD,
  quantity: digits("PayPerUse and Quota: the units granted."),
  parent_feature: text("Rental: the feature license that this one extends.", { wire: "parentfeature" }),
  hidden: flag("Whether the shop hides it."),
};

export const licenseTools: CodeTool[] = [
  listTool(LICENSE, "Lists a licensee's licenses.", numberField(LICENSEE)),
  getTool(LICENSE, "Reads one license."),
  createTool(
    LICENSE,
    "Gives a licensee a license. Whatever is left out comes from the template.",
    {
      ...numberField(LICENSEE),
      license_template_number: required(text("The template to make it from.")),
      number: OPTIONAL_NUMBER,
      active: ACTIVE_AT_FIRST,
      ...TERMS,
    },
    (args) => [TEMPLATE, args.license_template_number],
  ),
  updateTool(LICENSE, "Updates a license.", {
    active: ACTIVE,
    ...TERMS,
    used_quantity: digits("PayPerUse: the units used so far."),
  }),
  ...deleteTools(LICENSE, "Deletes a license.", ({ licenseeNumber, licenseTemplateNumber }) => ({
    affected: {},
    samples: { licensee: licenseeNumber, template: licenseTemplateNumber },
  })),
];
