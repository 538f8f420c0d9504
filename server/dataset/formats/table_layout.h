/* Finds the delimiter, the header and the meaning of the columns of a CSV or TSV table of labels.
 */
#pragma once

#include "dataset/formats/csv.h"
#include "dataset/import_state.h"

enum column {
    COLUMN_IMAGE,
    COLUMN_CLASS,
    COLUMN_SPLIT,
    COLUMN_X_MIN,
    COLUMN_Y_MIN,
    COLUMN_X_MAX,
    COLUMN_Y_MAX,
    COLUMN_X_CENTER,
    COLUMN_Y_CENTER,
    COLUMN_WIDTH,
    COLUMN_HEIGHT,
    COLUMN_IMAGE_WIDTH,
    COLUMN_IMAGE_HEIGHT,
    COLUMN_ROTATION,
    COLUMN_CROWD,
    COLUMN_UNSUPPORTED, /* geometry that cannot be read without guessing */
    COLUMN_COUNT,
};

enum table_kind {
    TABLE_LABELS,
    TABLE_ONE_HOT, /* a column of 0 or 1 for each class, as in Roboflow's _classes.csv */
    TABLE_CORNERS,
    TABLE_CORNER_AND_SIZE,
    TABLE_CENTER_AND_SIZE,
};

struct table_layout {
    enum table_kind kind;
    int indices[COLUMN_COUNT]; /* of each column in a record, or -1 */
    GStrv header;              /* owned; for a table without one, its first record */
    struct csv_cursor rows;    /* at the first record of data; it points into the file's text */
    bool is_from_label_studio;
};

/*
 * Returns false if the file is not a table of labels. It then sets `error` only if the file looks
 * like one, but with columns that cannot be read.
 */
bool detect_table_layout(const import_state *state, const struct file *file,
                         struct table_layout *layout, GError **error);
