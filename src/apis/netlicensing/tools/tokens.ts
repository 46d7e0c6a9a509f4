import type { CodeTool } from "../../../index.ts";
import { about, getTool, listTool, numberField, postForm, RAW } from "../declare.ts";
import { LICENSEE, TOKEN } from "../entities.ts";
import { asNewToken } from "../envelope.ts";
import { choice, type Fields, formOf, text } from "../fields.ts";
import { deleteTools } from "../previews.ts";
import { objectOf } from "../reply.ts";
import { toText } from "../text.ts";

const SHOP: Fields = {
  ...numberField(LICENSEE),
  license_template_number: text("Offer only this template."),
  success_url: text("Where to go after a purchase.", { wire: "successURL" }),
  cancel_url: text("Where to go after cancelling.", { wire: "cancelURL" }),
  success_url_title: text("The text of the link to success_url.", { wire: "successURLTitle" }),
  cancel_url_title: text("The text of the link to cancel_url.", { wire: "cancelURLTitle" }),
};

const LESSER_ROLES = ["ROLE_APIKEY_LICENSEE", "ROLE_APIKEY_ANALYTICS"];
const MANAGING_ROLES = ["ROLE_APIKEY_OPERATION", "ROLE_APIKEY_MAINTENANCE", "ROLE_APIKEY_ADMIN"];

const API_KEY: Fields = {
  api_key_role: choice([...LESSER_ROLES, ...MANAGING_ROLES], "What the key may do, least first.", {
    default: "ROLE_APIKEY_LICENSEE",
  }),
  licensee_number: text("The licensee that the key is for."),
};

export const tokenTools: CodeTool[] = [
  listTool(TOKEN, "Lists API keys and shop tokens, masked. Each has a `handle` that stands for its number."),
  getTool(TOKEN, "Reads one API key or shop token, masked."),
  {
    name: "create_shop_token",
    description: "Creates a link to the shop for one licensee. The link is a credential, and is shown only once.",
    effect: "write",
    ...about(TOKEN, { ...SHOP, product_number: text("Not sent: the licensee decides the product."), ...RAW }),
    showOnce: true,
    request: (args) => postForm({ path: TOKEN.path }, { tokenType: "SHOP", ...formOf(SHOP, args) }),
    present: asNewToken,
  },
  {
    name: "create_api_token",
    description: "Creates an API key, which is shown only once. A role above ANALYTICS needs confirmation.",
    effect: "write",
    ...about(TOKEN, { ...API_KEY, ...RAW }),
    showOnce: true,
    confirm: { only: ({ body }) => !LESSER_ROLES.includes(toText(objectOf(body).apiKeyRole)) },
    request: (args) => postForm({ path: TOKEN.path }, { tokenType: "APIKEY", ...formOf(API_KEY, args) }),
    present: asNewToken,
  },
  ...deleteTools(TOKEN, "Revokes an API key or shop token.", ({ tokenType, apiKeyRole }) => ({
    affected: { token_type: tokenType, role: apiKeyRole ?? null },
    samples: {},
  })),
];
