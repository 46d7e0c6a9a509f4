import type { ConnectorConfig } from "../../index.ts";
import { CONSOLE_VARIABLE } from "./envelope.ts";
import { instructions } from "./instructions.ts";
import { prompts } from "./prompts.ts";
import { failure } from "./reply.ts";
import { bundleTools } from "./tools/bundles.ts";
import { licenseeTools } from "./tools/licensees.ts";
import { licenseTools } from "./tools/licenses.ts";
import { moduleTools } from "./tools/modules.ts";
import { paymentTools } from "./tools/payments.ts";
import { productTools } from "./tools/products.ts";
import { referenceTools } from "./tools/reference.ts";
import { templateTools } from "./tools/templates.ts";
import { tokenTools } from "./tools/tokens.ts";
import { validationTools } from "./tools/validation.ts";
import { explainValidation } from "./workflows/explain.ts";
import { customerHealth } from "./workflows/health.ts";

const DEMO_NOTICE = "demo_mode: true. No key was given, so this is NetLicensing's shared demo account.";

/**
 * Labs64 NetLicensing, with the tool and argument names of the vendor's own MCP server.
 * Each override replaces the setting of that name, except `redact`, which adds to ours.
 *
 * There is no `verify`: a key with a low role gets 403 from most routes, and would be locked out.
 *
 * @example
 * ```ts
 * import { defineConfig } from "toolweir";
 * import { netlicensing } from "toolweir/netlicensing";
 *
 * export default defineConfig({ connectors: [netlicensing({ confirm: { by: "owner" } })] });
 * ```
 */
export function netlicensing(overrides: Partial<ConnectorConfig> = {}): ConnectorConfig {
  return {
    id: "netlicensing",
    prefix: "netlicensing_",
    surface: "direct",
    baseUrl: "https://go.netlicensing.io/core/v2/rest",
    baseUrlEnv: "NETLICENSING_BASE_URL",
    headers: { Accept: "application/json" },
    auth: { basic: { user: "apiKey", password: "{key}" } },
    keyHeader: "X-NetLicensing-API-Key",
    keyEnv: "NETLICENSING_API_KEY",
    anonymous: { key: "demo", auth: { basic: { user: "demo", password: "{key}" } }, ifEnv: "NETLICENSING_ALLOW_DEMO" },
    notice: ({ anonymous }) => (anonymous ? DEMO_NOTICE : undefined),
    confirmAlias: "confirm_token",
    variables: [CONSOLE_VARIABLE],
    failure,
    instructions,
    prompts,
    tools: [
      ...productTools,
      ...bundleTools,
      ...moduleTools,
      ...templateTools,
      ...licenseeTools,
      ...validationTools,
      ...licenseTools,
      ...tokenTools,
      ...paymentTools,
      ...referenceTools,
      customerHealth,
      explainValidation,
    ],
    ...overrides,
    redact: [{ name: "logo", remove: true }, ...(overrides.redact ?? [])],
  };
}

export default netlicensing;
