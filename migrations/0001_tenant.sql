-- One row. Times everywhere are milliseconds since the epoch.
CREATE TABLE profile (
  id TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  used INTEGER NOT NULL DEFAULT 0, -- has made a successful call, and so does not expire
  listed INTEGER NOT NULL DEFAULT 0, -- the Directory knows of it
  suspended INTEGER NOT NULL DEFAULT 0,
  strategy TEXT NOT NULL DEFAULT '' -- JSON: its text, and which connectors each rule is about
);

-- Every attempt to write. A row with a fingerprint was admitted: it is the intent, stored before the send.
CREATE TABLE attempts (
  seq INTEGER PRIMARY KEY,
  nonce TEXT NOT NULL, -- with seq, makes the public id
  at INTEGER NOT NULL,
  tool TEXT NOT NULL,
  status TEXT NOT NULL,
  entry TEXT NOT NULL, -- JSON, redacted: what the history shows
  fingerprint TEXT,
  idempotency_key TEXT, -- hashed
  counted INTEGER NOT NULL DEFAULT 0, -- against max_writes_per_hour
  reserved TEXT, -- JSON: its shares of the daily totals
  round INTEGER NOT NULL DEFAULT 0,
  deadline INTEGER, -- while open: when it becomes unknown
  settled_at INTEGER,
  settled_after INTEGER, -- the newest seq when it settled
  result TEXT, -- sealed: the redacted outcome, for repeats
  reversal TEXT, -- sealed
  undoes INTEGER,
  undone_by INTEGER
);
CREATE INDEX attempts_by_fingerprint ON attempts (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX attempts_by_key ON attempts (idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE totals (
  day INTEGER NOT NULL, -- UTC days since the epoch
  target TEXT NOT NULL,
  amount TEXT NOT NULL, -- billionths, which outgrow an integer
  PRIMARY KEY (day, target)
) WITHOUT ROWID;

-- Confirmations, keys, credentials, tasks and the like.
CREATE TABLE records (
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  meta TEXT NOT NULL, -- JSON that holds no secret
  sealed TEXT,
  version TEXT NOT NULL,
  expires_at INTEGER,
  PRIMARY KEY (kind, id)
) WITHOUT ROWID;
