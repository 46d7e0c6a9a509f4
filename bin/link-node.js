// Run at install time. When Node is too old, a newer one is linked where npm scripts and npx look first.
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { isModern, modernNode } from "./modern-node.js";

if (!isModern()) {
  const node = modernNode();
  mkdirSync("node_modules/.bin", { recursive: true });
  rmSync("node_modules/.bin/node", { force: true });
  symlinkSync(node, "node_modules/.bin/node");
}
