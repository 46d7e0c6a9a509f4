import type { Prompt } from "../../index.ts";

const PRODUCT = { name: "product_number", description: "The product to audit.", required: true };
const LICENSEE = { name: "licensee_number", description: "The customer to audit.", required: true };

const EVERY_LICENSEE = "List the product's licensees with netlicensing_list_licensees, following every page.";
const HEALTH = "call netlicensing_get_customer_health with refresh_warning_level true";
const OFFER_LINKS = "Ask whether I want renewal links, and call netlicensing_create_shop_token only if I say yes.";

function audit(goal: string, steps: string[], report: string[]): string {
  return [
    goal,
    "Use dry runs only: netlicensing_validate_licensee can take a seat or bind a device. Change nothing until I have read the report and agreed.",
    `Steps:\n${steps.map((step, index) => `${index + 1}. ${step}`).join("\n")}`,
    `Report:\n${[...report, "Anything you could not check"].map((part) => `- ${part}`).join("\n")}`,
  ].join("\n\n");
}

export const prompts: Prompt[] = [
  {
    name: "audit_full",
    description: "Audit the compliance of every customer of a product.",
    arguments: [PRODUCT],
    text: ({ product_number }) =>
      audit(
        `Audit license compliance for product ${product_number}.`,
        [
          "Read it with netlicensing_get_product, and its modules with netlicensing_list_product_modules.",
          EVERY_LICENSEE,
          `For each, ${HEALTH}.`,
        ],
        [
          "Compliant customers",
          "Failing customers, with the module and the reason",
          "Customers at risk: 30 days or fewer to expiry, or under 10% of quota left",
          "Totals",
          "Actions, most urgent first",
        ],
      ),
  },
  {
    name: "audit_customer",
    description: "Audit one customer's licenses in depth.",
    arguments: [LICENSEE],
    text: ({ licensee_number }) =>
      audit(
        `Audit the licenses of customer ${licensee_number}.`,
        [
          `First ${HEALTH}.`,
          "List the licenses with netlicensing_list_licenses, following every page.",
          "If a module fails, find out why with netlicensing_explain_validation.",
          `If anything is expired or invalid: ${OFFER_LINKS}`,
        ],
        [
          "A verdict: compliant, at risk or non-compliant",
          "A table of modules, and one of licenses",
          "The issues found",
          "Actions, most urgent first",
        ],
      ),
  },
  {
    name: "audit_expiry",
    description: "Find a product's expired and expiring licenses.",
    arguments: [PRODUCT, { name: "days_threshold", description: "How many days ahead to look. 30 by default." }],
    text: ({ product_number, days_threshold }) =>
      audit(
        `Find the licenses of product ${product_number} that have expired, or will within ${days_threshold || 30} days.`,
        [EVERY_LICENSEE, "For each, call netlicensing_explain_validation and read expires_in_days.", OFFER_LINKS],
        [
          "A table of the expired, and one of the expiring, soonest first",
          "How many customers are healthy",
          "Renewal links, if I asked for them",
          "Totals",
        ],
      ),
  },
  {
    name: "audit_cleanup",
    description: "Find a product's inactive licenses and lapsed customers.",
    arguments: [PRODUCT],
    text: ({ product_number }) =>
      audit(
        `Find what could be cleaned up in product ${product_number}.`,
        [
          EVERY_LICENSEE,
          `For each, ${HEALTH}.`,
          "Note inactive licenses, and customers whose modules are all invalid.",
        ],
        [
          "Customers who are fully inactive",
          "Customers with both active and inactive licenses",
          "Customers whose time or quota is used up",
          "For each, whether to deactivate, delete or renew. Prefer deactivating, which can be undone",
        ],
      ),
  },
  {
    name: "audit_anomaly",
    description: "Look for unusual usage and inconsistent licenses in a product.",
    arguments: [PRODUCT],
    text: ({ product_number }) =>
      audit(
        `Look for anomalies in the licenses of product ${product_number}.`,
        [
          "Read its modules with netlicensing_list_product_modules, and their templates with netlicensing_list_license_templates.",
          EVERY_LICENSEE,
          `For each, ${HEALTH}, and list its licenses with netlicensing_list_licenses.`,
        ],
        [
          "Usage findings: outliers and full floating seats",
          "Configuration findings: licenses from retired templates, and duplicates",
          "Consistency findings: active licenses that fail validation, and active customers with none",
          "A severity for each finding, the most severe first",
        ],
      ),
  },
];
