import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chown, copyFile, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "../cli/run.ts";

export interface GiteaUser {
  name: string;
  token: string;
}

export interface Gitea {
  url: string;
  /** The API's base URL. */
  api: string;
  /** The path of the description that this server publishes. */
  description: string;
  /** Two ordinary users, whose tokens have every scope. */
  users: [GiteaUser, GiteaUser];
  /** Calls Gitea itself, with no gateway between. */
  direct(user: GiteaUser, method: string, path: string, body?: object): Promise<Response>;
  close(): Promise<void>;
}

export const PASSWORD = "a-password-for-tests-1";
const NOBODY = 65534;
const run = promisify(execFile);

const settings = (dir: string, port: number) => `
RUN_MODE = prod
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`;

function onceListening(url: string, tries: number): Promise<Response> {
  return fetch(url).catch((error) =>
    tries > 0 ? sleep(250).then(() => onceListening(url, tries - 1)) : Promise.reject(error),
  );
}

/** Starts the `gitea` on PATH, on loopback and in a scratch folder. */
export async function startGitea(): Promise<Gitea> {
  const found = await run("sh", ["-c", "command -v gitea"]).catch(() => {
    throw new Error("gitea is not on PATH. .ci/run installs it from conda-forge.");
  });
  const dir = await mkdtemp(join(tmpdir(), "toolweir-gitea-"));
  const port = await freePort();
  const [binary, ini] = [join(dir, "gitea"), join(dir, "app.ini")];
  await writeFile(ini, settings(dir, port));
  // Gitea refuses to run as root, and another user may not be able to reach the folder it was installed in.
  await copyFile(found.stdout.trim(), binary);
  const asRoot = process.getuid?.() === 0;
  if (asRoot) for (const path of [dir, ini]) await chown(path, NOBODY, NOBODY);
  const options = {
    cwd: dir,
    env: { PATH: process.env.PATH, HOME: dir, USER: asRoot ? "nobody" : process.env.USER },
    ...(asRoot && { uid: NOBODY, gid: NOBODY }),
  };
  const gitea = async (words: string) => (await run(binary, ["-c", ini, ...words.split(" ")], options)).stdout.trim();
  const addUser = async (name: string): Promise<GiteaUser> => {
    await gitea(
      `admin user create --username ${name} --email ${name}@example.com --password ${PASSWORD} --must-change-password=false`,
    );
    return { name, token: await gitea(`admin user generate-access-token --username ${name} --scopes all --raw`) };
  };

  await gitea("migrate");
  const users: Gitea["users"] = [await addUser("first"), await addUser("second")];
  const server = spawn(binary, ["-c", ini, "web"], { ...options, stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(server, "exit");
  const close = async () => {
    server.kill("SIGKILL");
    await exited;
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  };

  const url = `http://127.0.0.1:${port}`;
  const api = `${url}/api/v1`;
  const description = join(dir, "gitea.json");
  try {
    const published = await onceListening(`${url}/swagger.v1.json`, 360);
    await writeFile(description, await published.text());
  } catch (error) {
    await close();
    throw error;
  }
  const direct: Gitea["direct"] = ({ token }, method, path, body) =>
    fetch(api + path, {
      method,
      headers: { authorization: `token ${token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
  return { url, api, description, users, direct, close };
}
