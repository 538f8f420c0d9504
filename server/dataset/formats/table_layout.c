#include "dataset/formats/table_layout.h"

#include "base/names.h"
#include "dataset/match.h"

/* A spreadsheet may have a title above the header. */
enum { MAX_LEADING_RECORDS = 10 };

/* In lower case without punctuation. An earlier name takes precedence. */
static const char *const COLUMN_NAMES[COLUMN_COUNT] = {
    [COLUMN_IMAGE] = ("filename filepath imagepath imagename imagefile image file path imgpath "
                      "imgname img imageid imageurl name id"),
    [COLUMN_CLASS] = ("class label classname labelname categoryname choice category classes labels "
                      "tag target classid labelid categoryid name"),
    [COLUMN_SPLIT] = "split subset set",
    [COLUMN_X_MIN] = "xmin minx x1 left xtl bboxxmin bboxx bboxleft x",
    [COLUMN_Y_MIN] = "ymin miny y1 top ytl bboxymin bboxy bboxtop y",
    [COLUMN_X_MAX] = "xmax maxx x2 right xbr bboxxmax",
    [COLUMN_Y_MAX] = "ymax maxy y2 bottom ybr bboxymax",
    [COLUMN_X_CENTER] = "xcenter centerx xcentre cx xc",
    [COLUMN_Y_CENTER] = "ycenter centery ycentre cy yc",
    [COLUMN_WIDTH] = "bboxwidth boxwidth bboxw w width",
    [COLUMN_HEIGHT] = "bboxheight boxheight bboxh h height",
    [COLUMN_IMAGE_WIDTH] = "imagewidth imgwidth width",
    [COLUMN_IMAGE_HEIGHT] = "imageheight imgheight height",
    [COLUMN_ROTATION] = "rotation",
    [COLUMN_CROWD] = "iscrowd isgroupof difficult",
    [COLUMN_UNSUPPORTED] = ("bbox box boxes bboxes points polygon segmentation x0 x3 angle "
                            "regionshapeattributes encodedpixels"),
};

static char *normalize_column_name(const char *name)
{
    GString *normalized = g_string_new(NULL);
    for (; *name; name++)
        if (g_ascii_isalnum(*name) || (guchar)*name >= 0x80)
            g_string_append_c(normalized, g_ascii_tolower(*name));
    return g_string_free(normalized, FALSE);
}

static void find_columns(struct table_layout *layout)
{
    g_auto(GStrv) names = g_new0(char *, names_count(layout->header) + 1);
    for (int i = 0; layout->header[i]; i++)
        names[i] = normalize_column_name(layout->header[i]);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_auto(GStrv) synonyms = g_strsplit(COLUMN_NAMES[column], " ", -1);
        int index = -1;
        for (char **synonym = synonyms; *synonym && index < 0; synonym++)
            index = names_find(names, *synonym);
        bool is_taken = column != COLUMN_IMAGE && index == layout->indices[COLUMN_IMAGE];
        layout->indices[column] = is_taken ? -1 : index;
    }
    layout->is_from_label_studio =
        names_find(names, "annotationid") >= 0 && names_find(names, "leadtime") >= 0;
}

static bool has_columns(const struct table_layout *layout, enum column first, enum column second)
{
    return layout->indices[first] >= 0 && layout->indices[second] >= 0;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, G_CSET_DIGITS "+-.")];
}

/* keras-retinanet's "path,x1,y1,x2,y2,class", or "path,class". */
static bool assume_headerless_layout(struct table_layout *layout)
{
    char *const *fields = layout->header;
    int count = names_count(fields);
    for (int column = 0; column < COLUMN_COUNT; column++)
        layout->indices[column] = -1;
    layout->indices[COLUMN_IMAGE] = 0;
    layout->indices[COLUMN_CLASS] = count - 1;
    layout->kind = count == 2 ? TABLE_LABELS : TABLE_CORNERS;
    if (count != 6)
        return count == 2;
    for (int i = 0; i < 4; i++) {
        layout->indices[COLUMN_X_MIN + i] = 1 + i;
        if (*fields[1 + i] && !is_number(fields[1 + i]))
            return false;
    }
    return !is_number(fields[count - 1]);
}

/* Outside Roboflow's file, columns of 0 and 1 could be metadata unless each row has a single 1. */
static bool is_one_hot(const struct file *file, const struct table_layout *layout)
{
    if (path_is_named(file->path, "_classes.csv"))
        return true;
    struct csv_cursor cursor = layout->rows;
    for (;;) {
        g_auto(GStrv) fields = csv_read_record(&cursor, &(int){0}, NULL);
        if (!fields)
            return names_count(layout->header) > 2;
        int one_count = 0;
        for (int i = 0; fields[i]; i++) {
            bool is_flag = i != layout->indices[COLUMN_IMAGE] && i != layout->indices[COLUMN_SPLIT];
            if (is_flag && *fields[i] && !g_str_equal(fields[i], "0") &&
                !g_str_equal(fields[i], "1"))
                return false;
            one_count += is_flag && g_str_equal(fields[i], "1");
        }
        if (one_count != 1 && fields[0] && *fields[0])
            return false;
    }
}

static bool choose_kind(const import_state *state, const struct file *file,
                        struct table_layout *layout, GError **error)
{
    bool has_corner = has_columns(layout, COLUMN_X_MIN, COLUMN_Y_MIN);
    bool has_size = has_columns(layout, COLUMN_WIDTH, COLUMN_HEIGHT);
    bool has_class = layout->indices[COLUMN_CLASS] >= 0;
    bool has_coordinate = layout->indices[COLUMN_UNSUPPORTED] >= 0;
    for (int column = COLUMN_X_MIN; column <= COLUMN_Y_CENTER; column++)
        has_coordinate |= layout->indices[column] >= 0;
    if (layout->is_from_label_studio || !has_coordinate) {
        layout->kind = has_class || layout->is_from_label_studio ? TABLE_LABELS : TABLE_ONE_HOT;
        return layout->kind == TABLE_LABELS || is_one_hot(file, layout);
    }
    if (layout->indices[COLUMN_UNSUPPORTED] >= 0)
        return fail(error, ERROR_UNSUPPORTED,
                    "its column '%.40s' is ambiguous; a box needs xmin, ymin, xmax and ymax",
                    layout->header[layout->indices[COLUMN_UNSUPPORTED]]);
    if (has_corner && has_columns(layout, COLUMN_X_MAX, COLUMN_Y_MAX))
        layout->kind = TABLE_CORNERS;
    else if (has_size && has_columns(layout, COLUMN_X_CENTER, COLUMN_Y_CENTER))
        layout->kind = TABLE_CENTER_AND_SIZE;
    else if (has_size && has_corner)
        layout->kind = TABLE_CORNER_AND_SIZE;
    else
        return fail(error, ERROR_UNSUPPORTED,
                    "its box columns are incomplete; a box needs xmin, ymin, xmax and ymax");
    if (layout->kind != TABLE_CORNERS &&
        layout->indices[COLUMN_WIDTH] == layout->indices[COLUMN_IMAGE_WIDTH])
        layout->indices[COLUMN_IMAGE_WIDTH] = -1;
    return has_class || names_count(state->classes) == 1 ||
           fail(error, ERROR_UNSUPPORTED, "it has boxes but no 'class' column");
}

/* Leaves layout->header set if it finds the header or the first record of data. */
static bool find_header(const import_state *state, const struct file *file, char delimiter,
                        struct table_layout *layout, bool *has_header)
{
    struct csv_cursor cursor = {.position = file->text, .line = 1, .delimiter = delimiter};
    for (int i = 0; i < MAX_LEADING_RECORDS; i++) {
        struct csv_cursor start = cursor;
        layout->header = csv_read_record(&cursor, &(int){0}, NULL);
        if (!layout->header)
            return false;
        if (names_count(layout->header) > 1) {
            find_columns(layout);
            g_autofree char *path = path_normalize(layout->header[0]);
            bool is_data = path_has_image_extension(path) && find_samples_by_name(state, path);
            *has_header = !is_data && layout->indices[COLUMN_IMAGE] >= 0;
            layout->rows = *has_header ? cursor : start;
            if (*has_header || (i == 0 && is_data))
                return true;
        }
        g_clear_pointer(&layout->header, g_strfreev);
    }
    return false;
}

bool detect_table_layout(const import_state *state, const struct file *file,
                         struct table_layout *layout, GError **error)
{
    *layout = (struct table_layout){0};
    bool has_header = false;
    const char *delimiter = ",\t;|";
    while (*delimiter && !find_header(state, file, *delimiter, layout, &has_header))
        delimiter++;
    bool is_table = *delimiter && (has_header ? choose_kind(state, file, layout, error)
                                              : assume_headerless_layout(layout));
    if (!is_table)
        g_clear_pointer(&layout->header, g_strfreev);
    return is_table;
}
