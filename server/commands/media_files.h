/* Finds the photos and videos that a command's operands name. Called from the main thread. */
#pragma once

#include <glib.h>

/* Each array owns its paths. A directory is searched recursively, in order of name. */
typedef struct media_files {
    GPtrArray *paths;   /* files named as operands, and those with an image or video extension */
    GPtrArray *skipped; /* everything else, except the subtitles of those videos */
} media_files;

media_files media_files_find(char *const *operands);
void media_files_clear(media_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(media_files, media_files_clear)

/* Why a path is in `skipped`. */
const char *media_get_skip_reason(const char *path);

/* The existing .SRT file beside a video, or NULL. The caller frees it. */
char *media_find_subtitles(const char *video_path);

/* Adds a file as it is, and for a directory the images in and below it. */
void add_image_paths(GPtrArray *paths, const char *path);
