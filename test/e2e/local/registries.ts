import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";

export interface Published {
  manifest: { name: string; version: string; [key: string]: unknown };
  files: Record<string, string>;
}

/** An npm registry and an MCP registry on one loopback port. `scratch` gives a new folder for each tarball. */
export async function startRegistries(packages: Published[], entries: any[], scratch: () => string) {
  const tarballs = packages.map(({ manifest, files }) => {
    const dir = scratch();
    for (const [name, text] of Object.entries({ ...files, "package.json": JSON.stringify(manifest) })) {
      mkdirSync(dirname(join(dir, "package", name)), { recursive: true });
      writeFileSync(join(dir, "package", name), text);
    }
    return execFileSync("tar", ["-czf", "-", "-C", dir, "package"]);
  });
  /** What npm has asked for. */
  const asked: string[] = [];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(new URL(request.url!, url).pathname);
    const json = (body: unknown) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
    const rows = entries.map((entry) => ({ server: entry }));
    if (path === "/v0.1/servers") return json({ servers: rows });
    if (path.startsWith("/v0.1/"))
      return json(rows.find((row) => path === `/v0.1/servers/${row.server.name}/versions/latest`));
    asked.push(path);
    if (path.endsWith(".tgz")) return response.end(tarballs[Number.parseInt(path.slice(1), 10)]);
    const versions = packages.flatMap(({ manifest }, index) => {
      const integrity = `sha512-${createHash("sha512").update(tarballs[index]!).digest("base64")}`;
      const dist = { tarball: `${url}/${index}.tgz`, integrity };
      return path === `/${manifest.name}` ? [[manifest.version, { ...manifest, dist }] as const] : [];
    });
    const latest = versions.at(-1)?.[0];
    return json(latest && { name: path.slice(1), "dist-tags": { latest }, versions: Object.fromEntries(versions) });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, asked, close: () => server.close().closeAllConnections() };
}
