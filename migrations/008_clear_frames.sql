-- A bounded sample of each camera's frames, for the adapt job. A run is one view's consecutive
-- frames, and `run_ms` is the time of its first.
CREATE TABLE clear_frames (
    camera_id INTEGER NOT NULL REFERENCES cameras,
    view TEXT NOT NULL,
    run_ms INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    hash TEXT NOT NULL REFERENCES files (hash),
    bytes INTEGER NOT NULL,
    is_excluded INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (camera_id, view, time_ms)
) STRICT, WITHOUT ROWID;
CREATE INDEX clear_frames_by_hash ON clear_frames (hash);

-- The frames that may show a fire: those within an hour of an alert that is not a false alarm.
CREATE VIEW frames_near_alerts AS
SELECT alerts.id AS alert_id, camera_id, clear_frames.view, time_ms
FROM clear_frames JOIN cameras ON cameras.id = camera_id JOIN alerts ON alerts.camera = cameras.name
WHERE verdict IS NOT 'false_alarm' AND time_ms >= first_ms - 3600000
    AND (time_ms <= last_ms + 3600000 OR alerts.state = 'open');

-- They stay excluded after retention deletes the alert.
CREATE TRIGGER exclude_frames_near_alert BEFORE DELETE ON alerts
BEGIN
    UPDATE clear_frames SET is_excluded = 1 WHERE (camera_id, view, time_ms) IN
        (SELECT camera_id, view, time_ms FROM frames_near_alerts WHERE alert_id = old.id);
END;
