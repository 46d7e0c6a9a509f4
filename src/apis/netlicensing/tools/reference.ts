import type { CodeTool } from "../../../index.ts";
import { RAW } from "../declare.ts";
import { asList } from "../envelope.ts";
import { inputOf } from "../fields.ts";

function referenceList(name: string, description: string, path: string, kind: string): CodeTool {
  return {
    name,
    description,
    effect: "read",
    tags: ["reference"],
    input: inputOf(RAW),
    request: () => ({ method: "GET", path }),
    present: asList(kind),
  };
}

export const referenceTools: CodeTool[] = [
  referenceList(
    "list_licensing_models",
    "Lists the models a module can use.",
    "/utility/licensingModels",
    "LicensingModel",
  ),
  referenceList("list_license_types", "Lists the types a template can have.", "/utility/licenseTypes", "LicenseType"),
  referenceList("list_countries", "Lists countries, with their VAT rates.", "/utility/countries", "Country"),
];
