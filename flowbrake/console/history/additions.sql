-- What format 1 has gained since its release. It runs at each opening, and an older file has no rows to put here.

-- The unfinished executions that a notification may pick out by whom they are for, under the names of `held.release`.
CREATE TABLE IF NOT EXISTS alarmed (
    seq INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,
    party TEXT NOT NULL,
    subject TEXT NOT NULL,
    conversation TEXT NOT NULL,
    event_source TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS alarmed_by_party ON alarmed (kind, party);
CREATE INDEX IF NOT EXISTS alarmed_by_subject ON alarmed (kind, subject);
CREATE INDEX IF NOT EXISTS alarmed_by_conversation ON alarmed (kind, conversation);
CREATE INDEX IF NOT EXISTS alarmed_by_source ON alarmed (kind, event_source);

CREATE TRIGGER IF NOT EXISTS forget_alarmed AFTER DELETE ON unfinished BEGIN
    DELETE FROM alarmed WHERE seq = old.seq;
END;

-- The entries of the type `result.failed`. A page asks for those of many executions, which is too many probes of blocks.
CREATE TABLE IF NOT EXISTS failures (seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, execution TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS failures_by_execution ON failures (workspace, execution);

CREATE TRIGGER IF NOT EXISTS forget_failure AFTER DELETE ON log WHEN old.cascade IS NULL BEGIN
    DELETE FROM failures WHERE seq = old.seq;
END;
