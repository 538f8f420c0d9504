/*
 * Reads the entries of a zip or tar archive in order, except directories. Their paths never reach
 * the file system. A reader belongs to one thread.
 */
#pragma once

#include "base/error.h"

typedef struct archive_reader archive_reader;

/* Reads from the start of the open file, which stays the caller's. */
archive_reader *archive_open(int descriptor, GError **error);
void archive_close(archive_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_reader, archive_close)

/* The next file's path, as UTF-8 with forward slashes. NULL at the end, or with *error set. */
char *archive_next(archive_reader *reader, GError **error);

/* These describe the current entry. A path that is not UTF-8 is returned percent-encoded. */
bool archive_is_regular_file(archive_reader *reader);
bool archive_has_utf8_path(archive_reader *reader);
gint64 archive_file_size(archive_reader *reader);

/* For a hard link, the path of the earlier file whose content it shares; else NULL. */
char *archive_link_target(archive_reader *reader);

/* Up to `limit` more bytes of the current file. */
GBytes *archive_read_content(archive_reader *reader, gsize limit, GError **error);
