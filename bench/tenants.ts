// How the operator's list of tenants slows as the deployment grows: node bench/tenants.ts

import { tenantLabel } from "../src/state/tenant-id.ts";
import { visitor } from "../test/edge/console/visitor.ts";
import { shopConfig } from "../test/support/shop.ts";
import { ADMIN_TOKEN, startWorker } from "../test/support/worker.ts";
import { median } from "./statistics.ts";

const SIZES = [100, 10_000];
const ROUNDS = 40;

async function deploymentOf(size: number) {
  const worker = await startWorker({ config: shopConfig("http://127.0.0.1:9") });
  const init = { method: "POST", headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
  for (let n = 0; n < size; n++) await (await fetch(`${worker.url}/admin/v1/tenants/t${n}x/keys`, init)).text();
  // A new process has no object in memory, as few of a large deployment's are at any time.
  await worker.restart();
  const operator = visitor(worker);
  await operator.submit(await operator.open("/admin"), { token: ADMIN_TOKEN });
  return { worker, operator };
}

const deployments = [];
for (const size of SIZES) deployments.push(await deploymentOf(size));
const pages = { list: "", "search by name": "t42x", "search by hash": await tenantLabel("named:t42x") };
for (const [name, q] of Object.entries(pages)) {
  const times = deployments.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { operator }] of deployments.entries()) {
      const began = performance.now();
      const { text } = await operator.open(`/admin?q=${q}`);
      times[index]!.push(performance.now() - began);
      if (!text.includes("named:t")) throw new Error(`The page lists no tenant: ${text}`);
    }
  }
  const [small, large] = times.map(median) as [number, number];
  console.log(
    `${name}: ${small.toFixed(1)} ms, and ${large.toFixed(1)} ms with ${SIZES[1]}: ${(large / small).toFixed(2)}×`,
  );
}
await Promise.all(deployments.map(({ worker }) => worker.close()));
