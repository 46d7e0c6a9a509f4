import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Connector } from "../../../core/connector.ts";
import { BRIDGE_HEADERS, type Installation, type InstallationEvent } from "../../../core/local-bridge.ts";
import { Refusal } from "../../../core/refusal.ts";
import type { ConnectorAccess, TenantAccess } from "../../../core/scope.ts";
import { secretsAmong } from "../../../lib/redaction/settings.ts";
import { snapshotOf } from "../../../state/snapshots.ts";
import { credentials } from "../../../state/vault.ts";
import type { Credential } from "../../credential.ts";
import { RemoteConnector } from "../connector.ts";
import { inputCapabilities } from "../handshake.ts";
import { bridgeCarrier, localUrl } from "../local.ts";
import type { Runnable, Variable } from "./package.ts";

/** One of a package's variables, with the id under which the vault keeps it. */
export interface VaultVariable extends Variable {
  id: string;
}

/** A registry server that is an npm package, which the command line installs and runs for each tenant. */
export class PackageConnector extends RemoteConnector {
  readonly variables: VaultVariable[];
  readonly #runnable: Runnable;

  constructor(id: string, about: string, runnable: Runnable) {
    super({ id, mcp: { command: runnable.name }, credential: "none" }, { about });
    this.variables = runnable.variables.map((variable) => ({ ...variable, id: `${id}:${variable.name}` }));
    this.#runnable = runnable;
  }

  /** Installs the package and starts it, unless it is warm. Nothing else installs, so no search or call can. */
  override async mount(scope: ConnectorAccess): Promise<void> {
    const { send, credential } = await this.peer(scope);
    const { variables: _fromVault, ...runnable } = this.#runnable;
    const capabilities = scope.client?.ask ? inputCapabilities(scope.client) : {};
    const body = JSON.stringify({ ...runnable, capabilities } satisfies Installation);
    const response = await send(localUrl("packages", this.id), { method: "PUT", headers: credential.headers, body });
    const events = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    let progress = 0;
    for await (const { data } of events ?? []) {
      const event = JSON.parse(data) as InstallationEvent;
      if ("ready" in event) return;
      if ("failed" in event) throw new Refusal("unavailable", `${this.id} was not mounted. ${event.failed}`);
      await scope.client?.progress?.({ progress: ++progress, message: event.progress }).catch(() => {});
    }
    throw new Refusal("unavailable", `${this.id} was not mounted, because its installation was cut off.`);
  }

  /** Also ends the process and removes the package. That needs none of its variables, which may have been removed. */
  override async release(scope: ConnectorAccess): Promise<void> {
    if (scope.caller.kind === "anonymous") return;
    await super.release(scope);
    const send = await bridgeCarrier(scope, this.id);
    await (await send(localUrl("packages", this.id), { method: "DELETE" })).arrayBuffer();
  }

  protected override async credential(scope: ConnectorAccess): Promise<Credential> {
    const { values, missing } = await storedVariables(scope, this.variables);
    if (missing.length > 0) {
      const names = missing.map(({ name }) => name).join(", ");
      const next = `auth(${JSON.stringify({ server: this.id })})`;
      throw new Refusal("credential_required", `${this.id} needs ${names}. Next: ${next}.`);
    }
    const marked = this.variables.flatMap(({ name, isSecret }) => (isSecret && values[name]) || []);
    const headers = { [BRIDGE_HEADERS.variables]: new URLSearchParams(values).toString() };
    return { headers, secrets: [...marked, ...secretsAmong(values)] };
  }
}

/** The variables that a connector takes from the vault in place of one credential, if it is that sort of connector. */
export function variablesOf(connector: Connector): VaultVariable[] | undefined {
  return connector instanceof PackageConnector ? connector.variables : undefined;
}

/** What the caller's vault holds of these variables, by name, and the required ones that it lacks. */
export async function storedVariables(
  scope: TenantAccess,
  variables: VaultVariable[],
): Promise<{ values: Record<string, string>; missing: VaultVariable[] }> {
  const snapshot = scope.caller.vouched ? await snapshotOf(scope) : undefined;
  const found = new Map<string, string>();
  for (const { id, name } of variables) {
    const stored = await credentials.inSnapshot(scope, snapshot, id)?.open();
    if (stored) found.set(name, stored.key);
  }
  return {
    values: Object.fromEntries(found),
    missing: variables.filter(({ name, isRequired }) => isRequired && !found.has(name)),
  };
}
