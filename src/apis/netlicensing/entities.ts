import type { JsonObject } from "../../index.ts";

/** A kind of record that NetLicensing stores. */
export interface Entity {
  /** The `type` of its items in a reply. */
  kind: string;
  /** Its name as tool names spell it: `get_<noun>`, `list_<noun>s`. */
  noun: string;
  path: string;
  /** The argument that holds its number. */
  argument: string;
  /** Its section of the vendor's console. */
  page: string;
  /** Whether its number is itself a credential. */
  secretNumber?: boolean;
}

function entity(kind: string, noun: string, argument: string, page: string): Entity {
  return { kind, noun, argument, page, path: `/${kind.toLowerCase()}` };
}

export const PRODUCT = entity("Product", "product", "product_number", "products");
export const MODULE = entity("ProductModule", "product_module", "module_number", "modules");
export const TEMPLATE = entity("LicenseTemplate", "license_template", "template_number", "license-templates");
export const LICENSEE = entity("Licensee", "licensee", "licensee_number", "licensees");
export const LICENSE = entity("License", "license", "license_number", "licenses");
export const BUNDLE = entity("Bundle", "bundle", "bundle_number", "bundles");
export const TRANSACTION = entity("Transaction", "transaction", "transaction_number", "transactions");
export const PAYMENT_METHOD = entity("PaymentMethod", "payment_method", "payment_method_number", "payment-methods");
export const TOKEN: Entity = { ...entity("Token", "token", "token_number", "tokens"), secretNumber: true };

/** The `type` of a validation's verdicts, which are not stored. */
export const VALIDATION = "ProductModuleValidation";

const ENTITIES = [PRODUCT, MODULE, TEMPLATE, LICENSEE, LICENSE, BUNDLE, TRANSACTION, PAYMENT_METHOD, TOKEN];

export function entityOfKind(kind: unknown): Entity | undefined {
  return ENTITIES.find((candidate) => candidate.kind === kind);
}

export function labelOf({ noun }: Entity): string {
  return noun.replaceAll("_", " ");
}

/** The call that reads one entity. */
export function readingOf({ noun, argument }: Entity, number: unknown): { tool: string; arguments: JsonObject } {
  return { tool: `get_${noun}`, arguments: { [argument]: String(number) } };
}
