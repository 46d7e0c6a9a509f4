#!/usr/bin/env node
import { spawn } from "node:child_process";
import { isModern, modernNode } from "./modern-node.js";

if (isModern()) {
  await import("../dist/cli/main.js");
} else {
  const child = spawn(modernNode(), process.argv.slice(1), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code) => process.exit(code ?? 1));
}
