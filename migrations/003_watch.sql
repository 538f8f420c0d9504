-- Columns named _ms hold milliseconds since 1970, to search by. `settings` has the camera's login.
CREATE TABLE cameras (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'waiting',
    error TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    frames INTEGER NOT NULL DEFAULT 0,
    last_frame_time TEXT,
    heard_ms INTEGER NOT NULL,
    fingerprint TEXT,
    repeats INTEGER NOT NULL DEFAULT 0,
    snapshot TEXT REFERENCES files (hash),
    snapshot_ms INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;
CREATE INDEX cameras_by_snapshot ON cameras (snapshot);

-- What a camera's recent frames showed. `number` counts their arrivals. A frame has its file for
-- as long as it may still become evidence.
CREATE TABLE frames (
    camera_id INTEGER NOT NULL REFERENCES cameras,
    time_ms INTEGER NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    hash TEXT REFERENCES files (hash),
    PRIMARY KEY (camera_id, time_ms)
) STRICT, WITHOUT ROWID;
CREATE INDEX frames_by_arrival ON frames (camera_id, number);
CREATE INDEX frames_by_hash ON frames (hash) WHERE hash NOTNULL;

-- An alert outlives its camera.
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera TEXT NOT NULL,
    state TEXT NOT NULL,
    first_ms INTEGER NOT NULL,
    last_ms INTEGER NOT NULL,
    record TEXT NOT NULL,
    verdict TEXT,
    dataset TEXT,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;
CREATE INDEX alerts_by_camera ON alerts (camera, last_ms);
CREATE INDEX alerts_by_state ON alerts (state, camera);

CREATE TABLE evidence (
    alert_id INTEGER NOT NULL REFERENCES alerts,
    time_ms INTEGER NOT NULL,
    record TEXT NOT NULL,
    hash TEXT NOT NULL REFERENCES files (hash),
    bytes INTEGER NOT NULL,
    PRIMARY KEY (alert_id, time_ms)
) STRICT, WITHOUT ROWID;
CREATE INDEX evidence_by_hash ON evidence (hash);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id TEXT NOT NULL DEFAULT ('msg_' || lower(hex(randomblob(16)))),
    payload TEXT NOT NULL
) STRICT;

-- `url` and `secret` are never shown; `record` is what is.
CREATE TABLE webhooks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    record TEXT NOT NULL,
    enabled INTEGER NOT NULL DEFAULT 1,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;

-- The outbox. A row is written in the transaction of its event.
CREATE TABLE deliveries (
    webhook_id INTEGER NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event_id INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    state TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    due_ms INTEGER NOT NULL DEFAULT 0,
    last_attempt_at TEXT,
    error TEXT,
    PRIMARY KEY (webhook_id, event_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_by_event ON deliveries (event_id);
CREATE INDEX pending_deliveries ON deliveries (webhook_id, attempts, event_id) WHERE state = 'pending';
