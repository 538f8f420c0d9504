#include "dataset/declared_splits.h"

#include "dataset/accounting.h"
#include "dataset/match.h"

/* Which samples each split lists. A sample may be in several. */
typedef struct split_members {
    GHashTable *sets[SPLIT_COUNT];
} split_members;

static struct split_members split_members_new(void)
{
    struct split_members members;
    for (int split = 0; split < SPLIT_COUNT; split++)
        members.sets[split] = g_hash_table_new(NULL, NULL);
    return members;
}

static void split_members_clear(struct split_members *members)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        g_hash_table_unref(members->sets[split]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(split_members, split_members_clear)

static GPtrArray *match_list_line(const import_state *state, const struct file *list,
                                  const char *line, enum split split)
{
    g_autofree char *name = path_normalize(line);
    GSList *candidates = find_samples_by_name(state, name);
    struct image_reference reference = {.name = name, .directory = list->directory, .split = split};
    /* A line with a directory says where the image is, even if that is under another split. */
    if (strchr(name, '/')) {
        reference.split = SPLIT_NONE;
        GPtrArray *matches = select_best_matches(candidates, reference);
        if (matches->len == 1)
            return matches;
        g_ptr_array_unref(matches);
        reference.split = split;
    }
    g_autoptr(GPtrArray) matches = select_best_matches(candidates, reference);
    reference.split = SPLIT_NONE;
    return matches->len ? g_steal_pointer(&matches) : select_best_matches(candidates, reference);
}

/* Leaves the file unread if no line of it is an image's name, as in a list with labels. */
static void read_list(import_state *state, struct file *list, enum split split, GHashTable *members)
{
    g_autoptr(GString) text = g_string_new(list->text);
    g_string_replace(text, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\r\n", -1);
    g_autoptr(GArray) unmatched_indices = g_array_new(FALSE, FALSE, sizeof(int));
    int matched_count = 0;
    for (int i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i]))
            continue;
        bool has_several_fields =
            strchr(lines[i], ' ') && !path_has_image_extension(lines[i]) &&
            !g_hash_table_contains(state->samples_by_stem, path_get_name(lines[i]));
        g_autoptr(GPtrArray) matches =
            has_several_fields ? g_ptr_array_new() : match_list_line(state, list, lines[i], split);
        for (guint m = 0; m < matches->len; m++)
            g_hash_table_add(members, matches->pdata[m]);
        if (matches->len)
            matched_count++;
        else
            g_array_append_val(unmatched_indices, i);
    }
    if (list->disposition != DISPOSITION_PENDING || (!matched_count && unmatched_indices->len))
        return;
    for (guint i = 0; i < unmatched_indices->len; i++) {
        int index = g_array_index(unmatched_indices, int, i);
        add_warning(state, list->path, index + 1, "no single image in the archive matches '%.200s'",
                    lines[index]);
    }
    state->entry_counts[DISPOSITION_USED] += matched_count;
    state->entry_counts[DISPOSITION_REPORTED] += unmatched_indices->len;
    list->disposition = DISPOSITION_USED;
}

static guint count_common_members(GHashTable *a, GHashTable *b)
{
    guint count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, a);
    for (void *member; g_hash_table_iter_next(&iterator, &member, NULL);)
        count += g_hash_table_contains(b, member);
    return count;
}

/* An image in two splits goes to the held-out one, unless that would leave nothing to train on. */
static void assign_members(import_state *state, const char *source_path,
                           struct split_members *members)
{
    GHashTable *train = members->sets[SPLIT_TRAIN];
    for (int split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        guint common_count = count_common_members(members->sets[split], train);
        if (common_count && common_count == g_hash_table_size(train)) {
            add_warning(state, source_path, 0,
                        "the %s split includes all of train, so it is not used",
                        split_names[split]);
            g_hash_table_remove_all(members->sets[split]);
        } else if (common_count) {
            add_warning(state, source_path, 0, "%u images are in train and %s; they go to %s only",
                        common_count, split_names[split], split_names[split]);
        }
    }
    static const enum split BY_RISING_PRECEDENCE[] = {SPLIT_TRAIN, SPLIT_TEST, SPLIT_VAL};
    for (gsize i = 0; i < G_N_ELEMENTS(BY_RISING_PRECEDENCE); i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, members->sets[BY_RISING_PRECEDENCE[i]]);
        for (void *member; g_hash_table_iter_next(&iterator, &member, NULL);) {
            struct pending_sample *pending = member;
            pending->sample.split = BY_RISING_PRECEDENCE[i];
            pending->has_declared_split = true;
        }
    }
}

/* "val.txt", "val2017.txt" and Ultralytics' "autosplit_val.txt". */
static enum split get_list_split(const struct file *file)
{
    static const char PREFIX[] = "autosplit_";
    g_autofree char *stem = path_get_stem(file->path);
    return parse_split_name(g_str_has_prefix(stem, PREFIX) ? stem + strlen(PREFIX) : stem);
}

bool read_split_lists(import_state *state, GError **error)
{
    bool has_config_splits = false;
    for (guint i = 0; i < state->samples->len; i++)
        has_config_splits |= get_pending_sample(state, i)->has_declared_split;
    g_auto(split_members) members = split_members_new();
    const char *last_path = NULL;
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (!is_unread(file, FILE_TEXT) || !path_has_extension(file->path, "txt"))
            continue;
        enum split split = get_list_split(file);
        g_autofree char *stem = path_get_stem(file->path);
        if (split == SPLIT_NONE || g_hash_table_contains(state->samples_by_stem, stem))
            continue;
        if (!check_file_is_decoded(file, error))
            return false;
        if (has_config_splits) {
            report_file(state, file, 0, "not read: the YAML configuration gives the splits");
            continue;
        }
        read_list(state, file, split, members.sets[split]);
        last_path = file->path;
    }
    assign_members(state, last_path, &members);
    return true;
}

static bool is_under(const char *path, const char *directory)
{
    return !*directory || (g_str_has_prefix(path, directory) && path[strlen(directory)] == '/');
}

/* The archive's text files, and every directory above an image, by path. Directories map to NULL.
 */
static GHashTable *index_split_sources(const import_state *state)
{
    GHashTable *sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct directory *previous = NULL;
    for (guint i = 0; i < state->samples->len; i++) {
        const struct directory *directory = get_pending_sample(state, i)->image->directory;
        for (gsize end = 0; directory != previous && end <= strlen(directory->path); end++)
            if (end == 0 || directory->path[end] == '/' || !directory->path[end])
                g_hash_table_insert(sources, g_strndup(directory->path, end), NULL);
        previous = directory;
    }
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (file->kind == FILE_TEXT && file->text && file->directory->role != ROLE_LABELS)
            g_hash_table_insert(sources, g_strdup(file->path), file);
    }
    return sources;
}

/* Joins the parts and resolves "." and "..", relative to the archive's root. */
static char *join_paths(const char *directory, const char *relative)
{
    g_autofree char *joined = g_build_path("/", "/", directory, relative, NULL);
    g_autofree char *absolute = g_canonicalize_filename(joined, "/");
    return g_strdup(absolute + strspn(absolute, "/"));
}

static char *find_only_path_ending_with(GHashTable *sources, const char *suffix)
{
    g_autofree char *ending = g_strconcat("/", suffix, NULL);
    const char *found = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sources);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);) {
        if (!g_str_equal(path, suffix) && !g_str_has_suffix(path, ending))
            continue;
        if (found)
            return NULL;
        found = path;
    }
    return g_strdup(found);
}

/*
 * A configuration's paths are relative to its `path`, which is usually a directory on its author's
 * machine. So leading components are dropped until the rest is in the archive.
 */
static char *resolve_entry(GHashTable *sources, const struct file *config, const char *root,
                           const char *entry)
{
    g_autofree char *normalized = path_normalize(entry);
    g_autofree char *normalized_root = path_normalize(root ? root : "");
    g_autofree char *rooted = g_build_path("/", normalized_root, normalized, NULL);
    g_autofree char *exact = join_paths(config->directory->path, rooted);
    if (g_hash_table_contains(sources, exact))
        return g_steal_pointer(&exact);
    g_autofree char *relative = join_paths("", rooted);
    const char *suffix = relative;
    for (bool is_last = false; !is_last; suffix += strcspn(suffix, "/") + 1) {
        g_autofree char *beside_config = join_paths(config->directory->path, suffix);
        if (g_hash_table_contains(sources, beside_config))
            return g_steal_pointer(&beside_config);
        char *elsewhere = find_only_path_ending_with(sources, suffix);
        if (elsewhere)
            return elsewhere;
        /* What remains must still tell this split's directory from another's. */
        g_autofree char *component = g_strndup(suffix, strcspn(suffix, "/"));
        const char *rest = suffix + strlen(component);
        is_last = !*rest || (g_str_equal(rest, "/images") && !g_str_equal(entry, "images"));
    }
    return NULL;
}

static void add_entry_members(import_state *state, GHashTable *sources, const char *path,
                              enum split split, GHashTable *members)
{
    struct file *list = g_hash_table_lookup(sources, path);
    if (list) {
        read_list(state, list, split, members);
        return;
    }
    for (guint i = 0; i < state->samples->len; i++)
        if (is_under(get_pending_sample(state, i)->image->path, path))
            g_hash_table_add(members, get_pending_sample(state, i));
}

static bool has_directory_for_split(const import_state *state, enum split split)
{
    for (guint i = 0; i < state->samples->len; i++)
        if (get_pending_sample(state, i)->image->directory->split == split)
            return true;
    return false;
}

/* Images that the configuration leaves out are not part of its dataset. */
static void exclude_unlisted_samples(import_state *state, const struct file *config,
                                     const bool is_complete[SPLIT_COUNT])
{
    g_autofree char *reason = g_strdup_printf("no split in %s includes it", config->path);
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        if (!pending->has_declared_split && is_complete[pending->sample.split] &&
            is_under(pending->image->path, config->directory->path) &&
            !pending->image->directory->is_unlabeled)
            exclude_sample(pending, pending->image, 0, reason);
    }
}

bool apply_config_splits(import_state *state, const struct file *config, const json_t *document,
                         GError **error)
{
    g_autoptr(GHashTable) sources = index_split_sources(state);
    g_auto(split_members) members = split_members_new();
    bool has_missing_entry[SPLIT_COUNT] = {0};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)document, key, value) {
        enum split split = parse_split_name(key);
        size_t entry_count = json_is_array(value) ? json_array_size(value) : 1;
        for (size_t i = 0; split != SPLIT_NONE && i < entry_count; i++) {
            const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
            g_autofree char *entry = json_scalar_to_string(item);
            if (!entry || !*entry)
                continue;
            g_autofree char *path =
                resolve_entry(sources, config, json_get_string(document, "path"), entry);
            const struct file *list = path ? g_hash_table_lookup(sources, path) : NULL;
            if (list && !check_file_is_decoded(list, error))
                return false;
            if (path)
                add_entry_members(state, sources, path, split, members.sets[split]);
            has_missing_entry[split] |= !path;
            /* Roboflow lists a test split whether or not there is one. */
            if (!path && split != SPLIT_TEST && !has_directory_for_split(state, split))
                add_warning(state, config->path, 0, "its %s split, '%.200s', is not in the archive",
                            key, entry);
        }
    }
    assign_members(state, config->path, &members);
    bool is_complete[SPLIT_COUNT];
    for (int split = 0; split < SPLIT_COUNT; split++)
        is_complete[split] = g_hash_table_size(members.sets[split]) && !has_missing_entry[split];
    /* An unlisted image may be what a missing entry meant. */
    is_complete[SPLIT_TRAIN] &= !has_missing_entry[SPLIT_VAL];
    exclude_unlisted_samples(state, config, is_complete);
    return true;
}
