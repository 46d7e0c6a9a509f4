import { parseJson } from "../lib/json.ts";
import { type RecordKind, SNAPSHOT_KINDS } from "./record-kinds.ts";
import { seal, unseal } from "./seal.ts";
import type { SettingsEvent } from "./settings-log.ts";
import { forgetSnapshot } from "./snapshots.ts";
import type { NewRecord, PutOptions, StoredRecord } from "./tenant/records.ts";
import type { Snapshot } from "./tenant/tenant.ts";
import { type TenantRef, tenantOf } from "./tenant-stub.ts";

export interface Kept<Meta, Secret> {
  id: string;
  meta: Meta;
  version: string;
  expiresAt?: number;
  /** `undefined` when there is none, or the secret that sealed it is no longer listed. */
  open(): Promise<Secret | undefined>;
}

interface Keeping<Meta, Secret> {
  meta: Meta;
  secret?: Secret;
  expiresAt?: number;
}

/**
 * One kind of record in a tenant. `Meta` is stored in clear, and `Secret` is sealed to the tenant, the kind and the id.
 * Both are stored formats: a later release must still read what an earlier one wrote.
 */
export class RecordSet<Meta, Secret = never> {
  readonly kind: RecordKind;

  constructor(kind: RecordKind) {
    this.kind = kind;
  }

  async get(ref: TenantRef, id: string): Promise<Kept<Meta, Secret> | undefined> {
    const record = await tenantOf(ref).getRecord(this.kind, id);
    return record && this.read(ref, record);
  }

  async list(ref: TenantRef): Promise<Kept<Meta, Secret>[]> {
    return (await tenantOf(ref).listRecords(this.kind)).map((record) => this.read(ref, record));
  }

  /** A list that leaves the sealed parts behind, for kinds where they can be large. */
  async outline(ref: TenantRef): Promise<Omit<Kept<Meta, never>, "open">[]> {
    return (await tenantOf(ref).listRecords(this.kind, false)).map((record) => this.read(ref, record));
  }

  /** Reads from the tenant's snapshot, with no object call. Only keys, grants and credentials are in a snapshot. */
  inSnapshot(ref: TenantRef, snapshot: Snapshot | undefined, id: string): Kept<Meta, Secret> | undefined {
    const record = snapshot?.records.find((candidate) => candidate.kind === this.kind && candidate.id === id);
    return record && this.read(ref, record);
  }

  /** Gives the new version, or `undefined` when a condition in `options` did not hold. `event` is recorded with it. */
  async put(
    ref: TenantRef,
    id: string,
    value: Keeping<Meta, Secret>,
    { event, ...options }: PutOptions & { event?: SettingsEvent } = {},
  ): Promise<string | undefined> {
    const version = await tenantOf(ref).putRecord(await this.record(ref, id, value), options, event);
    this.#changed(ref);
    return version;
  }

  /** A value in its stored form, for a caller that stores it along with something else. */
  async record(ref: TenantRef, id: string, { meta, secret, expiresAt }: Keeping<Meta, Secret>): Promise<NewRecord> {
    const sealed = secret === undefined ? null : await seal(ref.env, this.#binding(ref, id), secret);
    return { kind: this.kind, id, meta: JSON.stringify(meta), sealed, expiresAt: expiresAt ?? null };
  }

  /** Removes a record and returns it. When several callers race, only one of them gets it and records its `event`. */
  async take(ref: TenantRef, id: string, event?: SettingsEvent): Promise<Kept<Meta, Secret> | undefined> {
    const record = await tenantOf(ref).takeRecord(this.kind, id, event);
    this.#changed(ref);
    return record && this.read(ref, record);
  }

  read(ref: TenantRef, { id, meta, sealed, version, expiresAt }: StoredRecord): Kept<Meta, Secret> {
    return {
      id,
      meta: parseJson(meta) as Meta,
      version,
      expiresAt: expiresAt ?? undefined,
      open: async () => (sealed === null ? undefined : unseal<Secret>(ref.env, this.#binding(ref, id), sealed)),
    };
  }

  #binding({ caller }: TenantRef, id: string): string {
    return JSON.stringify([caller.tenant, this.kind, id]);
  }

  #changed(ref: TenantRef): void {
    if (SNAPSHOT_KINDS.includes(this.kind) || this.kind === "task") forgetSnapshot(ref);
  }
}
