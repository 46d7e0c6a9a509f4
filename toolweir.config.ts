import { demo } from "./src/apis/demo/index.ts";
import { defineConfig } from "./src/index.ts";

export default defineConfig({
  strategy: "./STRATEGY.md",
  scripts: true,
  connectors: [demo()],
});
