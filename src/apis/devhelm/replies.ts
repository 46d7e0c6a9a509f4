import { isObject, type Json, type Problem, type UpstreamReply } from "../../index.ts";

/** The tools that send a test message. DevHelm answers 200 to them even when the message did not arrive. */
const DELIVERY_TESTS = ["test_alert_channel", "test_webhook"];

/**
 * Takes the value out of DevHelm's `{ data }` envelope, which a few replies lack. An empty reply becomes `{ success:
 * true }`, so that the model does not read a 204 as null.
 */
export function unwrap(reply: Json): Json {
  if (reply === null) return { success: true };
  return isObject(reply) && reply.data !== undefined ? reply.data : reply;
}

/** Numbered pages say `hasNext` and cursor pages say `hasMore`. The model sees `hasNext` on both. */
export function onePage(reply: Json): Json {
  if (!isObject(reply)) return reply;
  const { hasMore, ...page } = reply;
  return hasMore === undefined ? page : { ...page, hasNext: hasMore };
}

export function failure({ tool, status, data }: UpstreamReply): Problem | undefined {
  const body = isObject(data) ? data : {};
  if (status >= 400) {
    return {
      message: text(body.message) || text(body.error) || `HTTP ${status}`,
      // API_ERROR is DevHelm's word for "no particular code".
      code: body.code === "API_ERROR" ? "" : text(body.code),
      detail: text(body.detail),
    };
  }
  if (DELIVERY_TESTS.includes(tool) && isObject(body.data) && body.data.success === false) {
    const { message, statusCode } = body.data;
    return {
      message: text(message) || "The test message was not delivered",
      code: "DELIVERY_FAILED",
      detail: typeof statusCode === "number" ? `The receiver answered ${statusCode}` : "",
    };
  }
  return undefined;
}

function text(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}
