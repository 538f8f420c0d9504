/* A CSV or TSV table with a row for each box, or for each image's label. */
#include "base/names.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/table_layout.h"

/* A table whose coordinates never exceed this holds fractions of the image's size. */
static const float MAX_FRACTION = 1.02F;

struct table_reader {
    import_state *state;
    struct file *file;
    struct table_layout layout;
    GHashTable *annotations; /* "split/image name" -> struct annotation */
    char *const *fields;     /* of the current row */
    int line;
    float max_coordinate;
};

static const char *get_field(const struct table_reader *reader, enum column column)
{
    int index = reader->layout.indices[column];
    return index >= 0 && index < names_count(reader->fields) ? reader->fields[index] : "";
}

static bool parse_field(const struct table_reader *reader, enum column column, float *value,
                        GError **error)
{
    g_autofree char *text = g_strdup(get_field(reader, column));
    /* A comma is a decimal comma, unless it could separate thousands, as in 1,234. */
    char *comma = strchr(text, ',');
    if (comma && (strlen(comma + 1) != 3 || *text == '0' || comma - text > 3))
        *comma = '.';
    g_autoptr(GArray) numbers = parse_numbers(text, "", error);
    if (!numbers)
        return false;
    if (!numbers->len)
        return fail(error, ERROR_INVALID_ARGUMENT, "a box has an empty coordinate");
    *value = g_array_index(numbers, float, 0);
    return true;
}

/* A number is an id if there is a class list that has no such name. NULL for an id past its end. */
static const char *get_class_name(const struct table_reader *reader, GError **error)
{
    char *const *classes = reader->state->classes;
    if (reader->layout.indices[COLUMN_CLASS] < 0)
        return reader->layout.kind == TABLE_LABELS ? "" : classes[0];
    const char *text = get_field(reader, COLUMN_CLASS);
    guint64 id = 0;
    if (!reader->state->has_class_list ||
        !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &id, NULL) ||
        names_find(classes, text) >= 0)
        return text;
    if ((int)id >= names_count(classes))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "class id %s has no name; ids go from 0 to %d", text,
                         names_count(classes) - 1);
    return classes[id];
}

static const enum column *get_box_columns(enum table_kind kind)
{
    static const enum column COLUMNS[][4] = {
        [TABLE_CORNERS] = {COLUMN_X_MIN, COLUMN_Y_MIN, COLUMN_X_MAX, COLUMN_Y_MAX},
        [TABLE_CORNER_AND_SIZE] = {COLUMN_X_MIN, COLUMN_Y_MIN, COLUMN_WIDTH, COLUMN_HEIGHT},
        [TABLE_CENTER_AND_SIZE] = {COLUMN_X_CENTER, COLUMN_Y_CENTER, COLUMN_WIDTH, COLUMN_HEIGHT},
    };
    return COLUMNS[kind];
}

static bool has_box(const struct table_reader *reader)
{
    for (int i = 0; reader->layout.kind >= TABLE_CORNERS && i < 4; i++)
        if (*get_field(reader, get_box_columns(reader->layout.kind)[i]))
            return true;
    return false;
}

static bool read_box(struct table_reader *reader, struct annotation *annotation,
                     const char *class_name, GError **error)
{
    enum table_kind kind = reader->layout.kind;
    float values[4];
    for (int i = 0; i < 4; i++) {
        if (!parse_field(reader, get_box_columns(kind)[i], &values[i], error))
            return false;
        reader->max_coordinate = MAX(reader->max_coordinate, values[i]);
    }
    for (int axis = 0; axis < 2 && kind != TABLE_CORNERS; axis++) {
        if (kind == TABLE_CENTER_AND_SIZE)
            values[axis] -= values[2 + axis] / 2;
        values[2 + axis] += values[axis];
    }
    struct object *object =
        annotation_start_object(reader->state, annotation, class_name, reader->line, error);
    if (!object)
        return false;
    object->labeled.box = box_from_corners(values[0], values[1], values[2], values[3]);
    const char *crowd = get_field(reader, COLUMN_CROWD);
    object->labeled.crowd = g_str_equal(crowd, "1") || g_ascii_strcasecmp(crowd, "true") == 0;
    float width = 0;
    float height = 0;
    if (parse_field(reader, COLUMN_IMAGE_WIDTH, &width, NULL) &&
        parse_field(reader, COLUMN_IMAGE_HEIGHT, &height, NULL)) {
        annotation->width = (int)width;
        annotation->height = (int)height;
    }
    return !*get_field(reader, COLUMN_ROTATION) ||
           parse_field(reader, COLUMN_ROTATION, &object->rotation, error);
}

static void read_one_hot_row(const struct table_reader *reader, struct annotation *annotation)
{
    int count = MIN(names_count(reader->fields), names_count(reader->layout.header));
    for (int i = 0; i < count; i++)
        if (i != reader->layout.indices[COLUMN_IMAGE] && g_str_equal(reader->fields[i], "1"))
            annotation_add_label(reader->state, annotation, reader->layout.header[i]);
    /* However many columns are set, the row is one entry. */
    annotation->label_count = MIN(annotation->label_count, annotation->entry_count);
}

/* Label Studio writes a tag's regions into one cell, as JSON. Returns whether there are any. */
static bool read_json_cells(const struct table_reader *reader, struct annotation *annotation,
                            GError **error)
{
    bool has_regions = false;
    for (char *const *field = reader->fields; *field && !*error; field++) {
        if (!g_str_has_prefix(*field, "[{") && **field != '{')
            continue;
        json_auto_t *regions = json_loads(*field, 0, NULL);
        has_regions = true;
        if (json_array_size(regions))
            add_label_studio_regions(reader->state, annotation, regions);
        else
            fail(error, ERROR_UNSUPPORTED, "'%.40s' is neither one class nor a list of regions",
                 *field);
    }
    if (has_regions && !*error)
        annotation->entry_count--; /* the regions are counted instead of the row */
    return has_regions;
}

static struct annotation *get_row_annotation(struct table_reader *reader)
{
    g_autofree char *name = get_label_studio_image_path(get_field(reader, COLUMN_IMAGE));
    const char *split_name = get_field(reader, COLUMN_SPLIT);
    g_autofree char *key = g_strconcat(split_name, "/", name, NULL);
    struct annotation *annotation = g_hash_table_lookup(reader->annotations, key);
    if (annotation)
        return annotation;
    annotation = annotation_new(reader->state, reader->file, FORMAT_TABLE, name);
    annotation->line = reader->line;
    annotation->split =
        *split_name ? parse_split_name(split_name) : find_split_in_file_name(reader->file->path);
    annotation->coverage =
        reader->layout.kind >= TABLE_CORNERS ? BOXES_COMPLETE : BOXES_UNSPECIFIED;
    g_hash_table_insert(reader->annotations, g_steal_pointer(&key), annotation);
    return annotation;
}

static bool has_text_from(char *const *fields, int first_index)
{
    for (int i = first_index; i < names_count(fields); i++)
        if (*fields[i])
            return true;
    return false;
}

static bool read_row(struct table_reader *reader, struct annotation *annotation, GError **error)
{
    int column_count = names_count(reader->layout.header);
    if (has_text_from(reader->fields, column_count) ||
        (reader->layout.kind >= TABLE_CORNERS && names_count(reader->fields) < column_count &&
         has_text_from(reader->fields, 1)))
        return fail(error, ERROR_INVALID_ARGUMENT, "the row has %d fields; expected %d",
                    names_count(reader->fields), column_count);
    if (reader->layout.kind == TABLE_ONE_HOT) {
        read_one_hot_row(reader, annotation);
        return true;
    }
    if (reader->layout.kind == TABLE_LABELS && read_json_cells(reader, annotation, error))
        return !*error;
    const char *class_name = get_class_name(reader, error);
    if (!class_name)
        return false;
    if (has_box(reader))
        return read_box(reader, annotation, class_name, error);
    if (*class_name && reader->layout.indices[COLUMN_CLASS] >= 0)
        annotation_add_label(reader->state, annotation, class_name);
    return true;
}

/* Blank rows, comments, and the header again where two tables were concatenated. */
static bool is_filler_row(const struct table_reader *reader, bool has_header)
{
    bool is_comment =
        *reader->fields[0] == '#' && !path_has_image_extension(get_field(reader, COLUMN_IMAGE));
    return !has_text_from(reader->fields, 0) || is_comment ||
           (has_header && g_strv_equal((const char *const *)reader->fields,
                                       (const char *const *)reader->layout.header));
}

static bool check_syntax(struct csv_cursor cursor, GError **error)
{
    for (GStrv fields; (fields = csv_read_record(&cursor, &(int){0}, error));)
        g_strfreev(fields);
    return !*error;
}

static void read_table(struct table_reader *reader)
{
    guint first_annotation = reader->state->annotations->len;
    struct csv_cursor cursor = reader->layout.rows;
    bool has_header = cursor.position != reader->file->text;
    for (GStrv fields; (fields = csv_read_record(&cursor, &reader->line, NULL));
         g_strfreev(fields)) {
        reader->fields = fields;
        if (is_filler_row(reader, has_header))
            continue;
        struct annotation *annotation = get_row_annotation(reader);
        annotation->entry_count++;
        GError *error = NULL;
        read_row(reader, annotation, &error);
        annotation_set_error(annotation, reader->line, error);
    }
    bool has_fractions =
        reader->layout.kind >= TABLE_CORNERS && reader->max_coordinate <= MAX_FRACTION;
    for (guint i = first_annotation; i < reader->state->annotations->len; i++)
        ((struct annotation *)reader->state->annotations->pdata[i])->is_normalized |= has_fractions;
}

void read_tables(import_state *state)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        bool may_be_table =
            path_has_extension(file->path, "csv tsv") ||
            (path_has_extension(file->path, "txt") && file->text && g_ascii_isalpha(*file->text));
        if (!is_unread(file, FILE_TEXT) || file->error || !may_be_table)
            continue;
        g_autoptr(GHashTable) annotations =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        struct table_reader reader = {.state = state, .file = file, .annotations = annotations};
        if (detect_table_layout(state, file, &reader.layout, &file->error) &&
            check_syntax(reader.layout.rows, &file->error)) {
            read_table(&reader);
            finish_file(file);
        }
        g_strfreev(reader.layout.header);
    }
}
