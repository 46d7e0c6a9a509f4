import type { ConnectorConfig } from "../../../src/core/config/types.ts";
import { body, description, integer, listOf, objectOf, string } from "./api.ts";

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const xml = (schema: object) => body(schema, "application/xml");

const schemas = {
  Order: objectOf({
    id: { ...integer, xml: { attribute: true } },
    note: { ...string, xml: { nodeType: "attribute", prefix: "n", namespace: "urn:notes" } },
    plan: { ...string, nullable: true },
    amount: { type: "number", xml: { name: "Amt" } },
    urgent: { type: "boolean" },
    pin: { ...string, format: "password", xml: { name: "p" } },
    tags: listOf({ ...string, xml: { name: "tag" } }),
    lines: { ...listOf(ref("Line")), xml: { wrapped: true, name: "Lines" } },
    price: objectOf({
      currency: { ...string, xml: { attribute: true } },
      value: { ...integer, xml: { "x-ms-text": true } },
    }),
    script: objectOf({ source: { ...string, xml: { nodeType: "cdata" } } }),
    address: objectOf({ city: string }, { xml: { nodeType: "none" } }),
    labels: { type: "object", additionalProperties: string },
  }),
  Line: objectOf({ sku: string, parts: listOf(ref("Line")) }, { xml: { name: "Line" } }),
  Book: objectOf(
    { title: string, owner: string, plan: string, days: integer },
    { xml: { name: "book", prefix: "b", namespace: "urn:books" } },
  ),
  Leaf: objectOf({ size: integer }, { required: ["size"] }),
  Twig: objectOf({ length: { ...integer, xml: { attribute: true } } }, { required: ["length"] }),
  Leaves: listOf(ref("Leaf")),
  Plan: objectOf({ plan: string, amount: { ...integer, xml: { name: "Amt" } }, urgent: { type: "boolean" } }),
};

/** An API whose bodies are XML. */
export const xmlApi = (url: string): Partial<ConnectorConfig> => ({
  openapi: description(
    url,
    {
      "add_order POST /orders": xml(ref("Order")),
      "add_book POST /books": xml(ref("Book")),
      "lend_book POST /loans": xml(ref("Book")),
      "add_leaves POST /leaves": xml(ref("Leaves")),
      "add_growth POST /growth": xml({ oneOf: [ref("Leaf"), ref("Twig")] }),
      "add_wrapped POST /wrapped": xml(objectOf({ Config: objectOf({ size: integer }) })),
      "add_plan POST /plans": xml(ref("Plan")),
      "edit_plan PATCH /plans": xml(ref("Plan")),
    },
    { components: { schemas } },
  ),
  operations: {
    "POST /loans": { force: { "body.owner": "us" }, hide: ["body.plan"], arguments: { title: "body.title" } },
  },
});
