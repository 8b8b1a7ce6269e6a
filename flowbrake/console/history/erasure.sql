-- What the package `erasure` keeps. Like `additions.sql`, this runs at each opening.

-- One for each `record.erased` or `workspace.deleted`, whose id is `entry`. `seq` is the last that had been given when
-- it was first `seen`, and `passed` lists the sources that have brought it.
CREATE TABLE IF NOT EXISTS marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    entry TEXT NOT NULL,
    role TEXT NOT NULL,
    digest TEXT NOT NULL,
    length INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    time INTEGER NOT NULL,
    unshifted INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    passed TEXT NOT NULL,
    is_swept INTEGER NOT NULL DEFAULT 0,
    UNIQUE (workspace, entry)
);
CREATE INDEX IF NOT EXISTS marks_by_time ON marks (unshifted);
CREATE INDEX IF NOT EXISTS marks_to_sweep ON marks (id) WHERE NOT is_swept;

-- Executions of an erased name. A step that one aimed elsewhere, or its failure, can be told only by this id.
CREATE TABLE IF NOT EXISTS erased_executions (
    workspace TEXT NOT NULL,
    execution TEXT NOT NULL,
    seen INTEGER NOT NULL,
    is_swept INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, execution)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS executions_to_sweep ON erased_executions (workspace) WHERE NOT is_swept;

-- One for each sweep since which the file's unused bytes have not been blanked.
CREATE TABLE IF NOT EXISTS unblanked (id INTEGER PRIMARY KEY AUTOINCREMENT);
