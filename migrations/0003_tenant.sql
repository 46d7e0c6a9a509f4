-- JSON: the tools that the owner and the operator have each frozen.
ALTER TABLE profile ADD COLUMN freezes TEXT NOT NULL DEFAULT '{}';
-- The deployment's address, for the links in alerts.
ALTER TABLE profile ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- While alerts are on: the seq of the oldest write that may still be open, and when those were last looked at.
ALTER TABLE profile ADD COLUMN open_from INTEGER;
ALTER TABLE profile ADD COLUMN looked_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE profile ADD COLUMN pruned_at INTEGER NOT NULL DEFAULT 0;

-- JSON: who agreed to it. It is kept apart from the entry, which each later request of the intent replaces.
ALTER TABLE attempts ADD COLUMN approved_by TEXT;
-- It is an undo that the owner or the operator asked for, which uses none of the hour's writes.
ALTER TABLE attempts ADD COLUMN is_owners_undo INTEGER NOT NULL DEFAULT 0;

-- Changes of settings.
CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  event TEXT NOT NULL -- JSON that holds no secret
);

-- Alerts that have not been delivered.
CREATE TABLE outbox (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL, -- the webhook-id, the same in every try
  recipient TEXT NOT NULL, -- operator or owner
  body TEXT NOT NULL, -- redacted
  tries INTEGER NOT NULL DEFAULT 0,
  due_at INTEGER NOT NULL
);
