// Remote MCP, as the rest of toolweir sees it. Code outside this folder imports this file and no other, and talks to a
// server through the methods of `RemoteConnector`. Handshakes, upstream sessions, retries and raw replies stay inside.

export { announceToStream } from "./announce.ts";
export { isRemote, RemoteConnector } from "./connector.ts";
export { NotInstalled } from "./explain.ts";
export type { Freshness, ServerList } from "./lists.ts";
export { nameApart } from "./names.ts";
export type { ListKind } from "./pages.ts";
export type { Watch, Watcher } from "./watcher.ts";

// What the command line needs to list a server, and to show its tools as the Worker would serve them.

export { CookieJar } from "./cookie-jar.ts";
export { vetItems } from "./items.ts";
export { mayBeOldTransport, OLD_TRANSPORT, opensOldStream } from "./old-transport.ts";
export { driftIn, driftWarning, pinOf } from "./pins.ts";
export { type Company, toolsAmong } from "./table.ts";
export type { RemoteTool } from "./tool.ts";
export { withCredential } from "./wire.ts";

// Signing in to a server with OAuth.

export { discardCredential } from "../oauth/credential.ts";
export { CALLBACK_PATH, CLIENT_DOCUMENT_PATH, clientMetadata } from "../oauth/registration.ts";

// Servers that are found in a registry, and are not in the config.

export { ifSoon, searchRegistry } from "./registry/api.ts";
export { isRegistryName, type RegistryEntry } from "./registry/entry.ts";
export { type RegistryHit, usableFirst } from "./registry/hits.ts";
export { storedVariables, type VaultVariable, variablesOf } from "./registry/package-connector.ts";
export { isFromRegistry, isPackage, registryConnector, registryConnectors } from "./registry/servers.ts";

// Background tasks, and the questions that they ask.

export { continuation, needsInput } from "./rounds.ts";
export { type Finished, lostTask, RemoteTask, type Running, type Steering } from "./task.ts";
export { openTasks, TASKS_EXTENSION, type TaskMeta, type TaskSecret, taskFields } from "./task-records.ts";
