-- The files that jobs run, once for each distinct text.
CREATE TABLE IF NOT EXISTS sources (
    digest TEXT PRIMARY KEY,
    files  TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS jobs (
    number   INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    status   TEXT NOT NULL,
    -- A person waits on it, so it takes no turn in the queue.
    urgent   INTEGER NOT NULL,
    record   TEXT NOT NULL,
    intent   TEXT NOT NULL,
    accepted TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status);
CREATE INDEX IF NOT EXISTS urgent_jobs ON jobs (number) WHERE urgent;

-- Times are microseconds since the Unix epoch.
CREATE TABLE IF NOT EXISTS schedules (
    id         TEXT PRIMARY KEY,
    revision   TEXT NOT NULL,
    saved_at   INTEGER NOT NULL,
    checked_at INTEGER NOT NULL,
    next_at    INTEGER,
    last_job   TEXT,
    draft      TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS slots (
    schedule TEXT NOT NULL,
    at       INTEGER NOT NULL,
    queued   INTEGER NOT NULL,
    missed   TEXT NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (schedule, at)
) STRICT, WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS queued_slots ON slots (schedule, at) WHERE queued;
