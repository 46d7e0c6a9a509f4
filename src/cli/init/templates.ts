import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Files } from "../files.ts";
import { manifest, PACKAGE_ROOT } from "../package.ts";
import { wranglerToml } from "../wrangler-toml.ts";

export const STARTER_STRATEGY = `# Strategy

## Goals

Say here, in plain words, what an agent should try to achieve with this API.

## Guardrails

- max_writes_per_hour: 200

<!-- Every rule is described in node_modules/toolweir/docs/strategy.md. -->
`;

const checks = (flag: string): string => `name: Checks

on:
  pull_request:
  workflow_call:
    secrets:
      TOOLWEIR_KEY:
        required: false

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci
      - run: npm run check
      - run: npm run toolweir -- diff${flag}
        env:
          # A remote server is compared only if it accepts this key.
          TOOLWEIR_KEY: \${{ secrets.TOOLWEIR_KEY }}
      - run: npm test
      - run: npm run deploy -- --dry-run
      - run: npm audit --audit-level=high
`;

const WORKER = `import { createWorker } from "toolweir/worker";
import catalog from "../.toolweir/catalog.js";
import config from "../toolweir.config.ts";

export { Directory, Session, Tenant } from "toolweir/worker";
export default createWorker(config, catalog);
`;

const DEPLOY = ".github/workflows/deploy.yml";

interface Scaffold {
  name: string;
  /** Where to install toolweir from. */
  spec: string;
  oauth?: boolean;
  fetchReferences?: boolean;
  /** The paths that the catalog is built from. */
  inputs: string[];
}

/** The files of a new project that do not depend on its API. */
export function scaffold({ name, spec, oauth, fetchReferences, inputs }: Scaffold): Files {
  const flag = fetchReferences ? " --fetch-references" : "";
  const packageJson = {
    name,
    private: true,
    type: "module",
    scripts: {
      postinstall: "node node_modules/toolweir/bin/link-node.js",
      start: `toolweir dev${flag}`,
      check: `toolweir check${flag}`,
      test: `toolweir test${flag}`,
      build: `toolweir build${flag}`,
      deploy: "toolweir deploy",
      toolweir: "toolweir",
    },
    allowScripts: { "core-js-pure": false, esbuild: true, workerd: true },
    dependencies: { toolweir: spec },
    devDependencies: { wrangler: manifest.dependencies.wrangler },
  };
  const watch = [...new Set(["src", ...inputs.map((path) => path.replace(/\/.*/, ""))])];
  return {
    "package.json": `${JSON.stringify(packageJson, null, 2)}\n`,
    "wrangler.toml": wranglerToml({
      name,
      main: "src/worker.ts",
      oauth,
      build: { command: "npm run -s build", watch },
    }),
    "src/worker.ts": WORKER,
    ".gitignore": "node_modules/\n.toolweir/\n.wrangler/\n.dev.vars\n.env\n",
    ".github/workflows/checks.yml": checks(flag),
    // Any key opens the demo, so a new project must not inherit the line by which our own deployment allows it.
    [DEPLOY]: readFileSync(join(PACKAGE_ROOT, DEPLOY), "utf8").replace(/^ *TOOLWEIR_ALLOW_DEMO:.*\r?\n/gm, ""),
  };
}
