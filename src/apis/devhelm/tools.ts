import { type CodeTool, InvalidArguments } from "../../index.ts";
import { RETURNS_API_KEY } from "./operations/credentials.ts";
import { onePage } from "./replies.ts";
import { objects } from "./undo/settings.ts";

export const listServiceIncidents: CodeTool = {
  name: "list_service_incidents",
  description: "List one page of a third-party service's incidents, or of every service's when `slug` is left out.",
  effect: "read",
  tags: ["Status Data"],
  input: {
    type: "object",
    properties: {
      slug: { type: "string", description: "The service's slug or id" },
      status: { type: "string", enum: ["active", "resolved"] },
      from_: { type: "string", format: "date", description: "The earliest start date" },
      category: { type: "string", description: "Only services in this category. Not with `slug`" },
      page: { type: "integer", minimum: 0 },
      size: { type: "integer", minimum: 1 },
    },
  },
  defaults: { page: 0, size: 20 },
  request({ slug, status, from_, category, page, size }) {
    const query = { status, from: from_, category, page, size };
    if (slug === undefined) return { method: "GET", path: "/api/v1/services/incidents", query };
    if (category !== undefined) throw new InvalidArguments("Give slug or category, not both.");
    return { method: "GET", path: "/api/v1/services/{slug}/incidents", params: { slug }, query };
  },
  present: onePage,
};

const API_KEY_ID = { type: "object", properties: { key_id: { type: "integer" } }, required: ["key_id"] };

export const fetchApiKey: CodeTool = {
  name: "fetch_api_key",
  description: "Ask for one API key by its own route.",
  internal: true,
  effect: "read",
  input: API_KEY_ID,
  ...RETURNS_API_KEY,
  request: (params) => ({ method: "GET", path: "/api/v1/api-keys/{key_id}", params }),
};

/**
 * Reads one API key. It tries the route that DevHelm's own client uses, which the description lacks, and falls back to
 * finding the same record in the list of keys.
 */
export const getApiKey: CodeTool = {
  name: "get_api_key",
  description: "Get an API key's name, expiry and last use, with the key itself masked.",
  effect: "read",
  tags: ["API Keys"],
  input: API_KEY_ID,
  async run({ key_id }, { call }) {
    try {
      return await call(fetchApiKey.name, { key_id });
    } catch (failure) {
      const listed = objects(await call("list_api_keys")).find(({ id }) => id === key_id);
      if (!listed) throw failure;
      return listed;
    }
  },
};
