import type { CodeTool } from "../../../index.ts";
import { about, createTool, getTool, listTool, member, numberField, postForm, RAW, updateTool } from "../declare.ts";
import { BUNDLE, LICENSE, LICENSEE, TEMPLATE } from "../entities.ts";
import { asList } from "../envelope.ts";
import { type Fields, formOf, numbers, required, text } from "../fields.ts";
import { deleteTools } from "../previews.ts";
import { ACTIVE, ACTIVE_AT_FIRST, CURRENCY, NAME, NUMBER, PRICE } from "./shared.ts";

const TEMPLATES = numbers("Every license template in the bundle.");
const OFFER: Fields = { price: PRICE, currency: CURRENCY, description: text("What the bundle offers.") };

export const bundleTools: CodeTool[] = [
  listTool(BUNDLE, "Lists the account's bundles."),
  getTool(BUNDLE, "Reads one bundle."),
  createTool(
    BUNDLE,
    "Creates a bundle: license templates sold together. A price with no currency is in the first template's.",
    {
      number: NUMBER,
      name: required(NAME),
      license_template_numbers: required(TEMPLATES),
      active: ACTIVE_AT_FIRST,
      ...OFFER,
    },
    (args) => [TEMPLATE, [args.license_template_numbers].flat()[0]],
  ),
  updateTool(BUNDLE, "Updates a bundle. A list of templates replaces the current one.", {
    name: NAME,
    active: ACTIVE,
    license_template_numbers: TEMPLATES,
    ...OFFER,
  }),
  ...deleteTools(BUNDLE, "Deletes a bundle.", ({ name }) => ({
    affected: { license_templates: "None: the bundle's templates are kept." },
    samples: { bundle_name: name },
  })),
  {
    name: "obtain_bundle",
    description: "Gives a licensee one new license for each template in a bundle, and returns those licenses.",
    effect: "write",
    ...about(BUNDLE, { ...numberField(BUNDLE), ...numberField(LICENSEE), ...RAW }),
    request: (args) => postForm(member(BUNDLE, args, "/obtain"), formOf(numberField(LICENSEE), args)),
    present: asList(LICENSE.kind),
  },
];
