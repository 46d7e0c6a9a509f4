import type { Operation } from "../../../index.ts";
import { list, type Operations } from "./kinds.ts";

const API_KEY = { key_id: "id" };

/** Masks `key` in an API key's record. The rule is not connector-wide, because a secret's `key` is only its name. */
export const RETURNS_API_KEY = { redact: ["data.key"] };

/** Removes a secret's `valueHash` from replies, because the hash of a short secret can be reversed by guessing. */
const RETURNS_SECRET: Operation = { redact: [{ path: "data.valueHash", remove: true }] };
const TAKES_SECRET: Operation = { ...RETURNS_SECRET, secretArguments: ["body.value"] };

export const credentials: Operations = {
  "GET /api/v1/secrets": list({
    name: "list_secrets",
    description: "List the names of stored secrets and the monitors that use them. Values are never shown.",
    ...RETURNS_SECRET,
  }),
  "POST /api/v1/secrets": {
    name: "create_secret",
    description: "Store a secret for monitors to authenticate with. `key` is its name.",
    ...TAKES_SECRET,
  },
  "PUT /api/v1/secrets/{key}": {
    name: "update_secret",
    description: "Overwrite a secret's value. The old value cannot be read or restored.",
    ...TAKES_SECRET,
    undo: false,
  },
  "DELETE /api/v1/secrets/{key}": {
    name: "delete_secret",
    description: "Delete a secret. list_secrets shows which monitors still use it.",
  },

  "GET /api/v1/api-keys": list({
    name: "list_api_keys",
    description: "List API keys, with the keys themselves masked.",
    ...RETURNS_API_KEY,
  }),
  "POST /api/v1/api-keys": {
    name: "create_api_key",
    description: "Create an API key. The key is shown only in this result.",
    ...RETURNS_API_KEY,
    showOnce: ["data.key"],
  },
  "POST /api/v1/api-keys/{id}/revoke": {
    name: "revoke_api_key",
    description: "Stop an API key from working, and keep its record.",
    arguments: API_KEY,
    ...RETURNS_API_KEY,
    effect: "destructive",
  },
  "DELETE /api/v1/api-keys/{id}": {
    name: "delete_api_key",
    description: "Delete an API key and its record.",
    arguments: API_KEY,
  },
};
