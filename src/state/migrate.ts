import directory1 from "../../migrations/0001_directory.sql";
import session1 from "../../migrations/0001_session.sql";
import tenant1 from "../../migrations/0001_tenant.sql";
import tenant2 from "../../migrations/0002_tenant.sql";
import directory3 from "../../migrations/0003_directory.sql";
import tenant3 from "../../migrations/0003_tenant.sql";

/** Append only. A released migration is never edited. */
const MIGRATIONS = {
  directory: [directory1, directory3],
  session: [session1],
  tenant: [tenant1, tenant2, tenant3],
};

type Schema = keyof typeof MIGRATIONS;

const VERSION = "schema_version";

/**
 * Brings stored data up to date, and says whether there is any. An empty object gets no tables, so it costs nothing.
 */
export function openStored(storage: DurableObjectStorage, schema: Schema): boolean {
  if (storage.kv.get(VERSION) === undefined) return false;
  migrate(storage, schema);
  return true;
}

export function migrate(storage: DurableObjectStorage, schema: Schema): void {
  const steps = MIGRATIONS[schema];
  const version = storage.kv.get<number>(VERSION) ?? 0;
  if (version > steps.length) throw new Error(`This ${schema}'s data is from a newer release (schema ${version}).`);
  if (version === steps.length) return;
  storage.transactionSync(() => {
    for (const step of steps.slice(version)) storage.sql.exec(step);
    storage.kv.put(VERSION, steps.length);
  });
}
