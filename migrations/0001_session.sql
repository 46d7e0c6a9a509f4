-- One row. It holds no key.
CREATE TABLE session (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  handshake TEXT NOT NULL, -- JSON: the params of initialize, replayed on waking
  state TEXT NOT NULL, -- JSON: log level, mount, subscriptions
  seen_at INTEGER NOT NULL
);
