#include "dataset/archive_index.h"

#include "base/settings.h"
#include "dataset/accounting.h"
#include "dataset/archive.h"

enum { MAX_LABEL_MB = 1000, SNIFF_BYTES = 16 };

struct indexer {
    import_state *state;
    archive_reader *reader;
    GHashTable *files_by_path;
    GRegex *ignored_paths;
    gsize label_bytes_left;
    bool has_legacy_paths;
};

static const char IGNORED_PATHS[] =
    "^$|(^|/)(\\.|__MACOSX/|@eaDir/|Thumbs\\.db$|desktop\\.ini$" /* hidden and system files */
    "|SegmentationObject\\w*/|panoptic_\\w+/[^/]*\\.png$"        /* instance masks */
    "|runs/(detect|segment|classify|pose|obb)/"                  /* Ultralytics' training output */
    "|[^/]*label_viz\\.png$)";                                   /* labelme's annotated copy */

static enum file_kind get_kind_by_extension(const char *path)
{
    if (path_has_image_extension(path))
        return FILE_IMAGE;
    if (path_has_extension(path, "txt yaml yml names labels csv tsv jsonl ndjson"))
        return FILE_TEXT;
    if (path_has_extension(path, "xml"))
        return FILE_XML;
    return path_has_extension(path, "json") ? FILE_JSON : FILE_OTHER;
}

/* Python's json module writes NaN and Infinity, which JSON lacks. Returns them replaced by null. */
static char *replace_non_finite_literals(const char *text)
{
    static const char *const LITERALS[] = {"NaN", "-Infinity", "Infinity"};
    GString *result = g_string_new(NULL);
    bool in_string = false;
    while (*text) {
        gsize literal_length = 0;
        for (gsize i = 0; !in_string && i < G_N_ELEMENTS(LITERALS); i++)
            if (g_str_has_prefix(text, LITERALS[i]))
                literal_length = strlen(LITERALS[i]);
        if (literal_length) {
            g_string_append(result, "null");
            text += literal_length;
            continue;
        }
        in_string ^= *text == '"';
        if (*text == '\\' && text[1])
            g_string_append_c(result, *text++);
        g_string_append_c(result, *text++);
    }
    return g_string_free(result, FALSE);
}

static void parse_json_file(struct file *file)
{
    json_error_t syntax_error;
    file->json = json_loads(file->text, 0, &syntax_error);
    if (!file->json && (strstr(file->text, "NaN") || strstr(file->text, "Infinity"))) {
        g_autofree char *strict = replace_non_finite_literals(file->text);
        file->json = json_loads(strict, 0, &syntax_error);
    }
    if (file->json) {
        g_clear_pointer(&file->text, g_free);
        return;
    }
    fail(&file->error, ERROR_INVALID_ARGUMENT, "it is not valid JSON: %s", syntax_error.text);
    file->error_line = MAX(syntax_error.line, 0);
}

/* For text that is not UTF-8, sets file->error and keeps the ASCII, which shows what it is about.
 */
static void decode_text(struct file *file, const char *data, gsize size)
{
    static const char BYTE_ORDER_MARK[] = "\uFEFF";
    gsize mark_size = strlen(BYTE_ORDER_MARK);
    if (size >= mark_size && memcmp(data, BYTE_ORDER_MARK, mark_size) == 0) {
        data += mark_size;
        size -= mark_size;
    }
    const char *invalid = NULL;
    if (g_utf8_validate_len(data, size, &invalid)) {
        file->text = g_strndup(data, size);
        return;
    }
    GString *ascii = g_string_new(NULL);
    file->error_line = 1;
    for (const char *byte = data; byte < data + size; byte++) {
        file->error_line += byte < invalid && *byte == '\n';
        if (*byte && (guchar)*byte < 0x80)
            g_string_append_c(ascii, *byte);
    }
    file->text = g_string_free(ascii, FALSE);
    bool is_utf16 = size >= 2 && (guchar)data[0] >= 0xFE && (guchar)data[1] >= 0xFE;
    fail(&file->error, ERROR_INVALID_ARGUMENT, "it is %s; save it as UTF-8",
         is_utf16 ? "UTF-16" : "not UTF-8 text");
}

static void copy_linked_content(struct file *file)
{
    const struct file *target = file->link_target;
    file->kind = target->text || target->json ? target->kind : FILE_OTHER;
    if (target->text) {
        gsize size = target->kind == FILE_XML ? (gsize)target->size : strlen(target->text);
        file->text = g_memdup2(target->text, size + 1);
    }
    file->json = json_incref(target->json);
    file->error = target->error ? g_error_copy(target->error) : NULL;
}

static bool load_label_file(struct indexer *indexer, struct file *file, GError **error)
{
    g_autoptr(GBytes) content =
        archive_read_content(indexer->reader, indexer->label_bytes_left, error);
    if (!content)
        return false;
    gsize size = g_bytes_get_size(content);
    const char *data = size ? g_bytes_get_data(content, NULL) : "";
    if (size == indexer->label_bytes_left)
        return fail(error, ERROR_TOO_LARGE, "the archive's label files exceed %d MB", MAX_LABEL_MB);
    file->size = (gint64)size;
    if (file->kind == FILE_XML)
        file->text = memcpy(g_malloc0(size + 1), data, size);
    else
        decode_text(file, data, size);
    if (file->kind == FILE_JSON && !file->error)
        parse_json_file(file);
    /* labelme embeds a copy of the image. */
    size -= MIN(size, json_string_length(json_object_get(file->json, "imageData")));
    json_object_del(file->json, "imageData");
    indexer->label_bytes_left -= size;
    return true;
}

static bool classify_file(struct indexer *indexer, struct file *file, GError **error)
{
    file->kind = get_kind_by_extension(file->path);
    if (file->kind == FILE_OTHER) {
        g_autoptr(GBytes) header = archive_read_content(indexer->reader, SNIFF_BYTES, error);
        if (header && image_media_type(header))
            file->kind = FILE_IMAGE;
        return header != NULL;
    }
    if (file->kind == FILE_IMAGE)
        return true;
    if (!file->link_target)
        return load_label_file(indexer, file, error);
    copy_linked_content(file);
    return true;
}

static struct directory *intern_directory(import_state *state, const char *file_path)
{
    gsize length = (gsize)(path_get_name(file_path) - file_path);
    g_autofree char *path = g_strndup(file_path, length ? length - 1 : 0);
    struct directory *directory = g_hash_table_lookup(state->directories, path);
    if (!directory) {
        directory = directory_parse(path);
        g_hash_table_insert(state->directories, directory->path, directory);
    }
    return directory;
}

/* Takes ownership of `path`. */
static bool add_file(struct indexer *indexer, char *path, GError **error)
{
    import_state *state = indexer->state;
    g_autofree char *target_path = archive_link_target(indexer->reader);
    struct file *target =
        target_path ? g_hash_table_lookup(indexer->files_by_path, target_path) : NULL;
    struct file *file = g_new(struct file, 1);
    *file = (struct file){.path = path,
                          .directory = intern_directory(state, path),
                          .link_target = target ? resolve_hard_link(target) : NULL,
                          .size = target ? target->size : archive_file_size(indexer->reader)};
    g_ptr_array_add(state->files, file);
    struct file *earlier = g_hash_table_lookup(indexer->files_by_path, path);
    if (g_regex_match(indexer->ignored_paths, path, 0, NULL) || (earlier && earlier == target)) {
        file->disposition = DISPOSITION_SKIPPED;
        return true;
    }
    if (!archive_is_regular_file(indexer->reader)) {
        fail(&file->error, ERROR_UNSUPPORTED,
             "it is a symbolic link or a special file; archive its target, as tar -h does");
        return true;
    }
    if (!archive_has_utf8_path(indexer->reader) && !indexer->has_legacy_paths) {
        indexer->has_legacy_paths = true;
        add_warning(state, path, 0,
                    "file names such as this are not UTF-8, so they are percent-encoded; zip "
                    "them again with: tar -a -cf dataset.zip --options hdrcharset=UTF-8 DIRECTORY");
    }
    /* Of two entries with one path the later is used, as when the archive is extracted. */
    if (earlier) {
        earlier->kind = FILE_OTHER;
        report_file(state, earlier, 0, "not read: a later entry of the archive has the same path");
    }
    g_hash_table_insert(indexer->files_by_path, path, file);
    return classify_file(indexer, file, error);
}

static bool is_mask_path(const struct file *file, GHashTable *files_by_path)
{
    if (file->directory->role == ROLE_MASKS || g_str_has_suffix(file->path, "_mask.png"))
        return true;
    if (!path_is_named(file->path, "label.png"))
        return false;
    /* labelme_export_json writes img.png and label.png into a directory for each image. */
    g_autofree char *image_path = g_build_path("/", file->directory->path, "img.png", NULL);
    return g_hash_table_contains(files_by_path, image_path);
}

static void add_pending_sample(import_state *state, struct file *file)
{
    const struct directory *directory = file->directory;
    g_autofree char *stem = path_get_stem(file->path);
    struct pending_sample *pending = g_new(struct pending_sample, 1);
    *pending = (struct pending_sample){
        .image = file,
        .key = g_strconcat(directory->key, stem, NULL),
        .sample = {.name = g_strdup(file->path),
                   .split = directory->split == SPLIT_NONE ? SPLIT_TRAIN : directory->split,
                   .label = NO_LABEL}};
    pending->stem = pending->key + strlen(directory->key);
    g_ptr_array_add(state->samples, pending);
    sample_index_add(state->samples_by_key, pending->key, pending);
    sample_index_add(state->samples_by_stem, (char *)pending->stem, pending);
}

static bool may_be_derived(const struct file *file)
{
    return file->directory->role == ROLE_VISUALIZATION ||
           (file->directory->role == ROLE_LABELS && path_has_extension(file->path, "png"));
}

/* Whether an image that cannot itself be derived from another has this file's stem. */
static bool has_source_image(const import_state *state, const struct file *file)
{
    g_autofree char *stem = path_get_stem(file->path);
    for (GSList *node = g_hash_table_lookup(state->samples_by_stem, stem); node; node = node->next)
        if (!may_be_derived(((struct pending_sample *)node->data)->image))
            return true;
    return false;
}

static int compare_image_paths(const void *a, const void *b)
{
    return strcmp(((const struct pending_sample *)a)->image->path,
                  ((const struct pending_sample *)b)->image->path);
}

static void create_pending_samples(import_state *state, GHashTable *files_by_path)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (file->kind == FILE_IMAGE && is_mask_path(file, files_by_path))
            file->kind = FILE_MASK;
        if (file->kind == FILE_IMAGE && !may_be_derived(file))
            add_pending_sample(state, file);
    }
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (file->kind != FILE_IMAGE || !may_be_derived(file))
            continue;
        if (!has_source_image(state, file))
            add_pending_sample(state, file);
        else if (file->directory->role == ROLE_LABELS)
            file->kind = FILE_MASK;
        else
            file->disposition = DISPOSITION_SKIPPED;
    }
    g_ptr_array_sort_values(state->samples, compare_image_paths);
}

bool index_archive(import_state *state, int archive, GError **error)
{
    g_autoptr(archive_reader) reader = archive_open(archive, error);
    if (!reader)
        return false;
    g_autoptr(GHashTable) files_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GRegex) ignored_paths =
        g_regex_new(IGNORED_PATHS, G_REGEX_OPTIMIZE | G_REGEX_RAW, 0, NULL);
    struct indexer indexer = {.state = state,
                              .reader = reader,
                              .files_by_path = files_by_path,
                              .ignored_paths = ignored_paths,
                              .label_bytes_left = MAX_LABEL_MB * MEGABYTE};
    for (char *path; (path = archive_next(reader, error));)
        if (!add_file(&indexer, path, error))
            return false;
    if (*error)
        return false;
    create_pending_samples(state, files_by_path);
    return true;
}
