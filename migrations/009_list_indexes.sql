-- An index ends in the row's id, so these give a filtered list of alerts in its order.
CREATE INDEX alert_ids_by_camera ON alerts (camera);
CREATE INDEX alert_ids_by_judgment ON alerts (verdict NOTNULL);

CREATE INDEX failed_deliveries ON deliveries (webhook_id) WHERE state = 'failed';
