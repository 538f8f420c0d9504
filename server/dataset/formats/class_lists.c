/* Files that name the classes and give them their ids, mask values or mask colors. */
#include "base/names.h"
#include "dataset/formats/formats.h"
#include "dataset/match.h"

static bool is_background(const char *name)
{
    return g_regex_match_simple("^_*background_*$", name, G_REGEX_CASELESS, 0);
}

/* Returns the first group of `pattern`, for each line that matches it. */
static GStrv match_lines(const struct file *file, const char *pattern)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GStrvBuilder) groups = g_strv_builder_new();
    for (g_regex_match(regex, file->text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_strv_builder_take(groups, g_match_info_fetch(match, 1));
    return g_strv_builder_end(groups);
}

static GStrv get_nonblank_lines(const struct file *file)
{
    return match_lines(file, "^[ \\t]*(\\S.*?)[ \\t]*$");
}

/* The background's color is at index 0, whatever its position in the list. */
static void add_mask_color(import_state *state, const char *name, const GArray *components)
{
    if (!components || components->len != 3)
        return;
    guint32 color = 0;
    for (guint i = 0; i < components->len; i++)
        color = color << 8 | (guint8)CLAMP(g_array_index(components, float, i), 0, G_MAXUINT8);
    if (!state->mask_colors) {
        state->mask_colors = g_array_new(FALSE, FALSE, sizeof(guint32));
        g_array_append_val(state->mask_colors, (guint32){0});
    }
    if (is_background(name))
        g_array_index(state->mask_colors, guint32, 0) = color;
    else
        g_array_append_val(state->mask_colors, color);
}

/* CVAT's labelmap.txt has a line "name:r,g,b:parts:actions" for each mask value. */
static GStrv parse_label_map(import_state *state, const struct file *file)
{
    g_auto(GStrv) lines = get_nonblank_lines(file);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_clear_pointer(&state->mask_colors, g_array_unref);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        /* Datumaro lists VOC's void color as a class. */
        if (**line == '#' || g_str_has_prefix(*line, "ignored:224,224,192"))
            continue;
        g_autoptr(GArray) color = fields[1] ? parse_numbers(fields[1], ", ", NULL) : NULL;
        add_mask_color(state, fields[0], color);
        g_strv_builder_add(names, fields[0]);
    }
    return g_strv_builder_end(names);
}

/* Datumaro's dataset_meta.json has `label_map`, from ids to names, and a color for each id. */
static GStrv parse_dataset_meta(import_state *state, const struct file *file)
{
    const json_t *label_map = json_object_get(file->json, "label_map");
    const json_t *colors = json_object_get(file->json, "segmentation_colors");
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_clear_pointer(&state->mask_colors, g_array_unref);
    for (size_t id = 0; id < json_object_size(label_map); id++) {
        g_autofree char *key = g_strdup_printf("%zu", id);
        const char *name = json_get_string(label_map, key);
        g_autoptr(GArray) color = parse_json_numbers(json_array_get(colors, id), NULL);
        add_mask_color(state, name ? name : "", color);
        g_strv_builder_add(names, name ? name : "");
    }
    return g_strv_builder_end(names);
}

/* labels.txt is also a common name for a table of images and their labels. */
static bool mentions_image(const import_state *state, const struct file *file)
{
    g_auto(GStrv) first_fields = match_lines(file, "^[ \\t]*([^\\s,;]+)[ \\t,;]+\\S");
    for (char **field = first_fields; *field; field++)
        if (find_samples_by_name(state, *field))
            return true;
    return looks_like_yolo_labels(file);
}

static bool is_plain_list(const import_state *state, const struct file *file)
{
    return path_is_named(file->path, "classes.txt") ||
           path_is_named(file->path, "class_names.txt") ||
           path_has_extension(file->path, "names labels") ||
           (path_is_named(file->path, "labels.txt") && !mentions_image(state, file));
}

/* Returns NULL for a file that is not a class list. */
static GStrv parse_class_list(import_state *state, const struct file *file)
{
    if (is_unread(file, FILE_JSON) && path_is_named(file->path, "dataset_meta.json") &&
        json_object_get(file->json, "label_map"))
        return parse_dataset_meta(state, file);
    if (!is_unread(file, FILE_TEXT))
        return NULL;
    if (is_plain_list(state, file))
        return get_nonblank_lines(file);
    if (path_is_named(file->path, "labelmap.txt"))
        return parse_label_map(state, file);
    if (path_is_named(file->path, "_classes.csv") && g_str_has_prefix(file->text, "Pixel Value"))
        return match_lines(file, "^\\d+, *(\\S.*?) *$"); /* Roboflow's, for masks */
    return NULL;
}

/* A list of mask values may name the background's. In a list of YOLO ids, every name has an id. */
static bool may_name_background(const import_state *state, const struct file *list)
{
    bool has_masks = false;
    for (guint i = 0; i < state->files->len; i++) {
        const struct file *file = get_file(state, i);
        has_masks |= file->kind == FILE_MASK;
        if (file->kind == FILE_TEXT && looks_like_yolo_labels(file))
            return false;
    }
    return has_masks || path_is_named(list->path, "labelmap.txt") ||
           (list->text && strstr(list->text, "_background_"));
}

bool declare_classes(import_state *state, struct file *list, char *const *names, GError **error)
{
    bool has_reserved_name = false;
    for (char *const *name = names; *name; name++)
        has_reserved_name |= is_background(*name) || g_str_equal(*name, "__ignore__");
    bool drops_reserved_names = has_reserved_name && may_name_background(state, list);
    int next_id = 0;
    for (char *const *name = names; *name; name++) {
        if (drops_reserved_names && (is_background(*name) || g_str_equal(*name, "__ignore__")))
            continue;
        int class = intern_class(state, *name, error);
        if (class < 0) {
            g_prefix_error(error, "%s: ", list->path);
            return false;
        }
        if (class != next_id++)
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "%s names the class '%s' twice, or with another id than a second list does",
                        list->path, *name);
    }
    state->has_class_list = state->classes != NULL;
    list->disposition = DISPOSITION_USED;
    return true;
}

/* labelme_export_json numbers each image's classes separately, in its label_names.txt. */
static bool read_mask_legend(import_state *state, struct file *file, GError **error)
{
    g_auto(GStrv) names = get_nonblank_lines(file);
    g_autoptr(GByteArray) legend = g_byte_array_new();
    for (char **name = names; *name; name++) {
        int class = intern_object_class(state, *name, error);
        if (class == CLASS_INVALID)
            return false;
        g_byte_array_append(legend, &(guint8){get_mask_value(class)}, 1);
    }
    if (legend->len && legend->len <= MASK_UNKNOWN) {
        g_hash_table_insert(state->mask_legends, file->directory, g_steal_pointer(&legend));
        file->disposition = DISPOSITION_USED;
    }
    return true;
}

bool read_class_lists(import_state *state, GError **error)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        g_auto(GStrv) names = parse_class_list(state, file);
        if (names &&
            !(check_file_is_decoded(file, error) && declare_classes(state, file, names, error)))
            return false;
    }
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (is_unread(file, FILE_TEXT) && path_is_named(file->path, "label_names.txt") &&
            !(check_file_is_decoded(file, error) && read_mask_legend(state, file, error)))
            return false;
    }
    return true;
}
