import { expect, onTestFinished, test } from "vitest";
import { scratchFolders, startDev } from "../../cli/run.ts";
import { ROOT } from "../../support/worker.ts";
import { blocksOf, follow } from "./page.ts";

test("the README's story runs as written, and prints what it shows", { timeout: 180_000 }, async () => {
  const { folder, remove } = scratchFolders();
  const server = await startDev(["--state", folder()], { cwd: ROOT });
  onTestFinished(() => server.stop().then(remove));

  const printed = await follow(blocksOf("README.md", "An agent is capped"), { url: server.url });

  // The page leaves out the rollback's middle lines.
  expect(printed.match(/"status":"undone"/g)).toHaveLength(7);
});
