#include "commands/media_files.h"

#include "vision/video.h"

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Including formats that cannot be decoded, which then fail with an error that names them. */
static bool has_image_extension(const char *path)
{
    return g_regex_match_simple("\\.(jpe?g|jfif|png|webp|bmp|tiff?|heic|avif|gif)$", path,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_hidden(const char *path)
{
    const char *separator = strrchr(path, '/');
    return *(separator ? separator + 1 : path) == '.';
}

const char *media_get_skip_reason(const char *path)
{
    if (is_hidden(path))
        return "it is hidden";
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return "it is a link to a directory";
    return "its extension is not that of a supported image or video";
}

static bool is_searched(const char *path, bool includes_videos)
{
    if (is_hidden(path))
        return false;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    return has_image_extension(path) || (includes_videos && video_has_known_extension(path));
}

/* A directory that cannot be opened is added as a file, so that reading it reports the error. */
static void add_paths(media_files *files, const char *path, bool includes_videos)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    if (!directory) {
        g_ptr_array_add(files->paths, g_strdup(path));
        return;
    }
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(directory));)
        g_ptr_array_add(entries, g_build_filename(path, name, NULL));
    g_ptr_array_sort_values(entries, compare_paths);
    for (guint i = 0; i < entries->len; i++) {
        if (is_searched(entries->pdata[i], includes_videos))
            add_paths(files, entries->pdata[i], includes_videos);
        else
            g_ptr_array_add(files->skipped, g_strdup(entries->pdata[i]));
    }
}

char *media_find_subtitles(const char *video_path)
{
    g_autofree char *stem = g_strndup(video_path, (gsize)(strrchr(video_path, '.') - video_path));
    for (const char *const *suffix = (const char *[]){".SRT", ".srt", NULL}; *suffix; suffix++) {
        g_autofree char *path = g_strconcat(stem, *suffix, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static void remove_path(GPtrArray *paths, const char *path)
{
    guint index;
    if (g_ptr_array_find_with_equal_func(paths, path, g_str_equal, &index))
        g_ptr_array_remove_index(paths, index);
}

media_files media_files_find(char *const *operands)
{
    media_files files = {g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(g_free)};
    for (; *operands; operands++)
        add_paths(&files, *operands, true);

    g_autoptr(GPtrArray) subtitles = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < files.paths->len; i++) {
        const char *path = files.paths->pdata[i];
        char *found = video_has_known_extension(path) ? media_find_subtitles(path) : NULL;
        if (found)
            g_ptr_array_add(subtitles, found);
    }
    for (guint i = 0; i < subtitles->len; i++) {
        remove_path(files.skipped, subtitles->pdata[i]);
        remove_path(files.paths, subtitles->pdata[i]); /* a shell's wildcard names them too */
    }
    return files;
}

void media_files_clear(media_files *files)
{
    g_clear_pointer(&files->paths, g_ptr_array_unref);
    g_clear_pointer(&files->skipped, g_ptr_array_unref);
}

void add_image_paths(GPtrArray *paths, const char *path)
{
    g_auto(media_files) files = {g_ptr_array_ref(paths), g_ptr_array_new_with_free_func(g_free)};
    add_paths(&files, path, false);
}
