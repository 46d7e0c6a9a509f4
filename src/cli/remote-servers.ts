import { UserError } from "../compile/index.ts";
import { type Company, driftIn } from "../connectors/remote/index.ts";
import { takesCallerKey } from "../core/config/credentials.ts";
import { programOf } from "../core/config/local.ts";
import { createDeployment } from "../deployment.ts";
import type { JsonObject } from "../lib/json.ts";
import { fixedToolsOf } from "./listing.ts";
import { needsBridge } from "./local/access.ts";
import { callerKey, KEY_VARIABLE } from "./local/variables.ts";
import { secretsWithinReach } from "./programs/environment.ts";
import type { Project } from "./source.ts";
import { type StandIn, standIn } from "./stand-in.ts";

/** A remote server as it answered just now, with its tools as the Worker would serve them without a lock. */
export interface ListedServer {
  connector: StandIn;
  items: JsonObject[];
}

/**
 * Lists each remote server of a project, by connector id. One that is down is only a warning, which ends in
 * `consequence`, since these commands run in CI. With `required` it is an error, unless the server only wants a key.
 */
export async function listServers(
  project: Project,
  { required, consequence }: { required: boolean; consequence: string },
): Promise<Map<string, ListedServer>> {
  const { config, catalog, report, baseDir, isImported } = project;
  const listed: Company["later"] = [];
  const { connectors } = createDeployment(config, catalog);
  // The Worker masks these too, and a pin must be of the list as the Worker sees it.
  const secrets = needsBridge(project) ? secretsWithinReach(config) : [];
  for (const [index, connector] of config.connectors.entries()) {
    const { id, mcp, credential, keyEnv } = connector;
    const [live, auth] = [connectors[index], catalog.connectors[index]?.auth];
    if (!mcp || !auth || !live) continue;
    const isCallers = takesCallerKey(connector, config.connectors);
    // TOOLWEIR_KEY is for the caller's own upstream, and is never sent to another.
    const variable =
      typeof credential === "object" ? credential.secret : (keyEnv ?? (isCallers ? KEY_VARIABLE : undefined));
    const key = isCallers ? callerKey(connector) : variable && process.env[variable];
    const remote = programOf(connector)
      ? await (await import("./programs/listing.ts")).listProgram(connector, auth, { config, baseDir })
      : await (await import("./remote-tools.ts")).listRemote(connector, auth, key, secrets);
    if ("problem" in remote) {
      if (required && !remote.wantsKey) throw new UserError(`${remote.problem}.`);
      const where = variable ? `Set ${variable} to` : "Set its keyEnv to the name of a variable that holds";
      const hint = remote.wantsKey && !isImported ? ` ${where} a key that it accepts.` : "";
      const joint = remote.isOldTransport || programOf(connector) ? ". Its" : ", so its";
      report.warnings.push(`Connector "${id}": ${remote.problem}${joint} tools ${consequence}.${hint}`);
      continue;
    }
    report.warnings.push(...remote.skipped.map((line) => `Of the tools of ${id}, ${line}`));
    listed.push({ connector: live, items: remote.items });
  }
  const servers = new Map<string, ListedServer>();
  const rivals = connectors.flatMap(fixedToolsOf);
  for (const [index, { connector: live, items }] of listed.entries()) {
    const connector = standIn(live, items, { rivals, later: listed.slice(index + 1) });
    servers.set(live.id, { connector, items });
    // A tool that the lock does not have gets no name in the Worker, and so takes none from a later server.
    const drifts = driftIn(catalog, live.id, items);
    rivals.push(
      ...connector
        .fixedTools()
        .values()
        .filter((tool) => !drifts.get(tool.upstreamName)?.isNew),
    );
  }
  return servers;
}
