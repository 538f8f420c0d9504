/* Whole-image labels from the names of the directories that hold the images. */
#include "base/names.h"
#include "dataset/formats/formats.h"

static char *const *get_directory_names(const import_state *state, guint index)
{
    return get_pending_sample(state, index)->image->directory->names;
}

/* The number of leading directories that all images share, which therefore name no class. */
static int count_common_directories(const import_state *state)
{
    const struct directory *first = get_pending_sample(state, 0)->image->directory;
    int count = names_count(first->names);
    for (guint i = 1; i < state->samples->len; i++)
        for (int depth = 0; depth < count; depth++)
            if (g_strcmp0(get_directory_names(state, i)[depth], first->names[depth]) != 0)
                count = depth;
    if (!count || first->split == SPLIT_NONE)
        return count;
    /* In test/smoke/, the only directory is still a class. */
    g_autofree char *inside_split =
        g_strdup_printf("%s/%s/", split_names[first->split], first->names[count - 1]);
    return strstr(first->key, inside_split) ? count - 1 : count;
}

static bool label_by_directory(import_state *state, GError **error)
{
    int depth = count_common_directories(state);
    clear_classes(state);
    for (guint i = 0; i < state->samples->len; i++) {
        const char *name = get_directory_names(state, i)[depth];
        int class = name ? intern_class(state, name, error) : NO_LABEL;
        if (name && class < 0)
            return false;
        get_pending_sample(state, i)->sample.label = class;
    }
    names_add(&state->formats, state->classes ? "folders" : "unlabelled");
    return true;
}

/* The names of the first directory that is named for a class, or NULL. */
static char *const *find_class_directory(const import_state *state)
{
    int common_count = count_common_directories(state);
    char *const *previous = NULL;
    for (guint i = 0; i < state->samples->len; i++) {
        char *const *names = get_directory_names(state, i);
        int count = names_count(names);
        if (names != previous && count > common_count &&
            names_find(state->classes, names[count - 1]) >= 0)
            return names;
        previous = names;
    }
    return NULL;
}

/* Beside label files, directories are labels only if one is named for a class: it and its siblings.
 */
static bool label_beside_label_files(import_state *state, GError **error)
{
    char *const *example = find_class_directory(state);
    int depth = names_count(example) - 1;
    for (guint i = 0; example && i < state->samples->len; i++) {
        sample *s = &get_pending_sample(state, i)->sample;
        char *const *names = get_directory_names(state, i);
        bool is_sibling = names_count(names) == depth + 1;
        for (int level = 0; level < depth && is_sibling; level++)
            is_sibling = g_str_equal(names[level], example[level]);
        if (!is_sibling || s->label != NO_LABEL)
            continue;
        s->label = intern_class(state, names[depth], error);
        if (s->label < 0)
            return false;
        names_add(&state->formats, "folders");
    }
    return true;
}

bool read_class_directories(import_state *state, GError **error)
{
    return state->formats ? label_beside_label_files(state, error)
                          : label_by_directory(state, error);
}
