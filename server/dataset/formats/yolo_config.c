/* Ultralytics' dataset configuration, usually data.yaml. */
#include "base/yaml.h"
#include "dataset/accounting.h"
#include "dataset/declared_splits.h"
#include "dataset/formats/formats.h"

static bool is_dataset_config(const struct file *file)
{
    return is_unread(file, FILE_TEXT) && path_has_extension(file->path, "yaml yml") &&
           g_regex_match_simple("(^|[{,])[\\s\"']*(names|train)[\"']?\\s*:", file->text,
                                G_REGEX_MULTILINE, 0);
}

/* `names` is a list, or a map from ids. */
static GStrv parse_names(const struct file *file, const json_t *names, GError **error)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (size_t id = 0; id < MAX(json_array_size(names) + json_object_size(names), 1); id++) {
        g_autofree char *key = g_strdup_printf("%zu", id);
        char *name = json_scalar_to_string(json_is_array(names) ? json_array_get(names, id)
                                                                : json_object_get(names, key));
        if (!name)
            return fail_null(
                error, ERROR_INVALID_ARGUMENT,
                "%s has no name for class %zu; expected a line like names: [fire, smoke]",
                file->path, id);
        g_strv_builder_take(list, name);
    }
    return g_strv_builder_end(list);
}

/* `kpt_shape` is [keypoints, values per keypoint]. */
static void read_keypoint_shape(import_state *state, const json_t *shape)
{
    enum { MAX_KEYPOINTS = 10000, MAX_DIMENSIONS = 3 };
    int keypoint_count = parse_json_dimension(json_array_get(shape, 0));
    int dimension_count = parse_json_dimension(json_array_get(shape, 1));
    if (keypoint_count && keypoint_count <= MAX_KEYPOINTS && dimension_count <= MAX_DIMENSIONS)
        state->keypoint_value_count = keypoint_count * dimension_count;
}

static bool read_config(import_state *state, struct file *file, GHashTable *configured_directories,
                        GError **error)
{
    if (!check_file_is_decoded(file, error))
        return false;
    g_autoptr(GBytes) text = g_bytes_new_static(file->text, strlen(file->text));
    json_auto_t *document = yaml_parse(text, file->path, error);
    if (!document)
        return false;
    const json_t *names = json_object_get(document, "names");
    g_auto(GStrv) classes = names ? parse_names(file, names, error) : NULL;
    if (names && !(classes && declare_classes(state, file, classes, error)))
        return false;
    read_keypoint_shape(state, json_object_get(document, "kpt_shape"));
    file->disposition = DISPOSITION_USED;
    if (!json_object_get(document, "train") && !json_object_get(document, "val"))
        return true;
    if (g_hash_table_add(configured_directories, file->directory))
        return apply_config_splits(state, file, document, error);
    add_warning(state, file->path, 0,
                "its splits are not used: another configuration beside it gives them");
    return true;
}

bool read_yolo_configs(import_state *state, GError **error)
{
    g_autoptr(GHashTable) configured_directories = g_hash_table_new(NULL, NULL);
    /* data.yaml takes precedence over variants of it, such as cross-validation folds. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < state->files->len; i++) {
            struct file *file = get_file(state, i);
            if ((pass == 1 || path_is_named(file->path, "data.yaml")) && is_dataset_config(file) &&
                !read_config(state, file, configured_directories, error))
                return false;
        }
    }
    return true;
}
