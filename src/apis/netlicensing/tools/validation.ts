import { type CodeTool, InvalidArguments, type JsonObject } from "../../../index.ts";
import { about, member, numberField, postForm, RAW } from "../declare.ts";
import { LICENSEE, VALIDATION } from "../entities.ts";
import { asList } from "../envelope.ts";
import { choice, type Fields, formOf, listOf, text } from "../fields.ts";
import { DRY_RUN, objectsOf } from "../reply.ts";

const IN_PRODUCT: Fields = { product_number: text("The licensee's product.") };
const NEW_LICENSEE: Fields = { ...IN_PRODUCT, licensee_name: text("The name to give a licensee that this creates.") };

const FOR_MODULE: Fields = {
  product_module_number: text("The module that session_id, action and node_secret are for."),
  session_id: text("Floating: the session to check out or in."),
  action: choice(["checkOut", "checkIn"], "Floating: take a seat or give it back. Needs session_id."),
  node_secret: text("NodeLocked: the device's secret.", { secret: true }),
};

export const DRY_RUN_ARGUMENTS: Pick<CodeTool, "tags" | "input" | "secretArguments"> = {
  ...about(LICENSEE, {
    ...numberField(LICENSEE),
    ...IN_PRODUCT,
    module_parameters: listOf(FOR_MODULE, "Input for the modules that need some."),
    ...RAW,
  }),
  secretArguments: ["module_parameters.node_secret"],
};

export const validationTools: CodeTool[] = [
  {
    name: "validate_licensee",
    description:
      "Runs a real validation, which can take a floating seat, bind a device or create the licensee. To only look, use netlicensing_explain_validation.",
    effect: "write",
    repeatable: true,
    ...about(LICENSEE, { ...numberField(LICENSEE), ...NEW_LICENSEE, ...FOR_MODULE, ...RAW }),
    request: (args) =>
      postForm(member(LICENSEE, args, "/validate"), { ...formOf(NEW_LICENSEE, args), ...indexed([args]) }),
    present: asList(VALIDATION),
  },
  {
    name: DRY_RUN,
    description: "Validates a licensee without changing anything.",
    internal: true,
    effect: "read",
    ...DRY_RUN_ARGUMENTS,
    request: (args) =>
      postForm(member(LICENSEE, args, "/validate"), {
        ...formOf(IN_PRODUCT, args),
        ...indexed(objectsOf(args.module_parameters)),
        dryRun: true,
      }),
    present: asList(VALIDATION),
  },
];

/**
 * The form for several modules. NetLicensing tells them apart by an index after each field's name:
 * `productModuleNumber0`, `sessionId0`, `productModuleNumber1`.
 */
function indexed(modules: JsonObject[]): JsonObject {
  const forms = modules.map((module) => formOf(FOR_MODULE, module)).filter((form) => Object.keys(form).length > 0);
  const entries = forms.flatMap((form, index) => {
    if (!form.productModuleNumber) {
      throw new InvalidArguments("session_id, action and node_secret need a product_module_number.");
    }
    if (form.action && !form.sessionId) throw new InvalidArguments("action needs a session_id.");
    return Object.entries(form).map(([name, value]) => [`${name}${index}`, value]);
  });
  return Object.fromEntries(entries);
}
