-- A URL's path may hold a token or a topic, so only its origin is shown, in test events too.
UPDATE webhooks SET record = json_set(record, '$.format', 'json', '$.name', NULL, '$.url',
    substr(record ->> 'url' || '/', 1, 8 + instr(substr(record ->> 'url' || '/', 9), '/')) || '...');
UPDATE events SET payload = json_set(payload, '$.data.url',
    substr(payload ->> '$.data.url' || '/', 1,
        8 + instr(substr(payload ->> '$.data.url' || '/', 9), '/')) || '...')
    WHERE payload ->> 'type' = 'webhook.test';

-- From a Retry-After: nothing is sent to the receiver before this time.
ALTER TABLE webhooks ADD COLUMN paused_until_ms INTEGER NOT NULL DEFAULT 0;

-- A webhook's deliveries with the same `queue` are sent in order. `rejections` counts the
-- consecutive attempts that reached the receiver and failed.
ALTER TABLE deliveries ADD COLUMN queue TEXT NOT NULL DEFAULT '';
ALTER TABLE deliveries ADD COLUMN rejections INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN first_attempt_ms INTEGER NOT NULL DEFAULT 0;
UPDATE deliveries SET queue = (
    SELECT coalesce('camera:' || coalesce(payload ->> '$.data.camera', payload ->> '$.data.name'),
        'event:' || id) FROM events WHERE id = event_id);
DROP INDEX pending_deliveries;
CREATE INDEX pending_deliveries ON deliveries (webhook_id, queue, event_id) WHERE state = 'pending';
CREATE INDEX deliveries_by_queue ON deliveries (queue, webhook_id, event_id);

-- The chat message that was posted for an alert. `reference` is the sink's way to replace it.
CREATE TABLE messages (
    alert_id INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
    webhook_id INTEGER NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    reference TEXT NOT NULL,
    posted_ms INTEGER NOT NULL,
    PRIMARY KEY (alert_id, webhook_id)
) STRICT, WITHOUT ROWID;

-- Alerts whose bearings cross. An incident is kept for as long as any of its alerts is.
CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL DEFAULT 'open',
    record TEXT NOT NULL DEFAULT '{}',
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
) STRICT;
CREATE INDEX incidents_by_state ON incidents (state);

CREATE TABLE incident_alerts (
    alert_id INTEGER PRIMARY KEY REFERENCES alerts ON DELETE CASCADE,
    incident_id INTEGER NOT NULL REFERENCES incidents
) STRICT;
CREATE INDEX alerts_by_incident ON incident_alerts (incident_id);

CREATE TRIGGER delete_empty_incident AFTER DELETE ON incident_alerts
WHEN NOT EXISTS (SELECT 1 FROM incident_alerts WHERE incident_id = old.incident_id)
BEGIN
    DELETE FROM incidents WHERE id = old.incident_id;
END;
