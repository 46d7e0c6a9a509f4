import { test } from "vitest";
import { expectToolsKept } from "../../released/surface.ts";
import { useDevHelm } from "./server.ts";

const api = useDevHelm();

test("DevHelm keeps its released tools and their arguments", async () => {
  const tools = (await api.client.tools()).filter(({ name }) => !name.startsWith("toolweir_"));
  expectToolsKept("devhelm", tools);
});
