const reply = (properties: object) => ({
  200: { description: "OK", content: { "application/json": { schema: { type: "object", properties } } } },
});
const id = { name: "id", in: "path", required: true, schema: { type: "integer" } };
const text = { type: "string" };

/** A small description for the command line's tests. `more` adds paths. */
export const notesApi = (url = "http://127.0.0.1:9", more: object = {}) => ({
  openapi: "3.1.0",
  info: { title: "Notes", version: "1" },
  servers: [{ url }],
  paths: {
    "/me": { get: { operationId: "getMe", responses: reply({ id: text, signing_key: text, next_page_token: text }) } },
    "/notes": {
      post: {
        operationId: "createNote",
        requestBody: { content: { "application/json": { schema: { type: "object", properties: { text } } } } },
        responses: reply({ text }),
      },
    },
    "/notes/{id}": {
      get: { operationId: "getNote", parameters: [id], responses: reply({ text }) },
      delete: { operationId: "deleteNote", parameters: [id], responses: reply({}) },
    },
    ...more,
  },
});

const verdict = { type: "object", properties: { status: { enum: ["ACCEPT", "REJECT", "ABORT"] } } };

/** A route that moves money and takes an idempotency key, and one whose 200 can be a refusal. */
export const PAYING = {
  "/payouts": { post: { parameters: [{ name: "Idempotency-Key", in: "header" }], responses: {} } },
  "/flows/set_state": { post: { responses: { 200: { content: { "application/json": { schema: verdict } } } } } },
};

/** Lets a note be edited, and so gives a write that can be undone. */
export const EDITING = {
  "/notes/{id}": {
    ...notesApi().paths["/notes/{id}"],
    patch: { ...notesApi().paths["/notes"].post, operationId: "updateNote", parameters: [id] },
  },
};
