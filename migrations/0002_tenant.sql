-- An older row has the same fingerprint. Only such rows enter the index below, so a first write costs no more for it.
ALTER TABLE attempts ADD COLUMN is_twin INTEGER NOT NULL DEFAULT 0;
-- Its result may not have reached the client, and is kept for a retry.
ALTER TABLE attempts ADD COLUMN undelivered INTEGER NOT NULL DEFAULT 0;
-- The id of the write of unknown outcome that it sends again, and whose key it carries upstream.
ALTER TABLE attempts ADD COLUMN resends TEXT;
-- The seq of the write that sent it again and succeeded. The upstream has then used its key up.
ALTER TABLE attempts ADD COLUMN resent_by INTEGER;

UPDATE attempts SET is_twin = 1 WHERE fingerprint IS NOT NULL
  AND seq NOT IN (SELECT min(seq) FROM attempts WHERE fingerprint IS NOT NULL GROUP BY fingerprint);
CREATE INDEX attempts_twins ON attempts (fingerprint, status, coalesce(settled_at, deadline)) WHERE is_twin;
