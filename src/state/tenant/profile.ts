export type Profile = {
  id: string;
  created_at: number;
  used: number;
  listed: number;
  suspended: number;
  strategy: string;
  freezes: string;
  origin: string;
  open_from: number | null;
  looked_at: number;
  pruned_at: number;
};

/** The tenant's one row, kept in memory as well because every call reads it. */
export class ProfileRow {
  readonly #sql: SqlStorage;
  #cached: Profile | undefined;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  create(id: string): void {
    this.#sql.exec("INSERT INTO profile (id, created_at) VALUES (?, ?)", id, Date.now());
  }

  get(): Profile {
    this.#cached ??= this.#sql.exec<Profile>("SELECT * FROM profile").one();
    return this.#cached;
  }

  set<K extends keyof Profile>(column: K, value: Profile[K]): void {
    if (this.get()[column] === value) return;
    this.#sql.exec(`UPDATE profile SET ${column} = ?`, value);
    this.#cached = undefined;
  }
}
