#include "dataset/match.h"

#include "base/names.h"
#include "dataset/accounting.h"

struct matcher {
    import_state *state;
    GHashTable *paired_directories;    /* of label files, where some file matched by key */
    GHashTable *samples_by_loose_stem; /* built on first use */
    GHashTable *inexact_annotations;   /* those that a fallback rule bound */
};

static int count_common_leading_names(char *const *a, char *const *b)
{
    int count = 0;
    while (a[count] && g_strcmp0(a[count], b[count]) == 0)
        count++;
    return count;
}

static int count_common_trailing_components(const char *path, const char *name)
{
    int count = 0;
    const char *a = path + strlen(path);
    const char *b = name + strlen(name);
    for (; a > path && b > name && a[-1] == b[-1]; a--, b--)
        count += a[-1] == '/';
    bool ends_at_boundary = (a == path || a[-1] == '/') && (b == name || b[-1] == '/');
    return count + ends_at_boundary;
}

/* Higher is more likely; negative if the two cannot belong together. */
static int score_match(const struct image_reference *reference, const struct file *image_file)
{
    enum { PATH_WEIGHT = 10000, SPLIT_WEIGHT = 100 };
    const struct directory *directory = image_file->directory;
    int score = count_common_leading_names(reference->directory->names, directory->names);
    if (reference->split != SPLIT_NONE && directory->split != SPLIT_NONE) {
        if (reference->split != directory->split)
            return -1;
        score += SPLIT_WEIGHT;
    }
    if (reference->subset && names_find(directory->names, reference->subset) >= 0)
        score += SPLIT_WEIGHT;
    if (reference->name)
        score += PATH_WEIGHT * count_common_trailing_components(image_file->path, reference->name);
    return score;
}

GPtrArray *select_best_matches(GSList *candidates, struct image_reference reference)
{
    GPtrArray *matches = g_ptr_array_new();
    int best_score = 0;
    for (; candidates; candidates = candidates->next) {
        int score = score_match(&reference, ((struct pending_sample *)candidates->data)->image);
        if (score > best_score)
            g_ptr_array_set_size(matches, 0);
        best_score = MAX(best_score, score);
        if (score == best_score)
            g_ptr_array_add(matches, candidates->data);
    }
    for (guint i = 1; i < matches->len; i++) {
        const struct pending_sample *first = matches->pdata[0];
        const struct pending_sample *other = matches->pdata[i];
        if (other->image->size != first->image->size)
            g_ptr_array_set_size(matches, 0);
    }
    return matches;
}

GSList *find_samples_by_name(const import_state *state, const char *name)
{
    GSList *samples = path_has_image_extension(name)
                          ? NULL
                          : g_hash_table_lookup(state->samples_by_stem, path_get_name(name));
    if (samples)
        return samples;
    g_autofree char *stem = path_get_stem(name);
    return g_hash_table_lookup(state->samples_by_stem, stem);
}

/* The stem of the image that a per-image label file is named for. */
static char *get_image_stem(const struct annotation *annotation)
{
    static const char MASK_SUFFIX[] = "_mask";
    if (annotation->format == FORMAT_MASKS && annotation->image_name)
        return path_get_stem(annotation->image_name);
    char *stem = path_get_stem(annotation->file->path);
    if (annotation->format == FORMAT_MASKS && g_str_has_suffix(stem, MASK_SUFFIX))
        stem[strlen(stem) - strlen(MASK_SUFFIX)] = '\0';
    return stem;
}

static void bind_annotation(struct annotation *annotation, struct pending_sample *pending)
{
    pending->annotations = g_slist_append(pending->annotations, annotation);
    annotation->is_bound = true;
}

/* a.txt labels both a.jpg and a.png, unless it names one of them. */
static void match_by_key(struct matcher *matcher, struct annotation *annotation)
{
    g_autofree char *stem = get_image_stem(annotation);
    g_autofree char *key = g_strconcat(annotation->file->directory->key, stem, NULL);
    GSList *samples = g_hash_table_lookup(matcher->state->samples_by_key, key);
    const char *name = annotation->image_name ? path_get_name(annotation->image_name) : "";
    bool names_one = false;
    for (GSList *node = samples; node; node = node->next)
        names_one |= path_is_named(((struct pending_sample *)node->data)->image->path, name);
    for (GSList *node = samples; node; node = node->next)
        if (!names_one || path_is_named(((struct pending_sample *)node->data)->image->path, name))
            bind_annotation(annotation, node->data);
    if (samples)
        g_hash_table_add(matcher->paired_directories, annotation->file->directory);
}

static struct image_reference make_reference(const struct annotation *annotation)
{
    const struct directory *directory = annotation->file->directory;
    return (struct image_reference){.name = annotation->image_name,
                                    .directory = directory,
                                    .subset = annotation->subset,
                                    .split = annotation->split == SPLIT_NONE ? directory->split
                                                                             : annotation->split};
}

static struct annotation *find_annotation_in_format(const struct pending_sample *pending,
                                                    enum label_format format)
{
    for (GSList *node = pending->annotations; node; node = node->next)
        if (((struct annotation *)node->data)->format == format)
            return node->data;
    return NULL;
}

/*
 * One file may list cam1/a.jpg and cam2/a.jpg while the archive has only one of them. The closer
 * name keeps the image. Returns whether `annotation` should be bound.
 */
static bool resolve_name_conflict(import_state *state, struct annotation *annotation,
                                  struct pending_sample *pending)
{
    for (GSList *node = pending->annotations; node; node = node->next) {
        struct annotation *other = node->data;
        if (other->file != annotation->file || other->is_named_for_image ||
            g_str_equal(other->image_name, annotation->image_name))
            continue;
        int advantage =
            count_common_trailing_components(pending->image->path, annotation->image_name) -
            count_common_trailing_components(pending->image->path, other->image_name);
        if (advantage > 0) {
            pending->annotations = g_slist_remove(pending->annotations, other);
            other->is_bound = false;
        } else if (advantage == 0) {
            g_autofree char *reason = g_strdup_printf("it could be either '%.200s' or '%.200s'",
                                                      other->image_name, annotation->image_name);
            reject_sample(state, pending, annotation->file, annotation->line, reason);
        }
        return advantage >= 0;
    }
    return true;
}

static void match_by_listed_name(struct matcher *matcher, struct annotation *annotation)
{
    g_autoptr(GPtrArray) matches = select_best_matches(
        find_samples_by_name(matcher->state, annotation->image_name), make_reference(annotation));
    annotation->is_ambiguous = matches->len > 1;
    for (guint i = 0; i < matches->len; i++)
        if (resolve_name_conflict(matcher->state, annotation, matches->pdata[i]))
            bind_annotation(annotation, matches->pdata[i]);
}

/* Binds to the best of `candidates`, unless an exact rule gave it a label file of this format. */
static void match_inexactly(struct matcher *matcher, struct annotation *annotation,
                            GSList *candidates, struct image_reference reference)
{
    if (annotation->is_bound)
        return;
    g_autoptr(GPtrArray) matches = select_best_matches(candidates, reference);
    annotation->is_ambiguous = matches->len > 1;
    for (guint i = 0; i < matches->len; i++) {
        struct pending_sample *pending = matches->pdata[i];
        const struct annotation *other = find_annotation_in_format(pending, annotation->format);
        if (other && !g_hash_table_contains(matcher->inexact_annotations, other))
            continue;
        if (other) {
            g_autofree char *reason =
                g_strdup_printf("%s matches it equally well", other->file->path);
            reject_sample(matcher->state, pending, annotation->file, annotation->line, reason);
        }
        bind_annotation(annotation, pending);
        g_hash_table_add(matcher->inexact_annotations, annotation);
    }
}

static void match_in_other_directory(struct matcher *matcher, struct annotation *annotation)
{
    struct image_reference reference = make_reference(annotation);
    if (!annotation->is_named_for_image) {
        /* A file such as instances_val.json may list images that are all under train/. */
        reference.split = SPLIT_NONE;
        match_inexactly(matcher, annotation,
                        find_samples_by_name(matcher->state, annotation->image_name), reference);
    } else if (!g_hash_table_contains(matcher->paired_directories, reference.directory)) {
        g_autofree char *stem = get_image_stem(annotation);
        match_inexactly(matcher, annotation,
                        g_hash_table_lookup(matcher->state->samples_by_stem, stem), reference);
    }
}

static gboolean replace_unicode_escape(const GMatchInfo *match, GString *result,
                                       G_GNUC_UNUSED void *unused)
{
    g_autofree char *digits = g_match_info_fetch(match, 1);
    gunichar character = (gunichar)g_ascii_strtoull(digits, NULL, 16);
    if (character && g_unichar_validate(character))
        g_string_append_unichar(result, character);
    return FALSE;
}

/* Undoes percent-encoding and Info-ZIP's #U00e9. */
static char *unescape_name(const char *name)
{
    g_autofree char *decoded = g_uri_unescape_string(name, NULL);
    g_autofree char *valid =
        path_normalize(decoded && g_utf8_validate(decoded, -1, NULL) ? decoded : name);
    if (!strstr(valid, "#U"))
        return g_steal_pointer(&valid);
    g_autoptr(GRegex) escape = g_regex_new("#U([0-9a-f]{4})", 0, 0, NULL);
    g_autofree char *replaced =
        g_regex_replace_eval(escape, valid, -1, 0, 0, replace_unicode_escape, NULL, NULL);
    return path_normalize(replaced);
}

/*
 * A stem without what tools change: escapes, letter case, an image extension (a.jpg.txt), and the
 * spaces and punctuation that Label Studio replaces or removes on upload.
 */
static char *make_loose_stem(const char *name)
{
    g_autofree char *unescaped = unescape_name(name);
    g_autofree char *stem = path_has_image_extension(unescaped)
                                ? path_get_stem(unescaped)
                                : g_strdup(path_get_name(unescaped));
    g_autofree char *folded = g_utf8_casefold(stem, -1);
    GString *loose = g_string_new(NULL);
    for (const char *byte = folded; *byte; byte++) {
        if (*byte == ' ')
            g_string_append_c(loose, '_');
        else if (!g_ascii_ispunct(*byte) || strchr("_-.", *byte))
            g_string_append_c(loose, *byte);
    }
    return g_string_free(loose, FALSE);
}

/* Label Studio prefixes a file's name with 8 hexadecimal digits and "-" or "__". */
static const char *skip_upload_prefix(const char *stem)
{
    enum { DIGIT_COUNT = 8 };
    bool is_date = strspn(stem, G_CSET_DIGITS) == DIGIT_COUNT && g_str_has_prefix(stem, "20");
    if (is_date || strspn(stem, "0123456789abcdef") != DIGIT_COUNT)
        return stem;
    if (stem[DIGIT_COUNT] == '-')
        return stem + DIGIT_COUNT + 1;
    return g_str_has_prefix(stem + DIGIT_COUNT, "__") ? stem + DIGIT_COUNT + 2 : stem;
}

static void index_loose_stems(struct matcher *matcher)
{
    import_state *state = matcher->state;
    matcher->samples_by_loose_stem = sample_index_new();
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        g_autofree char *stem = make_loose_stem(pending->stem);
        char *key = g_string_chunk_insert(state->strings, stem);
        sample_index_add(matcher->samples_by_loose_stem, key, pending);
        if (skip_upload_prefix(key) != key)
            sample_index_add(matcher->samples_by_loose_stem, (char *)skip_upload_prefix(key),
                             pending);
    }
}

static void match_loosely(struct matcher *matcher, struct annotation *annotation, const char *name)
{
    if (!matcher->samples_by_loose_stem)
        index_loose_stems(matcher);
    g_autofree char *stem = make_loose_stem(name);
    GSList *samples = g_hash_table_lookup(matcher->samples_by_loose_stem, stem);
    if (!samples)
        samples = g_hash_table_lookup(matcher->samples_by_loose_stem, skip_upload_prefix(stem));
    /* Beside label files that matched by key, this one's image is in the same directory. */
    const struct directory *directory = annotation->file->directory;
    bool is_paired = annotation->is_named_for_image &&
                     g_hash_table_contains(matcher->paired_directories, directory);
    g_autoptr(GSList) candidates = NULL;
    for (; samples; samples = samples->next) {
        const struct pending_sample *pending = samples->data;
        if (!is_paired || g_str_equal(pending->image->directory->key, directory->key))
            candidates = g_slist_prepend(candidates, samples->data);
    }
    g_autofree char *unescaped = unescape_name(name);
    struct image_reference reference = make_reference(annotation);
    reference.name = unescaped;
    match_inexactly(matcher, annotation, candidates, reference);
}

static void match_by_altered_name(struct matcher *matcher, struct annotation *annotation)
{
    if (annotation->is_named_for_image) {
        g_autofree char *stem = get_image_stem(annotation);
        match_loosely(matcher, annotation, stem);
    }
    /* The name inside a per-image file comes last, as it is stale once the image is renamed. */
    if (annotation->is_named_for_image && annotation->image_name)
        match_inexactly(matcher, annotation,
                        find_samples_by_name(matcher->state, annotation->image_name),
                        make_reference(annotation));
    if (annotation->image_name)
        match_loosely(matcher, annotation, annotation->image_name);
}

static void match_exactly(struct matcher *matcher, struct annotation *annotation)
{
    if (annotation->is_named_for_image)
        match_by_key(matcher, annotation);
    else
        match_by_listed_name(matcher, annotation);
}

static int compare_formats(const void *a, const void *b)
{
    return (int)((const struct annotation *)a)->format -
           (int)((const struct annotation *)b)->format;
}

void match_annotations(import_state *state)
{
    static void (*const RULES[])(struct matcher *, struct annotation *) = {
        match_exactly, match_in_other_directory, match_by_altered_name};
    g_autoptr(GHashTable) paired_directories = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) inexact_annotations = g_hash_table_new(NULL, NULL);
    struct matcher matcher = {state, paired_directories, NULL, inexact_annotations};
    for (gsize rule = 0; rule < G_N_ELEMENTS(RULES); rule++) {
        for (guint i = 0; i < state->annotations->len; i++) {
            struct annotation *annotation = state->annotations->pdata[i];
            if (!annotation->is_bound && (annotation->is_named_for_image || annotation->image_name))
                RULES[rule](&matcher, annotation);
        }
    }
    g_clear_pointer(&matcher.samples_by_loose_stem, g_hash_table_unref);

    bool has_format[FORMAT_COUNT] = {0};
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        pending->annotations = g_slist_sort(pending->annotations, compare_formats);
        for (GSList *node = pending->annotations; node; node = node->next)
            has_format[((struct annotation *)node->data)->format] = true;
    }
    for (int format = 0; format < FORMAT_COUNT; format++)
        if (has_format[format])
            names_add(&state->formats, label_format_names[format]);
}

void reject_ambiguous_matches(import_state *state)
{
    g_autoptr(GHashTable) first_samples = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        for (GSList *node = pending->annotations; node; node = node->next) {
            struct annotation *annotation = node->data;
            if (!annotation->is_ambiguous)
                continue;
            struct pending_sample *first = g_hash_table_lookup(first_samples, annotation);
            if (!first) {
                g_hash_table_insert(first_samples, annotation, pending);
            } else if (g_strcmp0(resolve_hard_link(first->image)->hash,
                                 resolve_hard_link(pending->image)->hash) != 0) {
                g_autofree char *reason = g_strdup_printf("its labels could be for either %s or %s",
                                                          first->image->path, pending->image->path);
                reject_sample(state, first, annotation->file, annotation->line, reason);
                reject_sample(state, pending, annotation->file, annotation->line, reason);
            }
        }
    }
}
