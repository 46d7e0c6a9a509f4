-- What the log calls the tenant. It is filled in when somebody first searches.
ALTER TABLE tenants ADD COLUMN hash TEXT;
-- Roughly when the tenant last tried a write or had a setting changed.
ALTER TABLE tenants ADD COLUMN active_at INTEGER;

-- Changes to the settings of the whole deployment. It has the form of a tenant's table.
CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  event TEXT NOT NULL
);
