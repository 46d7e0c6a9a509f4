import type { CodeTool } from "../../../index.ts";
import { about, createTool, getTool, listTool, numberField, postForm, RAW, updateTool } from "../declare.ts";
import { LICENSE, LICENSEE, PRODUCT } from "../entities.ts";
import { asOutcome } from "../envelope.ts";
import { type Fields, flag, formOf, required, text } from "../fields.ts";
import { childrenOf, deleteTools } from "../previews.ts";
import { toText } from "../text.ts";
import { ACTIVE, ACTIVE_AT_FIRST, NAME, OPTIONAL_NUMBER } from "./shared.ts";

const SETTINGS: Fields = {
  marked_for_transfer: flag("Whether its licenses may be moved to another licensee."),
  licensee_secret: text("The secret that its validations must present.", { secret: true }),
};

const SOURCE: Fields = {
  from_licensee_number: required(text("The licensee that gives up its licenses.", { wire: "sourceLicenseeNumber" })),
};

export const licenseeTools: CodeTool[] = [
  listTool(LICENSEE, "Lists a product's licensees, who are its customers.", numberField(PRODUCT)),
  getTool(LICENSEE, "Reads one licensee."),
  createTool(LICENSEE, "Creates a licensee: a customer of one product.", {
    ...numberField(PRODUCT),
    number: OPTIONAL_NUMBER,
    name: NAME,
    active: ACTIVE_AT_FIRST,
    ...SETTINGS,
  }),
  updateTool(LICENSEE, "Updates a licensee.", { name: NAME, active: ACTIVE, ...SETTINGS }),
  ...deleteTools(LICENSEE, "Deletes a licensee.", async ({ number }, context) => {
    const { count, sample } = await childrenOf(LICENSE, { licensee_number: number }, context);
    return { affected: { licenses: count }, samples: { licenses: sample } };
  }),
  {
    name: "transfer_licenses",
    description:
      "Moves every license from one licensee to another. The source must be marked for transfer, and is used up. It cannot be undone, and needs confirmation.",
    effect: "destructive",
    ...about(LICENSEE, { ...SOURCE, to_licensee_number: required(text("The licensee that receives them.")), ...RAW }),
    request: (args) =>
      postForm(
        { path: "/licensee/{to_licensee_number}/transfer", params: { to_licensee_number: args.to_licensee_number } },
        formOf(SOURCE, args),
      ),
    async preview({ from_licensee_number }, context) {
      const { count, sample } = await childrenOf(LICENSE, { licensee_number: from_licensee_number }, context);
      return { affected: { licenses: count }, samples: { licenses: sample } };
    },
    present: asOutcome(({ from_licensee_number, to_licensee_number }) => ({
      type: "Transfer",
      transferred: true,
      from_licensee_number,
      to_licensee_number,
      summary: `Moved the licenses of ${toText(from_licensee_number)} to ${toText(to_licensee_number)}.`,
    })),
  },
];
