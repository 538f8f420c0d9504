-- `health` has the counters behind a camera's status. `status` and `error` repeat its members.
ALTER TABLE cameras ADD COLUMN health TEXT NOT NULL DEFAULT '{}';
UPDATE cameras SET health = json_object('status', status, 'error', error, 'heard_ms', heard_ms);
ALTER TABLE cameras DROP COLUMN failures;
ALTER TABLE cameras DROP COLUMN heard_ms;
ALTER TABLE cameras DROP COLUMN fingerprint;
ALTER TABLE cameras DROP COLUMN repeats;

-- The scenes that a camera returns to. `summary` is what the API shows, once the view is stable.
CREATE TABLE views (
    camera_id INTEGER NOT NULL REFERENCES cameras ON DELETE CASCADE,
    name TEXT NOT NULL,
    last_number INTEGER NOT NULL,
    summary TEXT,
    record TEXT NOT NULL,
    PRIMARY KEY (camera_id, name)
) STRICT;

UPDATE alerts SET record = json_set(record, '$.view', NULL, '$.close_reason', NULL);

-- The evidence that is in the alert's dataset, which must be corrected when a verdict changes.
ALTER TABLE alerts ADD COLUMN filed_evidence TEXT;
UPDATE alerts SET filed_evidence =
    (SELECT json_group_array(json_set(evidence.record, '$.image', hash))
     FROM evidence WHERE alert_id = alerts.id)
WHERE dataset NOTNULL;

-- A URL's path can hold a secret, so it is hidden in the cameras and in their past events.
CREATE TEMPORARY TABLE redactions AS
WITH urls (url) AS (
    SELECT settings ->> 'url' FROM cameras UNION SELECT payload ->> '$.data.settings.url' FROM events
), parts (url, path_offset) AS (
    SELECT url, instr(substr(url, instr(url, '://') + 3), '/') FROM urls WHERE url NOTNULL
)
SELECT url, iif(path_offset, substr(url, 1, instr(url, '://') + 1 + path_offset), url) || '/***'
    AS redacted
FROM parts;
UPDATE cameras SET settings = json_set(settings, '$.url', redacted)
FROM redactions WHERE url = settings ->> 'url';
UPDATE events SET payload = json_set(payload, '$.data.settings.url', redacted)
FROM redactions WHERE url = payload ->> '$.data.settings.url';
DROP TABLE redactions;
