-- Rows of `samples` never change. From dataset version `version` on, an edit replaces the sample's
-- record, or removes the sample if `record` is null.
CREATE TABLE sample_edits (
    collection_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    version INTEGER NOT NULL,
    split TEXT,
    record TEXT,
    PRIMARY KEY (collection_id, number, version),
    FOREIGN KEY (collection_id, number) REFERENCES samples ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- Of the first `size` samples, how many the version lacks.
ALTER TABLE datasets ADD COLUMN removed_count INTEGER NOT NULL DEFAULT 0;

-- The samples of each dataset version, with its edits applied.
CREATE VIEW dataset_samples AS
SELECT datasets.id AS dataset_id, samples.number,
       coalesce(edit.split, samples.split) AS split,
       coalesce(edit.record, samples.record) AS record
FROM datasets
JOIN samples ON samples.collection_id = datasets.collection_id AND samples.number <= datasets.size
LEFT JOIN sample_edits AS edit
    ON edit.collection_id = samples.collection_id AND edit.number = samples.number
    AND edit.version = (SELECT max(version) FROM sample_edits
                        WHERE collection_id = samples.collection_id AND number = samples.number
                        AND version <= datasets.version)
WHERE edit.version ISNULL OR edit.record NOTNULL;
