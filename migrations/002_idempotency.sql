-- The Idempotency-Key that a job was submitted with, and a hash of the request that it came on.
CREATE TABLE idempotency (
    key TEXT PRIMARY KEY,
    request_hash TEXT NOT NULL,
    job_id INTEGER NOT NULL REFERENCES jobs
) STRICT, WITHOUT ROWID;
