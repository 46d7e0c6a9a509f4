import type { Answer } from "../../support/upstream.ts";
import { description, serve } from "./api.ts";

export const RESULT_BYTES = 2000;

/** An API with one read and one write, which answer whatever a test tells them to. */
export function serveReplies() {
  const schema = { type: "object", required: ["id"], properties: { id: { type: "integer" } } };
  const responses = { 200: { description: "Done", content: { "application/json": { schema } } } };
  const operations = { "read_thing GET /thing": { responses }, "add_thing POST /thing": { responses } };
  const api = serve(
    (url) => [{ openapi: description(url, operations), operations: { "POST /thing": { repeatable: true } } }],
    { resultBytes: RESULT_BYTES },
  );
  const answered = (answer: Answer, args: object = {}, tool = "read_thing") => {
    api.upstream.answer(() => answer);
    return api.call(tool, args);
  };
  return { api, answered };
}

export const typed = (type: string | null, body: string | Uint8Array, status = 200): Answer => ({
  status,
  headers: type === null ? {} : { "content-type": type },
  body,
});
