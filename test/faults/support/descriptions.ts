const text = { type: "string" };
const content = (schema: object, type = "application/json") => ({ content: { [type]: { schema } } });

function schemas(at: string) {
  const ref = (name: string) => ({ $ref: `${at}/${name}` });
  return {
    Tree: {
      type: "object",
      required: ["name"],
      properties: {
        name: {
          type: "string",
          pattern: "^[a-z]+$",
          minLength: 1,
          maxLength: 9,
          description: "Its name",
          default: "a",
        },
        height: { type: "number", minimum: 0, exclusiveMinimum: true, multipleOf: 0.5, nullable: true },
        id: { type: "integer", format: "int64", readOnly: true },
        pin: { type: "string", format: "password", writeOnly: true },
        kind: { enum: ["oak", "elm"] },
        children: { type: "array", items: ref("Tree"), uniqueItems: true, maxItems: 3 },
        graft: { oneOf: [ref("Graft"), text], discriminator: { propertyName: "kind", mapping: { a: `${at}/Graft` } } },
      },
      additionalProperties: false,
    },
    Graft: { allOf: [ref("Tree"), { properties: { on: { anyOf: [text, { const: 1 }], not: { type: "null" } } } }] },
  };
}

const tree = { $ref: "#/components/schemas/Tree" };
const responses = {
  200: { description: "A tree", ...content(tree) },
  default: { $ref: "#/components/responses/Error" },
};
const upload = {
  type: "object",
  properties: { file: { type: "string", format: "binary" }, tags: { type: "array", items: text } },
};

const openapi = {
  openapi: "3.0.3",
  info: { title: "Forest", version: "1", description: "Trees" },
  servers: [{ url: "https://{region}.forest.invalid/v1", variables: { region: { default: "eu", enum: ["eu"] } } }],
  security: [{ key: [] }],
  tags: [{ name: "trees", description: "Trees" }],
  paths: {
    "/trees": {
      get: {
        operationId: "listTrees",
        summary: "List trees",
        tags: ["trees"],
        parameters: [
          { name: "filter", in: "query", style: "deepObject", explode: true, schema: { type: "object" } },
          { name: "ids", in: "query", style: "pipeDelimited", schema: { type: "array", items: text } },
          { name: "where", in: "query", ...content({ type: "object" }) },
          { name: "X-Trace", in: "header", schema: text },
          { name: "seen", in: "cookie", schema: text, deprecated: true },
        ],
        responses,
      },
      post: { operationId: "plant", requestBody: { $ref: "#/components/requestBodies/Tree" }, responses },
    },
    "/trees/{id}": {
      parameters: [{ $ref: "#/components/parameters/Id" }],
      get: { responses },
      patch: { requestBody: content(tree, "application/x-www-form-urlencoded"), responses, security: [{ basic: [] }] },
      put: {
        requestBody: {
          content: { "multipart/form-data": { schema: upload, encoding: { file: { contentType: "image/png" } } } },
        },
      },
      delete: { description: "Fell it", servers: [{ url: "/v2" }], responses },
    },
  },
  components: {
    schemas: schemas("#/components/schemas"),
    parameters: { Id: { name: "id", in: "path", required: true, schema: text } },
    requestBodies: { Tree: { required: true, ...content(tree) } },
    responses: { Error: { description: "No" } },
    securitySchemes: { key: { type: "apiKey", in: "header", name: "X-Key" }, basic: { type: "http", scheme: "basic" } },
  },
};

const swagger = {
  swagger: "2.0",
  info: { title: "Forest", version: "1" },
  host: "forest.invalid",
  basePath: "/v1",
  schemes: ["https"],
  consumes: ["application/json"],
  produces: ["application/json"],
  securityDefinitions: { key: { type: "apiKey", in: "query", name: "key" } },
  parameters: { Id: { name: "id", in: "path", required: true, type: "string" } },
  paths: {
    "/trees/{id}": {
      parameters: [{ $ref: "#/parameters/Id" }],
      get: {
        parameters: [{ name: "ids", in: "query", type: "array", items: text, collectionFormat: "tsv" }],
        responses: { 200: { description: "A tree", schema: { $ref: "#/definitions/Tree" } } },
      },
      put: {
        operationId: "replant",
        parameters: [{ name: "tree", in: "body", schema: { $ref: "#/definitions/Tree" } }],
      },
      post: { consumes: ["multipart/form-data"], parameters: [{ name: "file", in: "formData", type: "file" }] },
    },
  },
  definitions: schemas("#/definitions"),
};

/** Small, and between them using most of what a description can say. */
export const DESCRIPTIONS = [openapi, { ...openapi, openapi: "3.1.0" }, swagger];

export const KEYWORDS = [
  ...[
    "$ref",
    "$defs",
    "$id",
    "type",
    "properties",
    "items",
    "prefixItems",
    "required",
    "enum",
    "const",
    "default",
    "pattern",
  ],
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "patternProperties", "additionalProperties", "dependentRequired"],
  ...[
    "string",
    "object",
    "array",
    "integer",
    "schema",
    "content",
    "parameters",
    "in",
    "name",
    "path",
    "query",
    "body",
    "get",
  ],
  ...[
    "#/components/schemas/Tree",
    "#/components/schemas/Graft",
    "#/components/parameters/Id",
    "#/definitions/Tree",
    "#/paths",
  ],
];
