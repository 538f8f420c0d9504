-- What each view normally looks like, in the form of vision/background/serialization.c.
CREATE TABLE backgrounds (
    camera_id INTEGER NOT NULL,
    view_name TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (camera_id, view_name),
    FOREIGN KEY (camera_id, view_name) REFERENCES views ON DELETE CASCADE
) STRICT;

INSERT INTO defaults VALUES ('camera', 'ffdet-tower');
