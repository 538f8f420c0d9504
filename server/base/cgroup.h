/*
 * The limits of this process's control group, under cgroup v1 or v2. A container sees all of its
 * host's cores and memory, but may use only these. Stateless.
 */
#pragma once

#include <glib.h>

/* The tightest limits among the group and its ancestors. Each is INFINITY if there is none. */
struct cgroup_limits {
    double cores, memory_bytes;
};

/* `root` is "/", except in tests. */
struct cgroup_limits cgroup_read_limits(const char *root);
