import { expect, test } from "vitest";
import { id, useDevHelm } from "./server.ts";

const api = useDevHelm();

test("a misspelt field is refused, and not sent for DevHelm to ignore", async () => {
  const { text } = await api.client.call("update_monitor", { monitor_id: id(1), body: { frequency_seconds: 60 } });
  expect(text).toMatch(/^ValidationError: body.frequency_seconds .*frequencySeconds/);
  expect(api.seen).toEqual([]);
});
