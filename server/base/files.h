/* File system helpers. Stateless; any thread may call them. */
#pragma once

#include "base/error.h"
#include "base/units.h"

/* The content is followed by a NUL byte, which its size does not count. */
GBytes *read_file(const char *path, GError **error);

/* Removes the permissions of group and others. A missing file is not an error. */
bool restrict_file_to_owner(const char *path, GError **error);

struct data_directory {
    const char *path;
    int reserve_mb; /* free space that stored files must leave for alerts */
};

/* Fails with ERROR_DISK_FULL unless `bytes` fit on the directory's disk beyond its reserve. */
bool check_disk_space(struct data_directory directory, gsize bytes, GError **error);
