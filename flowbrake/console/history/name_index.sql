-- What `name_index.py` keeps. A span is `seq >> 12`. Like `additions.sql`, this runs at each opening.

-- The index leads with the span, so that a write touches its end only. `letters` are the bytes that `lines` has.
CREATE TABLE IF NOT EXISTS names (
    span INTEGER NOT NULL, workspace TEXT NOT NULL, role TEXT NOT NULL, letters BLOB NOT NULL, lines BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS names_by_span ON names (span, workspace, role, letters);

-- Every span before this one is either in `names` as its rows stand, or among the stale.
CREATE TABLE IF NOT EXISTS name_reach (span INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS stale_spans (span INTEGER PRIMARY KEY);

WITH RECURSIVE stored(span) AS (
    SELECT min(coalesce((SELECT min(seq) FROM log), last), coalesce((SELECT min(seq) FROM steps), last)) >> 12
    FROM counter WHERE NOT EXISTS (SELECT 1 FROM name_reach)
    UNION ALL SELECT span + 1 FROM stored, counter WHERE span < last >> 12
) INSERT INTO stale_spans SELECT span FROM stored;
INSERT INTO name_reach SELECT last >> 12 FROM counter WHERE NOT EXISTS (SELECT 1 FROM name_reach);

CREATE TRIGGER IF NOT EXISTS entry_deleted AFTER DELETE ON log BEGIN
    INSERT OR IGNORE INTO stale_spans VALUES (old.seq >> 12);
END;
CREATE TRIGGER IF NOT EXISTS entry_changed AFTER UPDATE OF body ON log BEGIN
    INSERT OR IGNORE INTO stale_spans VALUES (old.seq >> 12);
END;
CREATE TRIGGER IF NOT EXISTS step_deleted AFTER DELETE ON steps BEGIN
    INSERT OR IGNORE INTO stale_spans VALUES (old.seq >> 12);
END;
CREATE TRIGGER IF NOT EXISTS step_changed AFTER UPDATE OF body ON steps BEGIN
    INSERT OR IGNORE INTO stale_spans VALUES (old.seq >> 12);
END;
