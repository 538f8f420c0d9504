-- Files, by the SHA-256 of their content. One goes when nothing refers to it any more.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    content BLOB NOT NULL
) STRICT;

-- The last version given out for each name, so that `name:N` never means two things.
CREATE TABLE counters (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT, WITHOUT ROWID;

-- The samples of one import, and those added to it since. One that no dataset refers to is
-- invisible: it is being imported or deleted.
CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT
) STRICT;

CREATE TABLE samples (
    collection_id INTEGER NOT NULL REFERENCES collections,
    number INTEGER NOT NULL,
    split TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (collection_id, number)
) STRICT, WITHOUT ROWID;

-- `added_by` is the number of the sample that brought the file in, or 0 for the import. Files go by
-- id, as an import then appends to both indexes instead of rewriting them all over.
CREATE TABLE collection_files (
    collection_id INTEGER NOT NULL REFERENCES collections,
    file_id INTEGER NOT NULL REFERENCES files,
    added_by INTEGER NOT NULL,
    PRIMARY KEY (collection_id, file_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX collection_files_by_file ON collection_files (file_id);

-- A version is the first `size` samples of a collection.
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    ref TEXT AS (name || ':' || version) UNIQUE,
    collection_id INTEGER NOT NULL REFERENCES collections,
    size INTEGER NOT NULL,
    report TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;
CREATE INDEX datasets_by_name ON datasets (name, version);
CREATE INDEX datasets_by_collection ON datasets (collection_id, size);

CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    ref TEXT AS (name || ':' || version) UNIQUE,
    promoted INTEGER NOT NULL,
    hash TEXT NOT NULL REFERENCES files (hash),
    card TEXT NOT NULL,
    job_id INTEGER REFERENCES jobs,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;
CREATE UNIQUE INDEX promoted_models ON models (name) WHERE promoted;
CREATE INDEX models_by_hash ON models (hash);

CREATE TABLE defaults (
    task TEXT PRIMARY KEY,
    model TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO defaults VALUES ('classify', 'afn'), ('detect', 'ffdet');

-- Starters that were installed once, so that a deleted one stays deleted.
CREATE TABLE starters (
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (name, fingerprint)
) STRICT, WITHOUT ROWID;

CREATE TABLE backbones (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL REFERENCES files (hash)
) STRICT, WITHOUT ROWID;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL DEFAULT 'queued',
    settings TEXT NOT NULL,
    progress TEXT NOT NULL DEFAULT '{"epoch":0,"fraction":0}',
    result TEXT,
    error TEXT,
    crashes INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ')),
    finished_at TEXT
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state);

-- The dataset and model versions that a job reads.
CREATE TABLE job_inputs (
    job_id INTEGER NOT NULL REFERENCES jobs,
    kind TEXT NOT NULL,
    ref TEXT NOT NULL,
    PRIMARY KEY (kind, ref, job_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id INTEGER NOT NULL REFERENCES jobs,
    worker TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'running',
    first_epoch INTEGER NOT NULL,
    error TEXT,
    started_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ')),
    seen_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ')),
    finished_at TEXT
) STRICT;
CREATE INDEX runs_by_job ON runs (job_id);
CREATE INDEX open_runs ON runs (worker) WHERE state = 'running';

CREATE TABLE checkpoints (
    job_id INTEGER PRIMARY KEY REFERENCES jobs,
    epoch INTEGER NOT NULL,
    step INTEGER NOT NULL,
    content BLOB NOT NULL
) STRICT;

CREATE TABLE metrics (
    job_id INTEGER NOT NULL REFERENCES jobs,
    series TEXT NOT NULL,
    step INTEGER NOT NULL,
    point TEXT NOT NULL,
    PRIMARY KEY (job_id, series, step)
) STRICT, WITHOUT ROWID;
