// Installing a new project and its dry run are slow, so ../package.test.ts covers them and this test leaves them out.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLI, freePort, scratchFolders, start, startDev } from "../../cli/run.ts";
import { ROOT } from "../../support/worker.ts";
import { blocksOf, follow } from "./page.ts";

const step = (number: number) => blocksOf("docs/tutorial.md", `${number}. `);
const CONNECTORS = /^ {2}connectors: \[[\s\S]*/m;

test("the tutorial runs as written, and prints what it shows", { timeout: 180_000 }, async () => {
  const { folder, remove } = scratchFolders();
  onTestFinished(remove);
  const project = join(folder(), "shop");
  const inProject = { cwd: project, env: { npm_config_offline: "true", npm_config_update_notifier: "false" } };
  const write = (name: string, text: string, mode?: number) => writeFileSync(join(project, name), text, { mode });

  const [init] = step(1)[0]!.text.split("\n");
  await follow([{ language: "sh", text: `${init!.replace("../shop", project)}\n` }], { ...inProject, cwd: ROOT });
  mkdirSync(join(project, "node_modules/.bin"), { recursive: true });
  write("node_modules/.bin/toolweir", `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`, 0o755);
  await follow(step(2), inProject);

  const config = readFileSync(join(project, "toolweir.config.ts"), "utf8");
  write("toolweir.config.ts", config.replace(CONNECTORS, CONNECTORS.exec(step(3)[0]!.text)![0]));
  await follow(step(3), inProject);
  write("STRATEGY.md", step(4)[0]!.text);
  write("STRATEGY.test.yaml", step(5)[0]!.text);
  await follow(step(5), inProject);

  const port = await freePort();
  const upstream = `http://127.0.0.1:${port}`;
  const shop = start(process.execPath, [join(ROOT, "docs/examples/shop.mjs")], { env: { PORT: String(port) } });
  onTestFinished(async () => void (await shop.stop()));
  const server = await startDev(["--upstream", upstream], inProject);
  onTestFinished(async () => void (await server.stop()));
  const order = () => fetch(`${upstream}/orders/o_1`, { headers: { authorization: "Bearer shop-test-key" } });
  await vi.waitFor(order, { timeout: 10_000 });
  await follow(step(6).slice(1), { url: server.url });

  expect(await (await order()).json()).toMatchObject({ refunded: 40 });
});
